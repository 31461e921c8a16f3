"""Turns raw columns into the graph's inputs, as the manifest describes them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _cells
from ._arrays.coder import ArrayCoder, CodedArray, Extractor
from ._entries import QuestionEntry, Record
from ._questions.answers import Categorical, Column, Numeric
from ._questions.branching import ENTERED, Branching, Followed, dates_read
from ._questions.rules import dangerous, impossible
from ._text.coder import CodedText, TextCoder
from ._text.reading import reading_once

Feed = dict[str, NDArray[Any]]
Rows = NDArray[np.intp]

_BATCH_ROWS = 512  # keeps a table's intermediate tensors in the processor's cache
_BATCH_TOKENS = 16_384
_BATCH_LOGITS = 2**20
_BATCH_FEATURES = 2**21


@dataclass(frozen=True)
class Coded:
    """Records as the graph sees them."""

    answers: NDArray[np.float32]  # [record, numeric or categorical question]; NaN if unanswered
    texts: Mapping[str, Sequence[CodedText]]
    flags: Mapping[str, NDArray[np.bool_]]  # only those that some record has
    applies: NDArray[np.bool_] | None = None
    """``[record, question]``: False where an empty answer is no gap. None without branching."""
    followed: Followed | None = None
    arrays: Mapping[str, Sequence[CodedArray]] = field(default_factory=dict)
    """By question, in the order of the graph's inputs ``array0``, ``array1`` and so on."""
    saved: NDArray[np.bool_] | None = None
    """The records that are read with gaps ignored because a consultation saved them, if any are."""

    def __len__(self) -> int:
        return len(self.answers)

    @cached_property
    def lengths(self) -> NDArray[np.intp]:
        """Each record's count of text ids."""
        lengths = np.zeros(len(self), np.intp)
        for notes in self.texts.values():
            lengths += np.array([len(note.ids) for note in notes], np.intp)
        return lengths

    @cached_property
    def _without_notes(self) -> NDArray[np.bool_]:
        """Whether a record has a number, a category or an array."""
        arrays = ([each.answered for each in column] for column in self.arrays.values())
        return np.asarray(np.array([~np.isnan(self.answers).all(axis=1), *arrays], bool).any(0))

    @property
    def usable(self) -> NDArray[np.bool_]:
        """Whether a record has any input that the model can use."""
        return self._without_notes | (self.lengths > 0)

    @property
    def readable(self) -> NDArray[np.bool_]:
        """Whether it has more than a note of which the model knows too little.

        An unfamiliar array is in the state all the same, so no other answer makes up for it.
        """
        unfamiliar = [on for flag, on in self.flags.items() if flag.startswith("unfamiliar:")]
        strange = [self.flags.get(f"unfamiliar:{name}", False) for name in self.arrays]
        enough = self._without_notes | (self.usable & ~np.any(unfamiliar, axis=0))
        return enough & ~np.any(np.broadcast_arrays(False, *strange), axis=0)

    @property
    def flagged(self) -> NDArray[np.bool_]:
        """The records that go to a person under any cut-off."""
        return ~self.usable | np.any(list(self.flags.values()), axis=0)

    def feed(self, rows: Rows) -> Feed:
        """The graph's inputs for some records, with texts padded to the longest."""
        feed: Feed = {"answers": self.answers[rows]} if self.answers.shape[1] else {}
        for name, notes in self.texts.items():
            feed[f"{name}_ids"], feed[f"{name}_counts"] = pad([notes[row] for row in rows])
        for place, column in enumerate(self.arrays.values()):
            feed[f"array{place}"] = np.stack([column[row].features for row in rows])
        return feed

    def batches(self, rows: Rows | None = None, labels: int = 1) -> Iterator[Rows]:
        """The rows in batches of bounded size, with notes of like length together."""
        rows = np.arange(len(self)) if rows is None else rows
        lengths, most = self.lengths, np.clip(_BATCH_LOGITS // labels, 1, _BATCH_ROWS)
        features = sum(each.features.size for column in self.arrays.values() for each in column[:1])
        most = np.clip(_BATCH_FEATURES // max(features, 1), 1, most)
        rows = rows[np.argsort(-lengths[rows], kind="stable")]
        while len(rows):
            size = int(np.clip(_BATCH_TOKENS // max(lengths[rows[0]], 1), 1, most))
            yield rows[:size]
            rows = rows[size:]


def pad(notes: Sequence[CodedText]) -> tuple[NDArray[np.int64], NDArray[np.float32]]:
    """Ids and counts ``[note, place]``, at least one place wide."""
    shape = len(notes), max([1, *(len(note.ids) for note in notes)])
    ids, counts = np.zeros(shape, np.int64), np.zeros(shape, np.float32)
    for row, note in enumerate(notes):
        ids[row, : len(note.ids)], counts[row, : len(note.ids)] = note.ids, note.counts
    return ids, counts


def join_fields(question: QuestionEntry, columns: Mapping[str, Column], size: int) -> list[str]:
    """A text question's notes: its fields, one paragraph each."""
    missing = {"", *map(_cells.fold, question["missing"])}
    fields = [columns[name] for name in question["columns"] if name in columns]
    notes = ([_cells.spell(field[row]) for field in fields] for row in range(size))
    return ["\n\n".join(t for t in note if _cells.fold(t) not in missing) for note in notes]


class Coder:
    """Codes records for one model."""

    def __init__(
        self,
        questions: Sequence[QuestionEntry],
        texts: Sequence[TextCoder],
        extractors: Mapping[str, Extractor] = {},
    ) -> None:
        self.questions = {question["name"]: question for question in questions}
        self.answers = [
            Numeric(question) if question["form"] == "number" else Categorical(question)
            for question in questions
            if question["form"] in ("number", "category")
        ]
        self.texts, self.branching = texts, Branching(questions)
        self.arrays = [ArrayCoder(q, extractors) for q in questions if q["form"] == "array"]
        self.order = list(dict.fromkeys([*(x.name for x in self.answers), *self.questions]))
        """The questions' names: those of the graph's ``answers``, then the notes and arrays."""
        self.columns: dict[str, str] = {
            **{_cells.fold(a): q["columns"][0] for q in questions for a in q["aliases"]},
            **{_cells.fold(name): name for q in questions for name in q["columns"]},
        }
        """The model's name for each column, by folded name or alias."""

    def columns_of(self, name: str) -> list[str]:
        """The columns that a question's answer is read from, with those that only rules read."""
        question = self.questions[name]
        return [*question["columns"], ENTERED.format(name), *dates_read(question)]

    def asked(self, feed: Feed) -> NDArray[np.float32]:
        """The small graphs' input: ``answers``, then 0 for each note or array, or NaN for none."""
        if len(self.order) == len(self.answers):
            return feed["answers"]
        given = {text.question: feed[f"{text.name}_counts"].any(axis=1) for text in self.texts}
        for place, array in enumerate(self.arrays):
            features = feed[f"array{place}"]
            given[array.name] = ~np.isnan(features.reshape(len(features), -1)).all(axis=1)
        others = (np.where(given[name], 0, np.nan) for name in self.order[len(self.answers) :])
        return np.column_stack([feed["answers"], *others]).astype(np.float32)

    @reading_once()
    def code(self, columns: Mapping[str, Column], size: int) -> Coded:
        """Code ``size`` records, given by the model's column names. An absent one is unanswered."""
        if not self.branching:
            return self.code_as_given(columns, size)
        followed = self.branching.follow(columns, size)
        coded = self.code_as_given(followed.columns, size)
        applies = np.ones(coded.answers.shape, bool)
        for place, answer in enumerate(self.answers):
            applies[:, place] = followed.applies.get(answer.name, True)
        flags = {
            f"does_not_apply:{name}": on for name, on in followed.forbidden.items() if on.any()
        }
        # A danger answer is never set aside in silence.
        aside = {n: columns[n] for n in followed.forbidden if f"does_not_apply:{n}" in flags}
        if any(self.questions[name]["danger"] for name in aside):
            raised = self.code_as_given(aside, size).flags
            flags |= {flag: on for flag, on in raised.items() if flag.startswith("danger:")}
        return replace(coded, flags={**coded.flags, **flags}, applies=applies, followed=followed)

    def recoded(self, coded: Coded, cells: Record) -> Coded | None:
        """One record with some cells changed, far quicker than ``code`` would give it.

        It is None unless they are plain answers, which no rule reads and which raise no flag.
        """
        answers = coded.answers.copy()
        for name, cell in cells.items():
            place = self._unruled.get(name)
            if place is None or (value := self.answers[place].plainly(cell)) is None:
                return None
            answers[0, place] = value
        flags = {x: on for x, on in coded.flags.items() if x.partition(":")[2] not in cells}
        return Coded(answers, {}, flags)

    @cached_property
    def _unruled(self) -> dict[str, int]:
        """The places of the answers that can be coded without a look at any rule or other cell."""
        if self.branching or len(self.answers) < len(self.order):
            return {}
        return {
            name: place
            for place, (name, question) in enumerate(self.questions.items())
            if not question["danger"] and (question["min"], question["max"]) == (None, None)
        }

    def code_as_given(self, columns: Mapping[str, Column], size: int) -> Coded:
        """The same, whatever the questions' conditions and calculations say."""
        answers = np.full((len(self.answers), size), np.nan, np.float32)
        flags = {}
        for place, answer in enumerate(self.answers):
            if answer.name in columns:
                question, values = self.questions[answer.name], answers[place]
                values[:], flagged = answer.code_column(columns[answer.name])
                if question["danger"]:
                    flags[f"danger:{answer.name}"] = dangerous(
                        question, columns[answer.name], values
                    )
                if (question["min"], question["max"]) != (None, None):
                    flagged = flagged | (outside := impossible(question, values))
                    values[outside] = np.nan
                flags[f"{answer.flag}:{answer.name}"] = flagged
                if (ambiguous := answer.ambiguous(columns[answer.name])) is not None:
                    flags[f"ambiguous:{answer.name}"] = ambiguous
        texts = {}
        for text in self.texts:
            notes = join_fields(self.questions[text.question], columns, size)
            texts[text.name] = coded = [text.code(note) for note in notes]
            # Where nothing at all is usable, the flag no_input says so.
            others = ~np.isnan(answers).all(axis=0)
            unfamiliar = np.array([note.unfamiliar for note in coded], bool)
            unfamiliar &= others | np.array([len(note.ids) > 0 for note in coded], bool)
            cut = np.array([note.cut for note in coded], bool)
            for flag, on in (
                (f"cut:{text.question}", cut),
                (f"unfamiliar:{text.question}", unfamiliar),
            ):
                flags[flag] = on | flags.get(flag, False)
        arrays = {array.name: array.code_column(columns, size) for array in self.arrays}
        for name, column in arrays.items():
            for flag in sorted({flag for each in column for flag in each.flags}):
                flags[f"{flag}:{name}"] = np.array([flag in each.flags for each in column])
        raised = {flag: on for flag, on in flags.items() if on.any()}
        return Coded(answers.T, texts, raised, arrays=arrays)
