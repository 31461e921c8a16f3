"""Confidence-based abstention (DeepTag's equation 9)."""

from pathlib import Path

import torch
from pydantic import PositiveInt
from torch import Tensor

from plugdx import UserError
from plugdx.parts import Abstention, Outputs, Slot


def confidences(outputs: Outputs) -> Tensor:
    """``[batch, label]``: the chance that each label's decision is right.

    At a threshold of 0.5 this is the paper's ``max(p, 1 - p)``. At any other, a label can be
    assigned although it is less likely than not, so the side that was taken counts.
    """
    return torch.where(outputs.assigned, outputs.logits, -outputs.logits).sigmoid()


class Confidence(Abstention):
    """The chance that fewer than k labels are right, by the model's own probabilities."""

    class Options(Abstention.Options):
        k: PositiveInt | None = None
        """How many labels must be right; null for all of them."""

    def __init__(self, options: Options, slot: Slot) -> None:
        super().__init__(options, slot)
        self._k = options.k or len(slot.labels)
        if slot.exclusive and options.k:
            raise UserError("the abstention 'confidence' takes no k for one diagnosis")
        if self._k > len(slot.labels):
            raise UserError(
                f"the abstention 'confidence' has k = {self._k}, "
                f"but there are only {len(slot.labels)} labels"
            )

    @classmethod
    def check_options(cls, folder: Path) -> list[dict[str, object]]:
        return [{}, {"k": 1}]

    def forward(self, outputs: Outputs) -> Tensor:
        if self.slot.exclusive:
            return ((-outputs.logits).sigmoid() * outputs.assigned).sum(dim=1)
        rights = confidences(outputs)
        if self._k == len(self.slot.labels):
            return 1 - rights.prod(dim=1)
        # Equation 9 is a Poisson-binomial distribution, so it builds up one label at a time.
        # exactly[:, j] is the chance that j of the labels so far are right, for each j below k.
        never = torch.zeros_like(rights[:, :1])
        exactly = never + rights.new_tensor([1, *[0] * (self._k - 1)])
        for right in rights.split(1, dim=1):
            one_more = torch.cat([never, exactly], dim=1)[:, :-1]
            exactly = exactly * (1 - right) + one_more * right
        return exactly.sum(dim=1).clamp(max=1)
