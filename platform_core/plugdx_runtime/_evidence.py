"""The spans of a note that drove each assigned label, found by asking the model again.

Each statement is scored alone, and words are then blanked within a label's strongest statements.
No trial is longer than a statement, so the cost grows in line with the note. It needs nothing but
the exported graph, so it serves every encoder and every blend of them.
"""

from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import chain, groupby, pairwise
from typing import NamedTuple, TypedDict

import numpy as np
from numpy.typing import NDArray

from ._engine import Engine
from ._entries import Record
from ._errors import UserError
from ._notes import Note, Notes, Trial
from ._text.statements import AFFIRMED
from ._text.tokens import is_word

_LONGEST = 50  # words; a longer statement is read in equal parts
_STATEMENTS = 3  # the most that are searched for one label
_LEAST_GAIN = 0.6  # of that of a label's strongest statement
_TRIALS = 512  # beyond them, only the strongest statements are searched, and by runs of words
_LONGEST_RUN = 3
_WORDS = 8  # the most distinct words given from one statement
_LEAST_SHARE = 0.2  # of the weight of a label's strongest span
_CERTAIN = 13  # log odds, near the most that float32 can tell
_LEAST_WEIGHT = 1e-3  # less is rounding

_Odds = NDArray[np.float64]


class Quote(TypedDict):
    start: int
    end: int
    text: str


class Span(Quote):
    column: str
    weight: float
    """How far the label's log odds fall when the span's strongest word is blanked."""
    context: str
    statement: Quote


class _Statement(NamedTuple):
    note: Note
    tokens: range
    words: list[list[int]]
    """Each distinct word's tokens: they are blanked together, or a twin would hide a word."""

    def without(self, blanked: Iterable[int] = ()) -> Trial:
        return 0, {self.note.column: self.note.without(self.tokens, blanked)}

    def only(self, word: Sequence[int]) -> Trial:
        read = (self.note.marked.tokens[token] for token in word)
        return 0, {self.note.column: " ".join(dict.fromkeys(read))}

    def in_runs(self, length: int) -> "_Statement":
        """A copy in which each run of ``length`` neighbouring words counts as one word."""
        tokens = sorted(chain(*self.words))
        return self._replace(words=[tokens[i : i + length] for i in range(0, len(tokens), length)])

    def quote(self, first: int, last: int) -> Quote:
        start, end = self.note.marked.starts[first], self.note.marked.ends[last]
        return {"start": start, "end": end, "text": self.note.text[start:end]}


