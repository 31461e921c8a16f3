"""The ways in which a note can be coded, and the fitting of their vocabularies."""

from collections import Counter
from collections.abc import Sequence
from typing import Any, Literal

from pydantic import PositiveInt

from plugdx_runtime import _text

from ._options import Options


class TextInput(Options):
    """How a text encoder wants its notes. It is stored as data, so a device needs no plugin."""

    #: The most tokens read of one note. A longer note is flagged as cut.
    limit: PositiveInt = 20_000
    #: An entry must occur in this many training notes: rare words can identify people.
    min_count: PositiveInt = 2
    #: The most entries kept, commonest first.
    size: PositiveInt = 200_000

    def _fit(self, notes: Sequence[str]) -> Any:
        """The content of the vocabulary file."""
        spec = self.model_dump()
        counts = Counter[str]()
        for note in notes:
            counts.update(set(_text.entries(_text.tokens(note)[: self.limit], spec)))
        common = sorted((-n, entry) for entry, n in counts.items() if n >= self.min_count)
        return [*_text.RESERVED, *(entry for _, entry in common[: self.size])]


class Tokens(TextInput):
    """Words and punctuation marks, in order."""

    kind: Literal["tokens"] = "tokens"


class Terms(TextInput):
    """Each distinct term with its count: words, and with ``pairs`` adjacent pairs of them."""

    kind: Literal["terms"] = "terms"
    pairs: bool = False


def entries_by_id(vocabulary: Any) -> tuple[str, ...]:
    """A vocabulary file's entries, as a text encoder's slot lists them."""
    return tuple(vocabulary)
