from pydantic import NonNegativeFloat
from torch import Tensor
from torch.nn import functional

from plugdx.parts import Batch, Loss, Trace, known_mean


class FocalLoss(Loss):
    """The focal loss: cross-entropy that spends less on the labels that are already right."""

    class Options(Loss.Options):
        gamma: NonNegativeFloat = 2
        """The power of the chance of being wrong. At 0, this is plain cross-entropy."""

    def forward(self, trace: Trace, batch: Batch) -> Tensor:
        """``-(1 - p) ** gamma * log(p)``, where p is the probability given to the truth."""
        margin = trace.logits * (2 * batch.targets.unsqueeze(1) - 1)  # [batch, step, label]
        focus = (self.options.gamma * functional.logsigmoid(-margin)).exp()
        return known_mean(-focus * functional.logsigmoid(margin), trace.weights, batch.known)
