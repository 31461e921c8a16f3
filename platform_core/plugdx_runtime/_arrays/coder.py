"""From an array question's cells to the features that the model's graph takes."""

import hashlib
import json
import math
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .. import _cells
from .._entries import QuestionEntry
from .._errors import UserError
from .._questions.answers import BadCell, Column
from .layouts import Exact, Picture, Tensors, Trace
from .timed import Timed

Extractor = Callable[[Sequence[str] | None, Tensors], list[NDArray[np.float32]]]
"""Gives the named outputs of an extractor's graph for its inputs."""
_Floats = NDArray[np.float32]

_BATCH_VALUES = 2**17  # raw values in one run of an extractor
_MOST_IN_MEMORY = 2**24  # features; more are kept in a temporary file that has no name
_LAYOUTS: dict[str, type[Exact | Timed]] = {
    "exact": Exact,
    "trace": Trace,
    "picture": Picture,
    "timed": Timed,
}


class CodedArray(NamedTuple):
    features: _Floats
    figures: _Floats
    answered: bool
    flags: tuple[str, ...] = ()

    @property
    def is_gap(self) -> bool:
        """Whether nothing was given. An answer that gave no features has a flag that says why."""
        return not (self.answered or self.flags)


class Deferred:
    """An answer that is loaded only when it is coded, so that many files take little memory.

    ``load`` gives the answer, and raises ValueError if it cannot. ``digest`` is a hash of its
    content, by which equal records are recognised, and ``where`` is its place, for messages.

    >>> plugdx.inputs.Deferred(lambda: [1.5, 2], "3f2a", "visits.csv, row 2").load()
    [1.5, 2]
    """

    def __init__(self, load: Callable[[], object], digest: str, where: str) -> None:
        self.load, self.digest, self.where = load, digest, where
        self._coded: tuple[str, CodedArray] | None = None

    def __str__(self) -> str:
        return self.digest

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Deferred) and other.digest == self.digest

    def __hash__(self) -> int:
        return hash(self.digest)


def is_given(question: QuestionEntry, cell: object) -> bool:
    """Whether a cell holds an answer, without reading it."""
    if isinstance(cell, list | tuple | np.ndarray | Mapping | bytes):
        return len(cell) > 0
    text = _cells.fold(_cells.spell(cell))
    return text not in _cells.NOTHING and text not in map(_cells.fold, question["missing"])


class ArrayCoder:
    """One question's ``coding``, with the graph that extracts its features, if it has one."""

    def __init__(self, question: QuestionEntry, extractors: Mapping[str, Extractor]) -> None:
        coding = question["coding"]
        assert coding is not None
        self.name, self.coding, self._question = question["name"], coding, question
        self.layout = _LAYOUTS[coding["layout"]](coding)
        self._extract = extractors[coding["graph"]] if coding["graph"] else None
        self._key = json.dumps({**coding, "familiar": None, "gain": None})
        self._last: tuple[bytes, list[_Floats]] = b"", []
        shapes = coding["features"], [len(coding["figures"])]
        features, figures = (np.full(shape, np.nan, np.float32) for shape in shapes)
        self.empty = CodedArray(features, figures, answered=False)

    def code_column(self, columns: Mapping[str, Column], size: int) -> list[CodedArray]:
        """Each record's features. A deferred answer is loaded and extracted only once."""
        coded, due = [self.empty] * size, []
        for row, cell in enumerate(cells := columns.get(self.name, ())):
            if isinstance(cell, Deferred) and cell._coded and cell._coded[0] == self._key:
                coded[row] = cell._coded[1]
            elif is_given(self._question, cell):
                due.append(row)
        kept = iter(_allocated((len(due), *self.empty.features.shape)))
        for batch in self._batches(columns, due):
            results = self._extracted(stacked([tensors for _, tensors, _ in batch]))
            for (row, _, flags), found, figures in zip(batch, *results, strict=True):
                features = next(kept)
                features[...] = found
                coded[row] = CodedArray(features, figures, not np.isnan(found).all(), flags)
                if isinstance(cell := cells[row], Deferred):
                    cell._coded = self._key, coded[row]
        return [self._judged(each) for each in coded]

    def _batches(
        self, columns: Mapping[str, Column], rows: Sequence[int]
    ) -> Iterator[list[tuple[int, Tensors, tuple[str, ...]]]]:
        batch, widest = [], 0
        for row in rows:
            cell = columns[self.name][row]
            try:
                given = cell.load() if isinstance(cell, Deferred) else cell
                tensors, flags = self.layout.tensors(given, partial(_cell, columns, row=row))
            except ValueError as error:
                if isinstance(cell, Deferred):
                    raise UserError(f"{cell.where} {error}") from None
                raise BadCell(self.name, row, str(error)) from None
            batch.append((row, tensors, flags))
            widest = max(widest, *(tensor.size for tensor in tensors.values()))
            if widest * len(batch) >= _BATCH_VALUES:
                yield batch
                batch, widest = [], 0
        if batch:
            yield batch

    def _extracted(self, feed: Tensors) -> list[_Floats]:
        """A consultation codes its answers again after each one, so the last result is kept."""
        if self._extract is None:
            return [feed["values"], np.empty((len(feed["values"]), 0), np.float32)]
        digest = hashlib.blake2b(b"".join(tensor.tobytes() for tensor in feed.values()))
        digest.update(repr([tensor.shape for tensor in feed.values()]).encode())
        if (last := self._last)[0] != digest.digest():
            self._last = last = digest.digest(), self._extract(["features", "figures"], feed)
        return last[1]

    def _judged(self, coded: CodedArray) -> CodedArray:
        """Add the flag ``unfamiliar`` if there are no features, or they are far from training's."""
        if coded is self.empty or "empty" in coded.flags:
            return self.empty
        far = not coded.answered and not coded.flags
        if coded.answered and (familiar := self.coding["familiar"]):
            scores = (coded.features.ravel() - familiar["mean"]) / familiar["scale"]
            far = math.sqrt(np.nanmean(np.square(scores))) > familiar["limit"]
        return coded._replace(flags=(*coded.flags, "unfamiliar")) if far else coded


def stacked(records: Sequence[Tensors]) -> Tensors:
    """A batch of raw tensors. Lists of timed values are padded with zeros to the longest."""
    feed = {}
    for name, first in records[0].items():
        length = max(1, *(len(record[name]) for record in records))
        feed[name] = np.zeros((len(records), length, *first.shape[1:]), first.dtype)
        for row, record in enumerate(records):
            feed[name][row, : len(record[name])] = record[name]
    return feed


def _cell(columns: Mapping[str, Column], name: str, row: int) -> Any:
    return columns[name][row] if name in columns else None


def _allocated(shape: tuple[int, ...]) -> _Floats:
    if math.prod(shape) <= _MOST_IN_MEMORY:
        return np.empty(shape, np.float32)
    with tempfile.TemporaryFile() as file:
        return np.asarray(np.memmap(file, np.float32, "w+", shape=shape))
