"""Confidence-based abstention (DeepTag's equation 9)."""

import torch
from torch import Tensor

from plugdx.parts import Abstention, Outputs


class Confidence(Abstention):
    """The chance that any label is wrong, by the model's own probabilities."""

    def forward(self, outputs: Outputs) -> Tensor:
        right = torch.where(outputs.assigned, outputs.logits, -outputs.logits).sigmoid()
        return 1 - right.prod(dim=1)
