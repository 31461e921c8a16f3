"""A torch part in its place in a host, and what it gives there."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import torch
from torch import Tensor

from .._network.inputs import Inputs
from .._network.member import Member
from .._plugins.lookup import plugin_class
from ..parts import (
    Abstention,
    AnswerDecoder,
    ArrayEncoder,
    Decoder,
    Encoder,
    Estimator,
    Loss,
    Part,
    State,
    TextEncoder,
)
from ._bench import Specimen
from ._host import Host
from ._samples import with_input

_ANSWER_LOSSES = ["bce", "known_answers", "unknown_answers"]


@dataclass(frozen=True)
class Trial:
    specimen: Specimen
    state: str
    """The kind of state that the host has: dense, sparse or tokens."""
    outcome: str | None = None
    """The outcome that the host predicts, if not the usual labels."""

    @classmethod
    def all_of(cls, specimen: Specimen) -> list["Trial"]:
        """One for each kind of state that the part claims to work with."""
        plugin = specimen.configured.plugin
        states = ["tokens" if issubclass(plugin, TextEncoder) else "dense"]
        if issubclass(plugin, Decoder):
            needed = [state for state in ("sparse", "tokens", "dense") if state in plugin.needs]
            states = needed[:1] or ["dense", "sparse"]
        if issubclass(plugin, Loss):  # one that has needs reads other things than the labels
            others = sorted(plugin.outcomes - {"*", *Loss.outcomes})
            kinds = [None] * (len(others) < len(plugin.outcomes)) + others
            return [cls(specimen, "dense", kind) for kind in (kinds[:1] if plugin.needs else kinds)]
        return [cls(specimen, state) for state in states]

    def is_a(self, *bases: type) -> bool:
        return issubclass(self.specimen.configured.plugin, bases)

    @cached_property
    def host(self) -> Host:
        specimen, part = self.specimen, self.specimen.part
        keys: dict[str, object] = {specimen.entry.kind: part}
        outcome, usual = None, "bce"
        if self.outcome:
            plugin = plugin_class("outcome", self.outcome)
            options = next(iter(plugin.check_options(specimen.folder)))
            outcome, usual = {**options, "type": self.outcome}, plugin.loss
        if self.is_a(AnswerDecoder):
            keys = {"answer_decoder": part, "losses": _ANSWER_LOSSES}
        elif self.is_a(Estimator):
            keys = {"members": [keys]}
        elif self.is_a(Loss):
            keys = {"losses": [usual, part]}
            if "decoded" in specimen.configured.plugin.needs:
                keys["answer_decoder"] = "answers"
        more = self._array_question() if self.is_a(ArrayEncoder) else {}
        return specimen.bench.host(self.state, keys, specimen.folder, outcome, more)

    def _array_question(self) -> dict[str, object]:
        """A question of the first input that the encoder names, or else a signal."""
        kinds, folder = self.specimen.configured.plugin.kinds, self.specimen.folder
        plugin = plugin_class("input", kind := "signal" if "array" in kinds else min(kinds))
        samples = folder if folder != Path.cwd() else self.specimen.bench.sample_folder()
        options = next(iter(plugin.check_options(samples)))
        return with_input(samples, plugin, {**options, "type": kind})

    def part_of(self, member: Member) -> Part:
        """For an encoder or decoder."""
        if self.is_a(Encoder, TextEncoder):
            return member.encoders[0]
        return member.decoders[0] if self.is_a(Decoder) else member.answer_decoders[0]

    @torch.no_grad()
    def output(self, inputs: Inputs) -> Tensor:
        """``[batch, any]``: what the trained part makes of each record."""
        network = self.host.network
        if self.is_a(Abstention):
            outputs = network.outputs(network.blended(inputs), network.pooled_state(inputs))
            return network.abstention(outputs).unsqueeze(1)
        member = network.members[0]
        state = member.state(inputs)
        if self.is_a(Decoder, Estimator):
            return member.logits(state)
        if self.is_a(AnswerDecoder):
            return member.decode_answers(state.values)
        return _summary(state, member.width)


def _summary(state: State, width: int) -> Tensor:
    """A state in a form that is the same however far its note is padded."""
    summary = state.values if state.terms is None else state.project(torch.eye(width))
    if state.tokens is None or state.mask is None:
        return summary
    tokens = state.tokens.masked_fill(~state.mask.unsqueeze(-1), 0)
    return torch.cat([summary, tokens.sum(dim=1) / state.mask.sum(1, keepdim=True).clamp(min=1)], 1)
