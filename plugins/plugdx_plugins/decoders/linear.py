"""A linear classifier for each label (DeepTag's equation 3, and MoDN's diagnosis decoder)."""

from collections.abc import Iterable

import torch
from torch import Tensor, nn

from plugdx.parts import Batch, Decoder, Slot, State


class Linear(Decoder):
    """One logit for each label, linear in the state, as in both papers."""

    def __init__(self, options: Decoder.Options, slot: Slot) -> None:
        super().__init__(options, slot)
        self.weight = nn.Parameter(torch.empty(slot.width, len(slot.labels)))
        nn.init.uniform_(self.weight, -(slot.width**-0.5), slot.width**-0.5)
        self.bias = nn.Parameter(torch.zeros(len(slot.labels)))

    @torch.no_grad()
    def prepare(self, batches: Iterable[tuple[State, Batch]]) -> None:
        self.bias.copy_(log_odds(batch for _, batch in batches))

    def forward(self, state: State) -> Tensor:
        return state.project(self.weight) + self.bias

    def label_vectors(self) -> Tensor:
        return self.weight.T


def log_odds(batches: Iterable[Batch]) -> Tensor:
    """``[label]``: how common each label is, smoothed. A decoder's bias starts there."""
    counts = torch.stack([torch.stack([b.targets.sum(0), b.known.sum(0)]) for b in batches]).sum(0)
    return ((counts[0] + 0.5) / (counts[1] + 1)).logit()
