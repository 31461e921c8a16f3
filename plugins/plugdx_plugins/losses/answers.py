"""MoDN's feature-decoding losses.

The authors sum the diagnoses' losses, where ``bce`` takes their mean. So these are divided by the
number of labels, and at weight 1 count as much as one diagnosis.
"""

import math
from collections import defaultdict
from collections.abc import Mapping

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from plugdx.parts import AnswerDecoder, Array, Batch, Loss, Slot, StackedTrace, Trace

# A recalled number could otherwise earn an endless reward by shrinking its deviation.
_LEAST_DEVIATION = 0.05
_MOST_LOGIT = 30


class _AnswerLoss(Loss):
    needs = frozenset({"decoded"})
    outcomes = frozenset({"*"})

    start: Tensor
    owner: Tensor
    numeric: Tensor

    def __init__(self, options: Loss.Options, slot: Slot) -> None:
        super().__init__(options, slot)
        places = torch.tensor([AnswerDecoder.places(q) for q in slot.questions], dtype=torch.long)
        self.register_buffer("start", places.cumsum(0) - places)
        self.register_buffer("owner", torch.repeat_interleave(places))
        self.register_buffer("numeric", torch.tensor([q.is_number for q in slot.questions]))
        alike = defaultdict(list)
        for index, question in enumerate(slot.questions):
            alike[len(question.categories)].append(index)
        self._alike = {
            size: (np.array(own), self.start.numpy()[own][:, None] + np.arange(size or 2))
            for size, own in alike.items()
        }
        """By the number of categories, or 0 for numbers: the questions, and their places."""

    def _mean_loss(self, decoded: Tensor, batch: Batch, counted: Tensor) -> Tensor:
        """The negative log-likelihood of the answers, over ``counted [batch, level, question]``."""
        # Questions and places come first, since copying whole rows is faster than picking columns.
        values = batch.answers.values.unsqueeze(1).expand_as(counted).flatten(0, 1).T
        counted, numeric = counted.flatten(0, 1).T, self.numeric
        values = torch.where(counted, values, 0).contiguous()
        decoded = decoded.flatten(0, 1).T.contiguous().clamp(-_MOST_LOGIT, _MOST_LOGIT)
        first = decoded.gather(0, self.start.unsqueeze(1) + (values * ~numeric[:, None]).long())
        totals = torch.zeros_like(first).index_add(0, self.owner, decoded.exp())
        log_deviation = decoded.index_select(0, self.start[numeric] + 1)
        error = (values - first)[numeric].square() + _LEAST_DEVIATION**2
        normal = error * (-2 * log_deviation).exp() / 2 + log_deviation + math.log(math.tau) / 2
        each = (totals.log() - first).index_put((numeric,), normal)
        mean = (each * counted).sum() / counted.sum().clamp(min=1)
        return mean / len(self.slot.labels)

    def _gradients(
        self, trace: StackedTrace, counted: NDArray[np.bool_]
    ) -> tuple[float, Mapping[str, Array]]:
        """The same loss on the fast path, over ``counted [question, record]``."""
        records = np.flatnonzero(counted.any(axis=0))
        used = slice(records[-1] + 1 if len(records) else 0)  # whole records have nothing to come
        weights = counted[:, used].astype(np.float32, order="C")
        weights /= max(int(np.count_nonzero(counted)), 1) * len(self.slot.labels)
        outputs = trace.outputs[..., used].clip(-_MOST_LOGIT, _MOST_LOGIT)
        answers = np.ascontiguousarray(trace.answers[:, used])
        total, gradient = 0.0, np.zeros_like(trace.outputs)
        for size, (questions, places) in self._alike.items():
            loss, shares = _categorical if size else _normal, weights.take(questions, axis=0)
            each, own = loss(outputs.take(places, axis=1), answers.take(questions, axis=0))
            total += float((each * shares).sum())
            gradient[:, places, used] = own * shares[:, None]
        return total, {"outputs": gradient}


def _normal(outputs: Array, answers: Array) -> tuple[Array, Array]:
    """The loss and its gradient, for means and log deviations ``[copy, question, 2, record]``."""
    error, log_deviation = outputs[:, :, 0] - answers, outputs[:, :, 1]
    precision = np.exp(-2 * log_deviation)
    scaled = (error * error + _LEAST_DEVIATION**2) * precision
    each = (scaled / 2 + log_deviation + math.log(math.tau) / 2).astype(np.float32, copy=False)
    return each, np.stack([error * precision, 1 - scaled], axis=2)


def _categorical(outputs: Array, answers: Array) -> tuple[Array, Array]:
    """The loss and its gradient, for logits ``[copy, question, category, record]``."""
    given = answers[:, None] == np.arange(outputs.shape[2], dtype=np.float32)[:, None]
    odds = np.exp(outputs)
    totals = odds.sum(axis=2)
    return np.log(totals) - (outputs * given).sum(axis=2), odds / totals[:, :, None] - given


class KnownAnswers(_AnswerLoss):
    """MoDN's known feature loss: the state should recall the answers encoded so far."""

    def forward(self, trace: Trace, batch: Batch) -> Tensor:
        return self._mean_loss(trace.decoded, batch, trace.encoded)

    def gradients(self, trace: StackedTrace) -> tuple[float, Mapping[str, Array]]:
        return self._gradients(trace, trace.encoded)


class UnknownAnswers(_AnswerLoss):
    """MoDN's unknown feature loss: the state should predict the answers still to come."""

    def forward(self, trace: Trace, batch: Batch) -> Tensor:
        to_come = batch.answers.answered.unsqueeze(1) & ~trace.encoded
        return self._mean_loss(trace.decoded, batch, to_come)

    def gradients(self, trace: StackedTrace) -> tuple[float, Mapping[str, Array]]:
        return self._gradients(trace, trace.answered & ~trace.encoded)
