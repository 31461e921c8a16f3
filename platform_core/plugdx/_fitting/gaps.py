"""Hands a model's records to its gap correction, which fits the ``ignored`` reading of gaps."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from torch import Tensor

from plugdx_runtime.internal import Coder, Rows

from .._network.blueprint import Setting
from .._network.examples import Examples, coder_for
from .._network.network import Network
from .._records.asking_order import AskingOrder
from .._records.schema import ThresholdRule
from ..parts import Cohort
from .rules import label_thresholds

_CHUNK = 256  # records whose notes and arrays are in memory at once
_Logits = Callable[[Examples], Tensor]


@torch.no_grad()
def fit_correction(
    network: Network, train: Examples, held_out: Examples, logits_of: _Logits, rule: ThresholdRule
) -> None:
    """``logits_of`` gives the network's calibrated logits, from copies that never saw the rows."""
    correction, setting = network.ignored, network.setting
    assert correction is not None
    coder = coder_for(setting)
    order = AskingOrder([coder.questions[name] for name in coder.order])
    model = _Model(setting, coder, order, logits_of)
    first_id = 0 if held_out.shares_rows_with(train) else len(train.coded)
    cohorts = _Records.of(train, model, 0), _Records.of(held_out, model, first_id)
    logits, targets = correction.fit(*cohorts, setting.link)
    probabilities = setting.link.probabilities(logits).numpy()
    thresholds = label_thresholds(setting.schema, rule, probabilities, targets.numpy())
    known = ~targets.isnan().all(dim=0)  # a label that this site lacks keeps its threshold
    correction.thresholds[known] = torch.from_numpy(thresholds).float()[known]


@dataclass(frozen=True)
class _Model:
    setting: Setting
    coder: Coder
    order: AskingOrder
    logits_of: _Logits


@dataclass(frozen=True)
class _Records(Cohort):
    _examples: Examples
    _model: _Model
    _first_id: int

    @classmethod
    def of(cls, examples: Examples, model: _Model, first_id: int) -> Self:
        coded, rows = examples.coded, examples.rows
        some = np.array_split(rows, len(rows) // _CHUNK + 1)
        answers = torch.from_numpy(np.vstack([model.coder.asked(coded.feed(x)) for x in some]))
        applies = np.ones(answers.shape, bool)
        if coded.applies is not None:
            applies[:, : len(model.coder.answers)] = coded.applies[rows]
        targets = examples.targets.cpu()
        return cls(first_id + rows, answers, applies, targets, examples, model, first_id)

    def take(self, places: Rows) -> Self:
        examples = self._examples.take(self._examples.rows[places])
        return self.of(examples, self._model, self._first_id)

    def answering(self, asked: Tensor) -> Self:
        answers = self._examples.coded.answers.copy()
        answers[self._examples.rows] = asked[:, : answers.shape[1]].numpy()
        examples = self._examples.answering(answers, self._model.setting)
        return self.of(examples, self._model, self._first_id)

    def allowed(self, wished: Rows, full: Rows, chance: np.random.Generator) -> Rows:
        if not self._model.order:
            return wished
        draws = np.where(wished >= 0, 0, 0.9) + 0.1 * chance.random(full.shape)
        return np.where(self._model.order.turns(draws, full >= 0) < 0.5, full, -1)

    def logits(self, sources: Rows) -> Tensor:
        rows = self._examples.rows
        moved = np.where(sources < 0, -1, rows[sources])
        refilled = self._examples.take(rows[: len(sources)]).refilled(moved, self._model.coder)
        return self._model.logits_of(refilled).cpu()
