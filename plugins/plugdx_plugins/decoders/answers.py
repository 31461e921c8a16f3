"""MoDN's feature decoders."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import torch
from pydantic import PositiveInt
from torch import Tensor, nn

from plugdx.parts import AnswerDecoder, Slot


class AnswerDistributions(AnswerDecoder):
    """MoDN's feature decoders: a number's mean and deviation, or a category's probabilities."""

    class Options(AnswerDecoder.Options):
        hidden: PositiveInt = 64
        #: One hidden layer for all questions. In the paper, each has its own.
        shared: bool = True

    owner: Tensor

    @classmethod
    def check_options(cls, folder: Path) -> Iterable[Mapping[str, Any]]:
        return [{}, {"shared": False}]

    def __init__(self, options: Options, slot: Slot) -> None:
        super().__init__(options, slot)
        places = torch.tensor([self.places(question) for question in slot.questions])
        layers = 1 if options.shared else len(places)
        self.inner = nn.Linear(slot.width, layers * options.hidden)
        self.outer = nn.Linear(options.hidden, int(places.sum()))
        self.register_buffer("owner", torch.repeat_interleave(places), persistent=False)

    def forward(self, state: Tensor) -> Tensor:
        hidden = torch.relu(self.inner(state))
        if self.options.shared:
            return self.outer(hidden)
        # One matrix, in which each output reads only its own question's hidden units.
        own = nn.functional.one_hot(self.owner, len(self.slot.questions)).unsqueeze(-1)
        weight = (own * self.outer.weight.unsqueeze(1)).flatten(1)
        return nn.functional.linear(hidden, weight, self.outer.bias)
