"""Reads a note as tokens, with the mentions of some contexts set apart."""

import json
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar

from .mentions import Cues, Marker
from .tokens import APART, is_word, tokens

_Read = dict[tuple[str, str], list[str]]
_read: ContextVar[_Read | None] = ContextVar("read", default=None)


@contextmanager
def reading_once(kept: _Read | None = None) -> Iterator[None]:
    """Within this block, readers with the same settings split each note only once.

    Their results are dropped when it ends, unless the caller gives a dict to keep them in.
    """
    token = _read.set(next(x for x in (_read.get(), kept, {}) if x is not None))
    try:
        yield
    finally:
        _read.reset(token)


class Reader:
    """A word in one of the contexts ``apart`` becomes another word, such as ``fever:denied``.

    So it stands for no code that the plain word stands for, unless training shows that it does.
    """

    def __init__(self, apart: Sequence[str], cues: Cues) -> None:
        self._apart, self._marker = frozenset(apart), Marker(cues) if apart else None
        self._key = json.dumps([apart, cues]) if apart else ""

    def __call__(self, note: str) -> list[str]:
        if (read := _read.get()) is None:
            return self._tokens(note)
        if (key := (self._key, note)) not in read:
            read[key] = list(map(sys.intern, self._tokens(note)))
        return read[key]

    def _tokens(self, note: str) -> list[str]:
        if self._marker is None:
            return tokens(note)
        marked = self._marker.mark(note)
        return [
            f"{token}{APART}{context}" if context in self._apart and is_word(token) else token
            for token, context in zip(marked.tokens, marked.contexts, strict=True)
        ]