def evidence(
    engine: Engine, record: Record, wanted: Collection[str] | None = None
) -> dict[str, list[Span]]:
    """The spans of each wanted label, strongest first. By default those are the assigned ones."""
    engine.require_labels("evidence")
    if not engine.coder.texts:
        raise UserError("evidence shows the words behind a label, and this model reads no notes")
    columns = engine.columns([record], strict=False)
    if wanted is None:
        labels = np.flatnonzero(engine.assigned(engine.score(engine.code(columns, 1))[0])[0])
    else:
        labels = np.flatnonzero([label in wanted for label in engine.labels])
    if not len(labels):
        return {}
    notes = Notes(engine, columns)

    def log_odds(trials: Sequence[Trial]) -> _Odds:
        """``[trial, assigned label]``."""
        rows = [row for batch in notes.scored(trials) for row in batch[:, labels]]
        within = np.array(rows, float).reshape(-1, len(labels))
        within = within.clip(1e-6, 1 - 1e-6)  # float32 says little beyond
        return np.log(within / (1 - within))

    statements = [statement for note in notes.of(0) for statement in _statements(note)]
    whole = log_odds([*(statement.without() for statement in statements), (0, {})])
    whole, floor = whole[:-1], np.minimum(whole[-1], np.median(whole, axis=0))
    chosen = _strongest_statements(statements, whole - floor)
    searched = sorted({place for places in chosen for place in places})
    if (length := -(-sum(len(statements[p].words) for p in searched) // _TRIALS)) > 1:
        statements = [statement.in_runs(min(length, _LONGEST_RUN)) for statement in statements]
    trials = [statements[p].without(word) for p in searched for word in statements[p].words]
    sizes = np.cumsum([len(statements[place].words) for place in searched], dtype=int)
    blanked = dict(zip(searched, np.split(log_odds(trials), sizes), strict=False))
    found = {}
    for index, (label, places) in enumerate(zip(labels, chosen, strict=True)):
        spans = []
        for place in places:
            statement = statements[place]
            weights = whole[place, index] - blanked[place][:, index]
            # Near certainty a word that matters may not be missed, so each is tried alone too.
            if whole[place, index] > _CERTAIN or weights.max() <= _LEAST_WEIGHT:
                alone = log_odds([*map(statement.only, statement.words)])[:, index] - floor[index]
                weights = np.maximum(weights, alone)
            spans += _spans(statement, weights)
        least = _LEAST_SHARE * max((span["weight"] for span in spans), default=0)
        kept = (span for span in spans if span["weight"] >= least)
        found[engine.labels[label]] = sorted(kept, key=lambda span: -span["weight"])
    return found


def _statements(note: Note) -> Iterator[_Statement]:
    """The note's statements that contain a word."""
    read = note.marked.tokens
    for _, group in groupby(range(len(read)), note.marked.statements.__getitem__):
        tokens = list(group)
        words = [token for token in tokens if is_word(read[token])]
        parts = -(-len(words) // _LONGEST)
        cuts = [words[len(words) * part // parts] for part in range(1, parts)]
        for start, end in pairwise([tokens[0], *cuts, tokens[-1] + 1] if words else []):
            distinct: dict[str, list[int]] = {}
            for token in range(start, end):
                if is_word(read[token]):
                    distinct.setdefault(read[token], []).append(token)
            yield _Statement(note, range(start, end), list(distinct.values()))


def _strongest_statements(statements: Sequence[_Statement], gains: _Odds) -> list[list[int]]:
    """For each label, the places of the statements to search."""
    chosen: list[list[int]] = [[] for _ in gains.T]
    trials: dict[int, int] = {}
    order = np.argsort(-gains, axis=0, kind="stable")[:_STATEMENTS].tolist()
    for rank, places in enumerate(order):
        for label, place in enumerate(places):
            least = max(_LEAST_GAIN * gains[order[0][label], label], _LEAST_WEIGHT)
            cost = len(statements[place].words)
            affordable = not rank or place in trials or sum(trials.values()) + cost <= _TRIALS
            if gains[place, label] >= least and affordable:
                chosen[label].append(place)
                trials[place] = cost
    return chosen


def _spans(statement: _Statement, weights: _Odds) -> list[Span]:
    """The strongest words. Neighbours make one span, with the weight of the strongest."""
    least, words = max(_LEAST_SHARE * weights.max(), _LEAST_WEIGHT), statement.words
    strongest = (i for i in np.argsort(-weights, kind="stable")[:_WORDS] if weights[i] >= least)
    (column, text, marked), runs = statement.note, list[tuple[int, int, float]]()
    for token, weight in sorted((t, float(weights[i])) for i in strongest for t in words[i]):
        first = token
        if runs and not text[marked.ends[runs[-1][1]] : marked.starts[token]].strip(" -"):
            first, _, earlier = runs.pop()
            weight = max(weight, earlier)
        runs.append((first, token, weight))
    whole = statement.quote(statement.tokens[0], statement.tokens[-1])
    return [
        {
            "column": column,
            **statement.quote(first, last),
            "weight": weight,
            "context": next(filter(AFFIRMED.__ne__, marked.contexts[first : last + 1]), AFFIRMED),
            "statement": whole,
        }
        for first, last, weight in runs
    ]
