"""A linear classifier for each label (DeepTag's equation 3, and MoDN's diagnosis decoder)."""

import torch
from torch import Tensor, nn

from plugdx.parts import Decoder, Slot, State


class Linear(Decoder):
    """One logit for each label, linear in the state, as in both papers."""

    needs = frozenset()  # a sparse state will do

    def __init__(self, options: Decoder.Options, slot: Slot) -> None:
        super().__init__(options, slot)
        self.weight = nn.Parameter(torch.empty(slot.width, len(slot.labels)))
        nn.init.uniform_(self.weight, -(slot.width**-0.5), slot.width**-0.5)
        self.bias = nn.Parameter(torch.zeros(len(slot.labels)))

    def start_from(self, prior: Tensor) -> None:
        self.bias.data.copy_(prior)

    def forward(self, state: State) -> Tensor:
        return state.project(self.weight) + self.bias

    def label_vectors(self) -> Tensor:
        return self.weight.T
