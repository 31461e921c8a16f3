"""A whole model in torch, from raw inputs to probabilities and risk. This is what is exported."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, cast

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from plugdx_runtime.internal.manifest import CodingRule, Description, IgnoredEntry, SchemaEntry
from plugdx_runtime.internal.tensors import Feed

from .._plugins.lookup import Configured
from .._records.outcomes import outcome_entry
from .._records.outcomes.contract import COVERAGE
from ..parts import Abstention, AnswerDecoder, GapCorrection, Outputs, State
from .blueprint import Setting
from .coding_rules import followed, terms_in
from .inputs import Inputs, Scaling
from .member import Member, side_by_side

_FOLDED_WIDTH = 128  # a sparse state is folded to this width for abstention


class Network(nn.Module):
    """Members whose logits are blended, then calibrated by a slope and intercept for each label."""

    blend: Tensor
    slope: Tensor
    intercept: Tensor
    thresholds: Tensor

    def __init__(
        self, members: Sequence[Member], abstention: Configured[Abstention], setting: Setting
    ) -> None:
        super().__init__()
        self.setting, self.abstention_part = setting, abstention
        self.scaling = Scaling(setting.table_questions, setting.arrays)
        self.members: Any = nn.ModuleList(members)
        self._scorers = [member for member in members if len(member.decoders)]
        labels = len(setting.schema.labels)
        self.register_buffer(
            "blend", torch.full((len(self._scorers), labels), 1 / len(self._scorers))
        )
        self.register_buffer("slope", torch.ones(labels))
        self.register_buffer("intercept", torch.zeros(labels))
        self.register_buffer("thresholds", torch.full((labels,), 0.5))
        # Abstention sees the state of one member: the first with a dense one, if any.
        dense = [i for i, member in enumerate(self._scorers) if "dense" in member.state_kinds]
        self._pooled = dense[0] if dense else 0
        width = self._scorers[self._pooled].width if dense else _FOLDED_WIDTH
        self.abstention: Abstention = abstention.build(setting.whole_slot(width))
        self.ignored: GapCorrection | None = None
        """The second reading of gaps. It has graphs of its own, which read this one's
        ``summary``."""
        self.correction_part: Configured[GapCorrection] | None = None
        self.coding_rules: Sequence[CodingRule] = ()
        """What ``adapt`` has learned from coders' corrections."""

    def add_correction(self, part: Configured[GapCorrection]) -> GapCorrection:
        """Build the gap correction. It is stored with the options that it settles on."""
        slot = replace(self.setting.whole_slot(0), questions=self.setting.asked_questions)
        self.ignored = part.build(slot)
        self.correction_part = replace(part, options=self.ignored.options)
        return self.ignored

    def inherit_correction(self, parent: "Network") -> None:
        """Start from the correction of a network whose labels come first among this one's."""
        assert parent.ignored and parent.correction_part
        correction = self.add_correction(parent.correction_part)
        names = [question.name for question in correction.slot.questions]
        places = [names.index(question.name) for question in parent.setting.asked_questions]
        correction.thresholds[: len(parent.thresholds)] = parent.ignored.thresholds
        correction.inherit(parent.ignored, places)

    @property
    def input_names(self) -> list[str]:
        texts = [f"{name}_{part}" for name in self.setting.texts for part in ("ids", "counts")]
        return [*["answers"] * bool(self.setting.table_questions), *texts, *self.setting.arrays]

    @property
    def output_names(self) -> tuple[str, ...]:
        optional = {"decoded": self.decoded_places, "summary": self.ignored}
        return ("probabilities", "risk", *(name for name, has in optional.items() if has))

    @property
    def decoded_places(self) -> dict[str, tuple[int, int]]:
        """Where each question stands in the output ``decoded``. A later decoder takes over."""
        places, start = {}, 0
        for decoder in (d for member in self.members for d in member.answer_decoders):
            for question in decoder.slot.questions:
                places[question.name] = start, start + AnswerDecoder.places(question)
                start += AnswerDecoder.places(question)
        return places

    def forward(self, *raw: Tensor) -> tuple[Tensor, ...]:
        inputs: Inputs = self.scaling(dict(zip(self.input_names, raw, strict=True)))
        states = [member.state(inputs) for member in self._scorers]
        blended, pooled = self._blended(states), _dense(states[self._pooled])
        labels, has = self.setting.schema.labels, terms_in(self.setting, inputs)
        logits = followed(self.coding_rules, labels, has, self.calibrated(blended), self.thresholds)
        risk = self.abstention(decided(self.setting, logits, self.thresholds, pooled))
        results = self.setting.link.probabilities(logits), risk
        summary = [torch.cat([logits, pooled], dim=1)] if self.ignored else []
        if not self.decoded_places:
            return *results, *summary
        # Only a consultation reads this, and it has one record; bulk scoring does not pay for it.
        decoded = []
        for member in (member for member in self.members if len(member.answer_decoders)):
            scores = member in self._scorers
            state = states[self._scorers.index(member)] if scores else member.state(inputs.first())
            decoded += [_in_units(decoder, state.values[:1]) for decoder in member.answer_decoders]
        return *results, side_by_side(decoded), *summary

    @torch.no_grad()
    def run(self, outputs: Sequence[str] | None, feed: Feed) -> list[NDArray[np.float32]]:
        """What an onnxruntime session of the exported graph would give."""
        raw = (torch.tensor(feed[name], device=self.slope.device) for name in self.input_names)
        results = dict(zip(self.output_names, self(*raw), strict=True))
        return [results[name].cpu().numpy() for name in outputs or results]

    def described(self, cutoff: float | None) -> Description:
        setting = self.setting
        ignored = None
        if self.ignored and self.correction_part:
            thresholds = self.ignored.thresholds.tolist()
            ignored = IgnoredEntry(thresholds=thresholds, part=self.correction_part.stored)
        return Description(
            pipeline=setting.pipeline.name,
            schema=cast(SchemaEntry, setting.schema.model_dump(mode="json")),
            outcome=outcome_entry(setting.schema),
            texts=list(setting.texts.values()),
            thresholds=self.thresholds.tolist(),
            cutoff=cutoff,
            decoded=self.decoded_places,
            ignored=ignored,
            learned=True,
            reference=None,
            certificate=None,
            sure=None,
            most_sure=None,
            coverage=COVERAGE,
        )

    def blended(self, inputs: Inputs) -> Tensor:
        """The members' logits, blended but not yet calibrated."""
        return self._blended([member.state(inputs) for member in self._scorers])

    def _blended(self, states: Sequence[State]) -> Tensor:
        terms = [self._scorers[i].logits(state) * self.blend[i] for i, state in enumerate(states)]
        return sum(terms[1:], terms[0])

    def calibrated(self, blended: Tensor) -> Tensor:
        return blended * self.slope + self.intercept

    def outputs(self, blended: Tensor, pooled: Tensor) -> Outputs:
        return decided(self.setting, self.calibrated(blended), self.thresholds, pooled)

    def pooled_state(self, inputs: Inputs) -> Tensor:
        return _dense(self._scorers[self._pooled].state(inputs))


