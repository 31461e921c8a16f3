"""MoDN's feature-decoding losses.

The authors sum the diagnoses' losses, where ``bce`` takes their mean. So these are divided by the
number of labels, and at weight 1 count as much as one diagnosis.
"""

import math

import torch
from torch import Tensor

from plugdx.parts import AnswerDecoder, Batch, Loss, Slot, Trace

# A recalled number could otherwise earn an endless reward by shrinking its deviation.
_LEAST_DEVIATION = 0.05
_MOST_LOGIT = 30


class _AnswerLoss(Loss):
    needs = frozenset({"decoded"})
    outcomes = frozenset({"labels", "diagnosis"})

    start: Tensor
    owner: Tensor
    numeric: Tensor

    def __init__(self, options: Loss.Options, slot: Slot) -> None:
        super().__init__(options, slot)
        places = torch.tensor([AnswerDecoder.places(q) for q in slot.questions], dtype=torch.long)
        self.register_buffer("start", places.cumsum(0) - places)
        self.register_buffer("owner", torch.repeat_interleave(places))
        self.register_buffer("numeric", torch.tensor([q.kind == "numeric" for q in slot.questions]))

    def _mean_surprise(self, decoded: Tensor, batch: Batch, counted: Tensor) -> Tensor:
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
        surprise = (totals.log() - first).index_put((numeric,), normal)
        mean = (surprise * counted).sum() / counted.sum().clamp(min=1)
        return mean / len(self.slot.labels)


class KnownAnswers(_AnswerLoss):
    """MoDN's known feature loss: the state should recall the answers encoded so far."""

    def forward(self, trace: Trace, batch: Batch) -> Tensor:
        return self._mean_surprise(trace.decoded, batch, trace.encoded)


class UnknownAnswers(_AnswerLoss):
    """MoDN's unknown feature loss: the state should predict the answers still to come."""

    def forward(self, trace: Trace, batch: Batch) -> Tensor:
        to_come = batch.answers.answered.unsqueeze(1) & ~trace.encoded
        return self._mean_surprise(trace.decoded, batch, to_come)
