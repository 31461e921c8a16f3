"""A linear classifier for each label (DeepTag's equation 3, and MoDN's diagnosis decoder)."""

from collections.abc import Iterable

import torch
from torch import Tensor, nn

from plugdx.parts import Batch, Decoder, Slot, State, log_odds


class Linear(Decoder):
    """One logit for each label, linear in the state, as in both papers."""

    needs = frozenset()  # a sparse state will do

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