def decided(setting: Setting, logits: Tensor, thresholds: Tensor, pooled: Tensor) -> Outputs:
    """What abstention sees of calibrated logits."""
    assigned = setting.decision.assigned(setting.link.probabilities(logits), thresholds)
    return Outputs(setting.link.log_odds(logits, assigned), assigned, pooled)


def _dense(state: State) -> Tensor:
    if state.terms is None:
        return state.values
    folded = state.values.new_zeros(state.values.shape[0], _FOLDED_WIDTH)
    return folded.scatter_add(1, state.terms % _FOLDED_WIDTH, state.values)


def _in_units(decoder: AnswerDecoder, state: Tensor) -> Tensor:
    """A number's mean and deviation in the user's unit; a category's probabilities."""
    owner, scale, shift, role = [], [], [], []
    for index, question in enumerate(decoder.slot.questions):
        places = AnswerDecoder.places(question)
        owner += [index] * places
        scale += [question.scale] * places
        shift += [question.mean, *[0.0] * (places - 1)]
        role += ["mean", "deviation"] if question.is_number else ["category"] * places
    raw = decoder(state)
    positive = raw.clamp(-30, 30).exp()
    owners = torch.tensor([owner], device=raw.device)
    totals = torch.zeros_like(raw).scatter_add(1, owners, positive).gather(1, owners)
    is_mean, is_category = (
        torch.tensor([given == wanted for given in role], device=raw.device)
        for wanted in ("mean", "category")
    )
    numbers = torch.where(is_mean, raw, positive) * raw.new_tensor(scale) + raw.new_tensor(shift)
    return torch.where(is_category, positive / totals, numbers)
