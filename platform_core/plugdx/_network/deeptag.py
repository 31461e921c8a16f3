"""DeepTag: one note, one encoder, one step."""

from collections.abc import Set

import torch

from ..parts import State, Text, Trace
from .blueprint import Blueprint, Setting
from .inputs import Inputs
from .member import Member


class DeepTag(Member):
    def __init__(self, blueprint: Blueprint, setting: Setting) -> None:
        super().__init__(blueprint, setting)
        (encoder,) = self.encoders
        self.width = encoder.width
        self.state_kinds = frozenset(
            ["sparse" if encoder.sparse else "dense", *(["tokens"] * encoder.offers_tokens)]
        )
        self._add_decoders(blueprint.encoders[0].text)

    def encoder_input(self, index: int, inputs: Inputs) -> Text:
        return inputs.texts[str(self.blueprint.encoders[index].text)]

    def state(self, inputs: Inputs) -> State:
        return self.encoders[0](self.encoder_input(0, inputs))

    def trace(self, inputs: Inputs, needs: Set[str]) -> Trace:
        state = self.state(inputs)
        logits = self.logits(state).unsqueeze(1)
        states = state.values.unsqueeze(1) if state.terms is None else torch.empty(0)
        weights = torch.ones_like(logits[:, :, 0])
        return Trace(states, logits, weights, **self.needed_weights(needs))
