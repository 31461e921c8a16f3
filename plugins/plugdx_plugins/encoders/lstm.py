"""DeepTag's encoder: an LSTM whose states are pooled by their maximum (equations 1 and 2)."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import ClassVar

import torch
from pydantic import PositiveInt
from torch import Tensor, nn

from plugdx.parts import Slot

from ._embedding import Embedded


class Lstm(Embedded):
    """DeepTag's published BiLSTM, or its one-way LSTM.

    Each direction is its own LSTM over padded rows: on a CPU, the cost of packed rows grows
    far faster than their length.
    """

    class Options(Embedded.Options):
        hidden: PositiveInt = 512
        """The size of the cell in each direction."""
        bidirectional: bool = True

    defaults: ClassVar = {"training": {"epochs": 20, "batch": 32, "rate": 0.001, "clip": 5}}

    @classmethod
    def check_options(cls, folder: Path) -> Iterable[Mapping[str, object]]:
        return [{"hidden": 16}, {"hidden": 16, "bidirectional": False}]

    def __init__(self, options: Options, slot: Slot) -> None:
        super().__init__(options, slot)
        self.directions = nn.ModuleList(
            nn.LSTM(self.dimension, options.hidden) for _ in range(1 + options.bidirectional)
        )
        self.width = options.hidden * len(self.directions)

    def token_states(self, vectors: Tensor, mask: Tensor) -> Tensor:
        states = self._run(0, vectors)
        if not self.options.bidirectional:
            return states
        # Reverse each row's tokens and leave its padding last, where it can affect nothing.
        real = mask.long()
        place = torch.ones_like(real).cumsum(dim=1) - 1
        mirror = torch.where(mask, real.sum(dim=1, keepdim=True) - 1 - place, place).unsqueeze(-1)
        backward = self._run(1, vectors.gather(1, mirror.expand_as(vectors)))
        return torch.cat([states, backward.gather(1, mirror.expand_as(backward))], dim=-1)

    def _run(self, direction: int, vectors: Tensor) -> Tensor:
        return self.directions[direction](vectors.transpose(0, 1))[0].transpose(0, 1)
