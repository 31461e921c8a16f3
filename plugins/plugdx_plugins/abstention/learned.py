"""Learning-based abstention (DeepTag's equations 10 and 11)."""

import math
from copy import deepcopy
from pathlib import Path
from typing import Literal

import torch
from pydantic import PositiveFloat, PositiveInt
from torch import Tensor, nn
from torch.nn import functional

from plugdx.parts import Abstention, Batch, Outputs, Slot

from .confidence import confidences

_BATCH = 128
_CHECK_EVERY = 20  # steps between looks at the records that are kept back
_LEAST_SPREAD = 1e-2  # an input that hardly varies is not blown up into noise


class Learned(Abstention):
    """A three-layer SELU network that estimates a record's accuracy or loss.

    The risk is ``1 - accuracy`` or ``1 - exp(-loss)``. With the loss as a softplus of the
    network's output, both are its sigmoid.
    """

    class Options(Abstention.Options):
        target: Literal["accuracy", "loss"] = "accuracy"
        input: Literal["confidences", "probabilities", "logits", "state"] = "confidences"
        hidden: PositiveInt = 64
        steps: PositiveInt = 600
        """The weights that do best on a fifth of the records, kept back, are the ones used."""
        rate: PositiveFloat = 0.002

    options: Options
    centre: Tensor
    spread: Tensor

    def __init__(self, options: Options, slot: Slot) -> None:
        super().__init__(options, slot)
        width, hidden = slot.width if options.input == "state" else len(slot.labels), options.hidden
        self.register_buffer("centre", torch.zeros(width))
        self.register_buffer("spread", torch.ones(width))
        self.body = nn.Sequential(
            nn.Linear(width, hidden), nn.SELU(), nn.Linear(hidden, hidden), nn.SELU()
        )
        self.head = nn.Linear(hidden, 1)

    @classmethod
    def check_options(cls, folder: Path) -> list[dict[str, object]]:
        return [{"steps": 60}, {"steps": 60, "target": "loss", "input": "state"}]

    def forward(self, outputs: Outputs) -> Tensor:
        return self._score(self._input(outputs)).sigmoid()

    def fit(self, outputs: Outputs, batch: Batch) -> None:
        judged = batch.known.any(dim=1)
        inputs = self._input(outputs)[judged].detach()
        badness = self._badness(outputs, batch)[judged].detach()
        self._start_at_the_mean(inputs, badness)
        link = torch.sigmoid if self.options.target == "accuracy" else functional.softplus
        variance = badness.var(correction=0).clamp(min=1e-8)

        def error(rows: Tensor) -> Tensor:
            return functional.mse_loss(link(self._score(inputs[rows])), badness[rows]) / variance

        kept_back, rest = torch.randperm(len(inputs)).tensor_split([len(inputs) // 5])
        kept_back = kept_back if len(kept_back) else rest
        optimiser = torch.optim.Adam(self.parameters(), self.options.rate, fused=True)
        least, best = math.inf, deepcopy(self.state_dict())
        for step in range(1, self.options.steps + 1):
            optimiser.zero_grad()
            error(rest[torch.randint(len(rest), (_BATCH,))]).backward()
            optimiser.step()
            if step % _CHECK_EVERY == 0 or step == self.options.steps:
                with torch.no_grad():
                    if (now := float(error(kept_back))) < least:
                        least, best = now, deepcopy(self.state_dict())
        self.load_state_dict(best)
        self.zero_grad()

    def _input(self, outputs: Outputs) -> Tensor:
        match self.options.input:
            case "confidences":
                return confidences(outputs)
            case "probabilities":
                return outputs.logits.sigmoid()
            case "logits":
                return outputs.logits
            case "state":
                return outputs.state

    def _score(self, inputs: Tensor) -> Tensor:
        return self.head(self.body((inputs - self.centre) / self.spread))[:, 0]

    def _badness(self, outputs: Outputs, batch: Batch) -> Tensor:
        """``[batch]``: one minus the accuracy, or the loss, over a record's known labels."""
        if self.slot.exclusive:  # one decision, judged by the true diagnosis alone
            wrong = (
                ~outputs.assigned
                if self.options.target == "accuracy"
                else functional.softplus(-outputs.logits)
            )
            return (wrong * batch.targets * batch.known).sum(dim=1)
        if self.options.target == "accuracy":
            each = (outputs.assigned != batch.targets.bool()).float()
        else:
            each = functional.binary_cross_entropy_with_logits(
                outputs.logits, batch.targets, reduction="none"
            )
        return (each * batch.known).sum(dim=1) / batch.known.sum(dim=1).clamp(min=1)

    @torch.no_grad()
    def _start_at_the_mean(self, inputs: Tensor, badness: Tensor) -> None:
        self.centre.copy_(inputs.mean(dim=0))
        self.spread.copy_(inputs.std(dim=0, correction=0).clamp(min=_LEAST_SPREAD))
        mean = badness.mean()
        risk = mean if self.options.target == "accuracy" else 1 - (-mean).exp()
        self.head.bias.copy_(risk.logit(eps=1e-4))
        self.head.weight.zero_()
