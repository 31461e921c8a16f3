"""The spans of a note that drove each assigned label, found by blanking words and asking again.

It needs nothing but the exported graph, so it serves every encoder and every blend of them.
"""

from collections.abc import Iterable, Mapping, Sequence
from itertools import chain, islice
from typing import NamedTuple, TypedDict

import numpy as np
from numpy.typing import NDArray

from . import _cells
from ._engine import Engine
from ._entries import Record
from ._errors import UserError
from ._text import TOKEN, is_word, normal

_BLANK = " \N{REPLACEMENT CHARACTER} "  # keeps a word's neighbours from becoming a pair
_WORDS = 8  # the most distinct words given for one label
_LEAST_SHARE = 0.2  # of the weight of a label's strongest span
_LEAST_WEIGHT = 1e-3  # less is rounding
_TRIALS = 256  # more words than this are first tried in as many groups
_BATCH = 64


class Span(TypedDict):
    column: str
    start: int
    end: int
    text: str
    weight: float


class _Place(NamedTuple):
    column: str
    start: int
    end: int


_Word = Sequence[_Place]  # its occurrences


def evidence(engine: Engine, record: Record) -> dict[str, list[Span]]:
    """For each assigned label its spans, strongest first. A weight is in log odds."""
    probe = _Probe(engine, record)
    if not probe.assigned:
        return {}
    words = probe.words()
    if len(words) > _TRIALS:
        groups = [words[start::_TRIALS] for start in range(_TRIALS)]
        falls = probe.whole - probe.without(chain(*group) for group in groups)
        words = [word for index in np.unique(_strongest(falls)) for word in groups[index]]
    falls = probe.whole - probe.without(words)
    found = {}
    for index, label in enumerate(probe.assigned):
        weights = dict(_occurrences(probe, words, falls[:, index], index))
        weights = weights or dict(_alone(probe, index))
        least = _LEAST_SHARE * max(weights.values(), default=0)
        found[label] = probe.phrases({s: w for s, w in weights.items() if w >= least})
    return found


def _strongest(weights: NDArray[np.float64]) -> NDArray[np.intp]:
    return np.argsort(-weights, axis=0, kind="stable")[:_WORDS]


def _occurrences(
    probe: "_Probe", words: Sequence[_Word], falls: NDArray[np.float64], label: int
) -> Iterable[tuple[_Place, float]]:
    """Each occurrence is weighed with the word's others blanked.

    So a repeated word is not hidden by its twin, and a negated mention gets no credit.
    """
    least = max(_LEAST_SHARE * falls.max(initial=0), _LEAST_WEIGHT)
    for index in _strongest(falls):
        if falls[index] < least:
            break
        word, weights = words[index], falls[index : index + 1]
        if len(word) > 1:
            kept = probe.without(set(word) - {span} for span in word[:_TRIALS])[:, label]
            weights = kept - (probe.whole[label] - falls[index])
        yield from ((s, w) for s, w in zip(word, weights, strict=False) if w > _LEAST_WEIGHT)


def _alone(probe: "_Probe", label: int) -> Iterable[tuple[_Place, float]]:
    """For a label so certain that no one word is missed: what each word says by itself."""
    words = probe.words()
    every = set(chain(*words))
    gains = probe.without(every - set(word) for word in words) - probe.without([every])
    for index in _strongest(gains[:, label]):
        if gains[index, label] > _LEAST_WEIGHT:
            yield from ((span, gains[index, label]) for span in words[index])


class _Probe:
    """One record, and the log odds of its assigned labels as spans are blanked."""

    def __init__(self, engine: Engine, record: Record) -> None:
        texts = [q for q in engine.coder.questions.values() if q["kind"] == "text"]
        if not texts:
            raise UserError("evidence is a span of a note, and this model reads no notes")
        self._engine, self._columns = engine, engine.columns([record], strict=False)
        self._notes = {}
        for question in texts:
            missing = set(map(_cells.fold, question["missing"]))
            for column in filter(self._columns.__contains__, question["columns"]):
                cell = self._columns[column][0]
                note = cell if isinstance(cell, str) else _cells.spell(cell)
                self._notes[column] = "" if _cells.fold(note) in missing else note
        probabilities = engine.score(engine.code(self._columns, 1))[0][0]
        self._chosen = np.flatnonzero(engine.assigned(probabilities))
        self.assigned = [engine.labels[index] for index in self._chosen]
        self.whole = _log_odds(probabilities[self._chosen])

    def words(self) -> list[_Word]:
        spans: dict[str, list[_Place]] = {}
        for column, note in self._notes.items():
            for match in TOKEN.finditer(note):
                if is_word(match[0]):
                    spans.setdefault(normal(match[0]), []).append(_Place(column, *match.span()))
        return list(spans.values())

    def without(self, trials: Iterable[Iterable[_Place]]) -> NDArray[np.float64]:
        """``[trial, assigned label]``."""
        results, trials = [np.empty((0, len(self.assigned)))], iter(trials)
        while batch := [sorted(spans) for spans in islice(trials, _BATCH)]:
            columns = {name: cells.repeat(len(batch)) for name, cells in self._columns.items()}
            for column in self._notes:
                columns[column] = np.array([self._blanked(column, s) for s in batch], object)
            probabilities, _ = self._engine.score(self._engine.code(columns, len(batch)))
            results.append(_log_odds(probabilities[:, self._chosen]))
        return np.concatenate(results)

    def _blanked(self, column: str, spans: Sequence[_Place]) -> str:
        note = self._notes[column]
        edges = [0, *chain(*(span[1:] for span in spans if span.column == column)), len(note)]
        return _BLANK.join(note[a:b] for a, b in zip(edges[::2], edges[1::2], strict=True))

    def phrases(self, weights: Mapping[_Place, float]) -> list[Span]:
        """Neighbouring words make one span, with the weight of the strongest."""
        found: list[Span] = []
        for (column, start, end), weight in sorted(weights.items()):
            note, last = self._notes[column], found[-1] if found else None
            if last and last["column"] == column and not note[last["end"] : start].strip(" -"):
                start, weight = found.pop()["start"], max(weight, last["weight"])
            found.append(
                Span(
                    column=column, start=start, end=end, text=note[start:end], weight=float(weight)
                )
            )
        return sorted(found, key=lambda span: -span["weight"])


def _log_odds(probabilities: NDArray[np.float32]) -> NDArray[np.float64]:
    within = probabilities.astype(float).clip(1e-6, 1 - 1e-6)  # float32 says little beyond
    return np.log(within / (1 - within))
