"""Each label reads the tokens that concern it (Mullenbach and others, 2018)."""

from torch import Tensor, nn

from plugdx.parts import Decoder, Slot, State


class LabelAttention(Decoder):
    """A label's logit is the mean of its scores for the tokens, weighted by its attention."""

    needs = frozenset({"tokens"})

    def __init__(self, options: Decoder.Options, slot: Slot) -> None:
        super().__init__(options, slot)
        self.attend = nn.Linear(slot.width, len(slot.labels), bias=False)
        self.score = nn.Linear(slot.width, len(slot.labels))

    def start_from(self, prior: Tensor) -> None:
        self.score.bias.data.copy_(prior)

    def forward(self, state: State) -> Tensor:
        assert state.tokens is not None and state.mask is not None
        real = state.mask.unsqueeze(-1)
        attention = self.attend(state.tokens).masked_fill(~real, -1e9).softmax(dim=1) * real
        return (attention * (state.tokens @ self.score.weight.T)).sum(dim=1) + self.score.bias

    def label_vectors(self) -> Tensor:
        return self.score.weight
