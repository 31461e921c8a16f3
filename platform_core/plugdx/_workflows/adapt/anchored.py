"""The loss under which a received member learns at another site."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import torch
from torch import Tensor, nn

from ..._network.member import Member
from ...parts import AnswerDecoder, Batch, Encoder, Loss, Trace

_PENALISED = frozenset({"answer_vectors", "decoder_weights"})


@dataclass(frozen=True)
class Contribution:
    """``[label]``: where a member's logits count, and the calibration that they pass through."""

    counts: Tensor
    slope: Tensor
    intercept: Tensor


class AnchoredLoss(Loss):
    """A member's own losses, and an anchor that draws ``tuned`` weights to where they started.

    Its penalties see the new modules only. They draw weights to zero, and the site's records
    would not pull back those of a question that it never asks.
    """

    def __init__(
        self,
        losses: Sequence[Loss],
        member: Member,
        new: Sequence[nn.Module],
        tuned: Sequence[Tensor],
        anchor: float,
        contribution: Contribution | None,
    ) -> None:
        super().__init__(Loss.Options(), losses[0].slot)
        self.losses: Any = nn.ModuleList(losses)
        needs = frozenset[str]().union(*(loss.needs for loss in losses))
        self.needs = needs - _PENALISED  # type: ignore[misc]
        self._contribution, self._tuned = (
            contribution,
            [(weight, weight.detach().clone()) for weight in tuned],
        )
        # A prior counts once, whereas a loss is a mean over records and labels, or answers.
        columns = int(contribution.counts.sum()) if contribution else len(self.slot.questions)
        self._anchor = anchor / max(self.slot.records * columns, 1)
        self._encoders = [e for e in member.encoders if e in new and isinstance(e, Encoder)]
        weights = (w for decoder in member.decoders if decoder in new for w in decoder.parameters())
        self._matrices = [weight for weight in weights if weight.ndim > 1]
        places = {label: place for place, label in enumerate(self.slot.labels)}
        self._served = [places[x] for placed in member.blueprint.decoders for x in placed.labels]
        self._decoded = _decoded_places(member)

    def prepare(self, batches: Iterable[tuple[None, Batch]]) -> None:
        learners = [loss for loss in self.losses if type(loss).prepare is not Loss.prepare]
        seen = list(batches) if learners else []
        for loss in learners:
            loss.prepare(seen)

    def forward(self, trace: Trace, batch: Batch) -> Tensor:
        weights = self._new_weights()
        trace = replace(self._in_order(trace), **weights)
        if contribution := self._contribution:
            trace = replace(
                trace, logits=trace.logits * contribution.slope + contribution.intercept
            )
            batch = replace(batch, known=batch.known & contribution.counts)
        terms = [
            loss.options.weight * loss(trace, batch)
            for loss in self.losses
            if loss.needs & _PENALISED <= weights.keys()
        ]
        terms += [self._anchor * (weight - start).square().sum() for weight, start in self._tuned]
        return sum(terms[1:], terms[0])

    def _new_weights(self) -> dict[str, Tensor]:
        vectors = (encoder.answer_vectors() for encoder in self._encoders)
        found = {
            "answer_vectors": [rows for rows in vectors if rows is not None],
            "decoder_weights": [matrix.flatten() for matrix in self._matrices],
        }
        return {name: torch.cat(tensors) for name, tensors in found.items() if tensors}

    def _in_order(self, trace: Trace) -> Trace:
        """Losses expect every label and every question once, as the schema has them."""
        if "label_vectors" in self.needs:
            vectors = trace.label_vectors.new_zeros(
                len(self.slot.labels), trace.label_vectors.shape[1]
            )
            vectors[self._served] = trace.label_vectors
            trace = replace(trace, label_vectors=vectors)
        if "decoded" in self.needs:
            trace = replace(trace, decoded=trace.decoded[..., self._decoded])
        return trace


def _decoded_places(member: Member) -> list[int]:
    """Each question's places among the answer decoders' outputs. A later decoder takes over."""
    places, start = {}, 0
    for question in (q for decoder in member.answer_decoders for q in decoder.slot.questions):
        places[question.name] = range(start, start := start + AnswerDecoder.places(question))
    return [place for q in member.setting.table_questions for place in places.get(q.name, ())]
