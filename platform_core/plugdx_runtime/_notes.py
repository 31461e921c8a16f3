"""Records' notes with their mentions marked, and what a model says when they are changed."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from . import _cells
from ._coding import Coded, Coder
from ._questions.answers import Column
from ._text.mentions import Marker
from ._text.statements import Marked

_BLANK = " \N{REPLACEMENT CHARACTER} "  # keeps a word's neighbours from becoming a pair
_BATCH = 32

Trial = tuple[int, Mapping[str, str]]
"""A record's row, and by column all the text that it is to have."""


class Scorer(Protocol):
    """What is needed of an engine."""

    coder: Coder
    labels: list[str]

    @property
    def marker(self) -> Marker: ...

    def code(self, columns: Mapping[str, Column], size: int) -> Coded: ...

    def score(self, coded: Coded) -> tuple[NDArray[np.float32], NDArray[np.float32]]: ...

    def assigned(self, probabilities: NDArray[np.float32]) -> NDArray[np.bool_]: ...


class Note(NamedTuple):
    column: str
    text: str
    marked: Marked

    def without(self, tokens: range, blanked: Iterable[int] = ()) -> str:
        """The text of some tokens, of which those ``blanked``, in order, are left unreadable."""
        starts, ends = self.marked.starts, self.marked.ends
        inner = (edge for token in blanked for edge in (starts[token], ends[token]))
        edges = [starts[tokens[0]], *inner, ends[tokens[-1]]]
        return _BLANK.join(self.text[a:b] for a, b in zip(edges[::2], edges[1::2], strict=True))


class Notes:
    """The notes of some records, which are given under the model's column names."""

    def __init__(self, engine: Scorer, columns: Mapping[str, Column]) -> None:
        self._engine, self._columns = engine, columns
        self._missing = {
            column: {"", *map(_cells.fold, question["missing"])}
            for question in engine.coder.questions.values()
            for column in question["columns"]
            if question["form"] == "tokens" and column in columns
        }

    def of(self, row: int) -> list[Note]:
        """A record's notes that are not empty. Offsets are into each cell as it was given."""
        notes = []
        for column, missing in self._missing.items():
            cell = self._columns[column][row]
            text = cell if isinstance(cell, str) else _cells.spell(cell)
            if _cells.fold(text) not in missing:
                notes.append(Note(column, text, self._engine.marker.mark(text)))
        return [note for note in notes if note.marked.tokens]

    def scored(self, trials: Sequence[Trial]) -> Iterable[NDArray[np.float32]]:
        """The probabilities ``[trial, label]`` of each batch of trials."""
        for batch in (trials[at : at + _BATCH] for at in range(0, len(trials), _BATCH)):
            rows = [row for row, _ in batch]
            columns = {name: cells[rows] for name, cells in self._columns.items()}
            for name in self._missing:
                columns[name] = np.array([texts.get(name, "") for _, texts in batch], object)
            yield self._engine.score(self._engine.code(columns, len(batch)))[0]
