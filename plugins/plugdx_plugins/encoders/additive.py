"""One vector for each answer, added to the state, so that order cannot matter."""

import math
from collections.abc import Iterable
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import torch
from pydantic import NonNegativeFloat, PositiveInt
from torch import Tensor, nn
from torch.nn import functional

from plugdx.parts import Answers, Batch, Encoder, Question, Slot

_FEW_CATEGORIES = 32  # up to here a matrix product is faster than a look-up
_SLOPE_REACH = 4.0  # deviations from the mean
_CATEGORY_SIZE = math.sqrt(0.5)  # two categories then lie one unit apart
_FIRST_WEIGHTS = 0.03


class _Ramp(NamedTuple):
    """Rises from 0 at ``low`` to ``size`` at ``high``, and is 0 again past ``last``."""

    low: float
    high: float
    size: float
    last: float = math.inf


class Additive(Encoder):
    """Codes an answer as ramps, each with a vector; the answer's vector is their weighted sum.

    A number has a ramp between each pair of neighbouring quantiles and one across its whole range.
    A category has one of its own. Ramps are centred on the training answers, and each question
    has a further vector for having been answered at all.
    """

    class Options(Encoder.Options):
        #: How many equally full bins a number is cut into, besides one for each tail.
        bins: PositiveInt = 24
        #: The height of a bin's ramp, and the straight ramp's rise for each standard deviation.
        #: Under a penalty on the vectors, the larger of the two is the cheaper to use.
        bend: NonNegativeFloat = 0.7
        slope: NonNegativeFloat = 0.3

    question: Tensor
    low: Tensor
    rise: Tensor
    last: Tensor
    size: Tensor
    mean: Tensor
    listed: Tensor
    first: Tensor

    def __init__(self, options: Options, slot: Slot) -> None:
        super().__init__(options, slot)
        ramps = [_ramps(question, options) for question in slot.questions]
        self._counts = [len(own) for own in ramps]
        low, high, size, last = torch.tensor([r for own in ramps for r in own]).T.unsqueeze(-1)
        self._listed = [i for i, q in enumerate(slot.questions) if _is_listed(q)]
        lengths = torch.tensor([0, *(len(slot.questions[i].categories) for i in self._listed)])
        buffers = {
            "question": torch.repeat_interleave(torch.tensor(self._counts)),
            "low": low,
            "rise": 1 / (high - low),
            "last": last,
            "size": size,
            "mean": torch.zeros_like(size),
            "listed": torch.tensor(self._listed, dtype=torch.long),
            "first": lengths.cumsum(0)[:-1],
        }
        for name, buffer in buffers.items():
            self.register_buffer(name, buffer.clone(), persistent=name in ("size", "mean"))
        self.weight = nn.Parameter(_FIRST_WEIGHTS * torch.randn(len(size), slot.width))
        self.table = nn.Parameter(torch.zeros(int(lengths.sum()), slot.width))

    def prepare(self, batches: Iterable[tuple[Answers, Batch]]) -> None:
        """Centre the ramps, and enlarge those of rare categories so that penalties spare them."""
        total, count = torch.zeros_like(self.mean), torch.zeros_like(self.mean)
        for answers, _ in batches:
            heights, answered = self._heights(answers)
            total += (heights * answered).sum(dim=1, keepdim=True)
            count += answered.sum(dim=1, keepdim=True)
        mean = total / count.clamp(min=1)
        for_rarity = _CATEGORY_SIZE * (4 * mean * (1 - mean) + 1e-3) ** -0.25
        self.size.copy_(torch.where(self.last.isfinite(), for_rarity, self.size))
        self.mean.copy_(mean * (self.low > _ANSWERED.low))

    def forward(self, answers: Answers) -> Tensor:
        codes = self._codes(answers).split(self._counts)
        weights = (self.size * self.weight).split(self._counts)
        vectors = [code.T @ weight for code, weight in zip(codes, weights, strict=True)]
        if self._listed:
            for place, vector in zip(self._listed, self._looked_up(answers).unbind(1), strict=True):
                vectors[place] = vectors[place] + vector
        return torch.stack(vectors, dim=1)

    def total(self, answers: Answers) -> Tensor:
        total = self._codes(answers).T @ (self.size * self.weight)
        return total + self._looked_up(answers).sum(dim=1) if self._listed else total

    def answer_vectors(self) -> Tensor:
        return torch.cat([self.weight, self.table])

    def _heights(self, answers: Answers) -> tuple[Tensor, Tensor]:
        """Each ramp's height from 0 to 1, and whether its question is answered: ``[ramp, batch]``.

        Ramps come first because copying whole rows is several times faster than picking columns.
        """
        values = answers.values.T.contiguous().index_select(0, self.question)
        answered = answers.answered.T.float().contiguous().index_select(0, self.question)
        return ((values - self.low) * self.rise).clamp(0, 1) * (values <= self.last), answered

    def _codes(self, answers: Answers) -> Tensor:
        heights, answered = self._heights(answers)
        return (heights - self.mean) * answered

    def _looked_up(self, answers: Answers) -> Tensor:
        """``[batch, listed question, width]``, for the questions with many categories."""
        rows = answers.values[:, self.listed].long() + self.first
        sizes = _CATEGORY_SIZE * answers.answered[:, self.listed].unsqueeze(-1)
        return functional.embedding(rows, self.table) * sizes


_ANSWERED = _Ramp(low=-2e30, high=-1e30, size=1)  # every value is past it


def _is_listed(question: Question) -> bool:
    return len(question.categories) > _FEW_CATEGORIES


def _ramps(question: Question, options: Additive.Options) -> list[_Ramp]:
    if _is_listed(question):
        return [_ANSWERED]
    if question.kind == "categorical":
        indices = range(len(question.categories))
        return [_ANSWERED, *(_Ramp(i - 1, i, _CATEGORY_SIZE, last=i) for i in indices)]
    quantiles = (np.array(question.quantiles) - question.mean) / question.scale
    end = len(quantiles) - 1
    places = [1, *np.linspace(0, end, options.bins + 1).round().astype(int), end - 1]
    knots = np.unique(quantiles[places].round(5)).tolist()
    slope = _Ramp(-_SLOPE_REACH, _SLOPE_REACH, 2 * _SLOPE_REACH * options.slope)
    return [_ANSWERED, slope, *(_Ramp(*pair, options.bend) for pair in pairwise(knots))]
