"""What flows between parts."""

from dataclasses import dataclass, field

import torch
from torch import Tensor
from torch.nn import functional


def _absent() -> Tensor:
    return torch.empty(0)


@dataclass(frozen=True)
class Answers:
    """Numeric and categorical answers."""

    #: ``[batch, question]``: a standardised number or a category's index.
    #: What fills an unanswered place means nothing.
    values: Tensor
    #: ``[batch, question]``, boolean.
    answered: Tensor


@dataclass(frozen=True)
class Text:
    """Notes as ids into ``slot.vocabulary``, padded on the right to at least one place."""

    #: ``[batch, place]``: 0 is padding and 1 an unknown word.
    ids: Tensor
    #: ``[batch, place]``: how often a term occurs, 1 for a token, 0 for padding.
    counts: Tensor

    @property
    def mask(self) -> Tensor:
        """True where there is a token or term. An empty note has none."""
        return self.counts > 0


@dataclass(frozen=True)
class State:
    """What a model knows of each record: dense, or sparse when it is as wide as a vocabulary."""

    #: ``[batch, width]``, or ``[batch, place]`` beside ``terms``.
    values: Tensor
    #: ``[batch, place]``: for a sparse state, the index of each value.
    terms: Tensor | None = None
    #: ``[batch, place, width]`` and ``[batch, place]``: per-token states, and which are real.
    tokens: Tensor | None = None
    mask: Tensor | None = None

    def project(self, weight: Tensor) -> Tensor:
        """``state @ weight`` for ``weight [width, out]``, whether the state is dense or sparse."""
        if self.terms is None:
            return self.values @ weight
        if torch.onnx.is_in_onnx_export():  # embedding_bag would become a loop over rows
            return (self.values.unsqueeze(1) @ weight[self.terms]).squeeze(1)
        return functional.embedding_bag(
            self.terms, weight, mode="sum", per_sample_weights=self.values
        )


@dataclass(frozen=True)
class Trace:
    """A model's course through a batch. DeepTag is the case of one step.

    The fields after ``weights`` are empty unless a loss names them in its ``needs``.
    """

    #: ``[batch, step, width]``; empty if the state is sparse, unless needed as ``states``.
    states: Tensor
    #: ``[batch, step, label]``. The last step has seen the whole record.
    logits: Tensor
    #: ``[batch, step]``: each step's share of its record, 0 where nothing was answered.
    weights: Tensor
    #: ``[label, width]``: the decoder's weight vector for each label.
    label_vectors: Tensor = field(default_factory=_absent)
    #: ``[row, width]``: the encoder weights that carry answers into the state.
    answer_vectors: Tensor = field(default_factory=_absent)
    #: ``[weight]``: every entry of the decoder's weight matrices, without its biases.
    decoder_weights: Tensor = field(default_factory=_absent)
    #: ``[batch, question, width]``: the last state after encoding each answer a second time.
    repeated: Tensor = field(default_factory=_absent)
    #: ``[batch, level, place]``: the answer decoder's output after each level.
    decoded: Tensor = field(default_factory=_absent)
    #: ``[batch, level, question]``: which answers were in the state by then; comes with decoded.
    encoded: Tensor = field(default_factory=_absent)


@dataclass(frozen=True)
class Batch:
    """The truth about a batch."""

    #: ``[batch, label]``: 1 or 0. What fills an unknown label means nothing.
    targets: Tensor
    #: ``[batch, label]``, boolean. Leave the other labels out of a loss.
    known: Tensor
    #: Every numeric and categorical answer, in the order of the loss's ``slot.questions``.
    answers: Answers


@dataclass(frozen=True)
class Outputs:
    """A finished model's results, from which abstention judges the risk."""

    #: ``[batch, label]``, blended and calibrated.
    logits: Tensor
    #: ``[batch, label]``, boolean: the labels past their thresholds.
    assigned: Tensor
    #: ``[batch, slot.width]``: the pooled state.
    state: Tensor
