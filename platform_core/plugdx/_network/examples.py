"""Coded records as torch batches."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from plugdx_runtime.internal import Coded, Coder, Column, Rows
from plugdx_runtime.internal.tensors import pad
from plugdx_runtime.internal.text import TextCoder

from .._records.asking_order import AskingOrder
from .._records.outcomes.contract import COVERAGE
from .._records.outcomes.scoring import Scored
from .._records.records import Records
from .._records.schema import entry_of
from ..parts import Answers, Batch, Text
from .blueprint import Setting
from .extractors import extractors_of
from .inputs import Inputs, Scaling, features_of

_EVERY = slice(None)
_POOL = 20  # batches of notes are cut from pools of this many, each sorted by length


def coder_for(setting: Setting) -> Coder:
    """The runtime's coder, so that training reads records exactly as prediction will."""
    texts = [TextCoder(text, setting.vocabularies[name]) for name, text in setting.texts.items()]
    questions = setting.schema.questions
    return Coder(list(map(entry_of, questions)), texts, extractors_of(questions))


@dataclass(frozen=True)
class Examples:
    """Some ``rows`` of a set of coded records."""

    rows: Rows
    coded: Coded
    _answers: Answers
    _targets: Tensor
    _columns: Rows
    """Each label's column of the targets."""
    _spans: Column | None
    _patients: Rows
    _order: AskingOrder
    _values: Column | None

    @classmethod
    def of(cls, records: Records, setting: Setting, device: torch.device) -> "Examples":
        coded = coder_for(setting).code(records.columns, len(records))
        raw = torch.from_numpy(np.ascontiguousarray(coded.answers)).to(device)
        answers = Scaling(setting.table_questions).to(device)({"answers": raw}).answers
        records, columns = records.with_labels(setting.schema.labels)
        targets = torch.from_numpy(records.targets).to(device)
        return cls(
            np.arange(len(records)),
            coded,
            answers,
            targets,
            columns,
            records.spans,
            np.unique(records.patients, return_inverse=True)[1],
            setting.asking_order,
            records.values,
        )

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def device(self) -> torch.device:
        return self._targets.device

    @property
    def targets(self) -> Tensor:
        """``[row, label]``, with NaN where unknown."""
        return self._targets[self.rows][:, self._columns]

    def scored(self, setting: Setting, probabilities: Tensor, thresholds: Tensor) -> Scored:
        """These examples' truth, beside probabilities for the setting's labels."""
        targets, found = self.targets.cpu().numpy(), probabilities.cpu().numpy()
        outcome, everyone, columns = setting.outcome, np.ones(len(self), bool), {}
        if outcome.columns:
            values = outcome.predict(probabilities, torch.full_like(probabilities[:, :1], COVERAGE))
            columns = {
                c.name: x for c, x in zip(outcome.columns, values.cpu().numpy().T, strict=True)
            }
        return Scored(
            list(setting.schema.labels),
            targets if self._values is None else self._values[self.rows],
            targets,
            found,
            setting.decision.assigned(found, thresholds.cpu().numpy()),
            np.zeros(len(self)),
            ~everyone,
            everyone,
            self._patients[self.rows],
            columns,
        )

    def of_labels(self, places: Rows | slice) -> "Examples":
        return replace(self, _columns=self._columns[places])

    def take(self, rows: Rows) -> "Examples":
        """``rows`` count from the start of the whole set."""
        return replace(self, rows=rows)

    def reading(self, texts: set[str | None]) -> "Examples":
        """A copy with only the text inputs that one member reads."""
        kept = {name: notes for name, notes in self.coded.texts.items() if name in texts}
        return replace(self, coded=replace(self.coded, texts=kept))

    def thinned(self) -> "Examples":
        """The same records, each some way into its consultation; every call gives the same."""
        chance = np.random.default_rng(0)
        share = chance.random((len(self.coded), 1))
        answered = ~np.isnan(self.coded.answers)
        turns = self._order.turns(chance.random(answered.shape), answered)
        asked = torch.from_numpy(turns < share).to(self.device)
        answers = Answers(self._answers.values * asked, self._answers.answered & asked)
        return replace(self, _answers=answers)

    def answering(self, answers: NDArray[np.float32], setting: Setting) -> "Examples":
        """A copy in which the raw answers of all the records are replaced."""
        raw = {"answers": torch.from_numpy(np.ascontiguousarray(answers)).to(self.device)}
        scaled = Scaling(setting.table_questions).to(self.device)(raw).answers
        return replace(self, coded=replace(self.coded, answers=answers), _answers=scaled)

    def shares_rows_with(self, other: "Examples") -> bool:
        """Whether both are taken from one set."""
        return self._targets is other._targets

    def refilled(self, sources: Rows, coder: Coder) -> "Examples":
        """A copy whose answers come from the rows in ``sources [row, question]``. -1 is a gap."""
        index = torch.from_numpy(sources[:, : len(coder.answers)]).to(self.device)
        values, answered = self._answers.values.clone(), self._answers.answered.clone()
        values[self.rows] = values.gather(0, index.clamp(min=0)) * (index >= 0)
        answered[self.rows] = answered.gather(0, index.clamp(min=0)) & (index >= 0)
        texts = {name: list(notes) for name, notes in self.coded.texts.items()}
        for text in coder.texts:
            notes = [*texts[text.name], text.code("")]
            own = sources[:, coder.order.index(text.question)]
            for row, source in zip(self.rows, own, strict=True):
                texts[text.name][row] = notes[source]
        arrays = {name: list(column) for name, column in self.coded.arrays.items()}
        for array in coder.arrays:
            column = [*arrays[array.name], array.empty]
            own = sources[:, coder.order.index(array.name)]
            for row, source in zip(self.rows, own, strict=True):
                arrays[array.name][row] = column[source]
        coded = replace(self.coded, texts=texts, arrays=arrays)
        return replace(self, coded=coded, _answers=Answers(values, answered))

    def batch(self, rows: Rows) -> tuple[Inputs, Batch]:
        inputs = self.inputs(rows)
        targets = self.take(rows).targets
        spans = () if self._spans is None else self._spans[rows].tolist()
        patients = self._patients[rows].tolist()
        return inputs, Batch(
            targets.nan_to_num(0), ~targets.isnan(), inputs.answers, spans, patients
        )

    def inputs(self, rows: Rows) -> Inputs:
        index, every = torch.from_numpy(rows).to(self.device), self._answers
        answers = Answers(
            every.values.index_select(0, index), every.answered.index_select(0, index)
        )
        texts = {}
        for name, notes in self.coded.texts.items():
            padded = pad([notes[row] for row in rows])
            texts[name] = Text(*(torch.from_numpy(array).to(self.device) for array in padded))
        arrays = {}
        for name, column in self.coded.arrays.items():
            raw = np.stack([column[row].features for row in rows])
            arrays[name] = features_of(torch.from_numpy(raw).to(self.device))
        return Inputs(answers, texts, arrays)

    def chunks(self) -> Iterator[Rows]:
        """Every row once, in batches sized for a pass without gradients."""
        return self.coded.batches(self.rows, len(self._columns))

    def batches(self) -> Iterator[tuple[Inputs, Batch]]:
        return map(self.batch, self.chunks())

    def shuffled(self, size: int | None, chance: np.random.Generator) -> list[Rows]:
        """One epoch's batches, of nearly equal size, with notes of like length together."""
        rows = chance.permutation(self.rows)
        count = -(-len(rows) // (size or len(rows)))
        if size and self.coded.texts:
            pools = np.arange(len(rows)) // (size * _POOL)
            rows = rows[np.lexsort((self.coded.lengths[rows], pools))]
        batches = np.array_split(rows, count)
        return [batches[index] for index in chance.permutation(count)]


@torch.no_grad()
def over(
    examples: Examples, compute: Callable[[Inputs], Tensor], columns: Rows | slice = _EVERY
) -> Tensor:
    """A function of the inputs for every example, in the order of ``examples.rows``."""
    chunks = list(examples.chunks())
    results = torch.cat([compute(examples.inputs(rows))[:, columns] for rows in chunks])
    if np.array_equal(order := np.concatenate(chunks), examples.rows):
        return results
    return results[np.argsort(order)[np.argsort(np.argsort(examples.rows))]]
