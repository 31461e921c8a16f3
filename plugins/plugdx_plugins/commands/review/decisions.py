"""What a coder makes of one record."""

import hashlib
import json
from typing import NamedTuple

from pydantic import BaseModel


class Mark(NamedTuple):
    """Words that a coder marked for a code. Marks from earlier releases have no position."""

    label: str
    text: str
    column: str | None = None
    start: int | None = None
    """Where the words begin in that column's text, in code points from 0."""


class Decisions(BaseModel, frozen=True, extra="forbid"):
    accepted: tuple[str, ...] = ()
    rejected: tuple[str, ...] = ()
    spans: tuple[Mark, ...] = ()
    finished: bool = False
    unreadable: bool = False
    """The coder could not read the note. It gets no codes, and is not trained on."""

    @property
    def version(self) -> str:
        """A digest by which a tab shows which decisions it means to change."""
        state = [self.spans, self.finished, self.unreadable]
        return digest([sorted(self.accepted), sorted(self.rejected), *state])


def codes(joined: str) -> tuple[str, ...]:
    return tuple(filter(None, map(str.strip, joined.split("|"))))


def digest(content: object) -> str:
    return hashlib.sha256(json.dumps(content).encode()).hexdigest()[:16]
