"""A small network from the state to the labels."""

from pydantic import PositiveInt
from torch import Tensor, nn

from plugdx.parts import Decoder, Slot, State


class Mlp(Decoder):
    """One hidden layer of ReLU units, beside a linear path from the state to the logits."""

    class Options(Decoder.Options):
        hidden: PositiveInt = 128
        """The number of hidden units."""
        skip: bool = True
        """Whether there is a linear path."""

    needs = frozenset()

    def __init__(self, options: Options, slot: Slot) -> None:
        super().__init__(options, slot)
        self.inner = nn.Linear(slot.width, options.hidden)
        self.outer = nn.Linear(options.hidden, len(slot.labels))
        self.skip = nn.Linear(slot.width, len(slot.labels), bias=False) if options.skip else None

    def start_from(self, prior: Tensor) -> None:
        self.outer.bias.data.copy_(prior)

    def forward(self, state: State) -> Tensor:
        # With records last, no matrix product is only as wide as the labels, which is slow.
        hidden = _projected(state, self.inner.weight).add_(self.inner.bias.unsqueeze(1)).relu_()
        logits = self.outer.weight @ hidden + self.outer.bias.unsqueeze(1)
        return (logits if self.skip is None else logits + _projected(state, self.skip.weight)).T


def _projected(state: State, weight: Tensor) -> Tensor:
    """``[out, batch]``."""
    return weight @ state.values.T if state.terms is None else state.project(weight.T).T
