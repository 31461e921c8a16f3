"""What flows between parts."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import torch
from torch import Tensor
from torch.nn import functional

from .._records.spans import Span


def _absent() -> Tensor:
    return torch.empty(0)


@dataclass(frozen=True)
class Answers:
    """Numeric and categorical answers."""

    values: Tensor
    """``[batch, question]``: a standardised number or a category's index. What fills an unanswered
    place means nothing."""
    answered: Tensor
    """``[batch, question]``, boolean."""


@dataclass(frozen=True)
class Text:
    """Notes as ids into ``slot.vocabulary``, padded on the right to at least one place."""

    ids: Tensor
    """``[batch, place]``: 0 is padding and 1 an unknown word."""
    counts: Tensor
    """``[batch, place]``: how often a term occurs, 1 for a token, 0 for padding."""

    @property
    def mask(self) -> Tensor:
        """True where there is a token or term. An empty note has none."""
        return self.counts > 0


@dataclass(frozen=True)
class State:
    """What a model knows of each record: dense, or sparse when it is as wide as a vocabulary."""

    values: Tensor
    """``[batch, width]``, or ``[batch, place]`` beside ``terms``."""
    terms: Tensor | None = None
    """``[batch, place]``: for a sparse state, the index of each value."""
    tokens: Tensor | None = None
    """``[batch, place, width]`` and ``[batch, place]``: per-token states, and which are real."""
    mask: Tensor | None = None

    def project(self, weight: Tensor) -> Tensor:
        """``state @ weight``, whether the state is dense or sparse.

        Args:
            weight: ``[width, out]``.

        >>> sparse = plugdx.parts.State(torch.tensor([[2.0]]), terms=torch.tensor([[1]]))
        >>> sparse.project(torch.eye(3))
        tensor([[0., 2., 0.]])
        """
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

    states: Tensor
    """``[batch, step, width]``; empty if the state is sparse, unless needed as ``states``."""
    logits: Tensor
    """``[batch, step, label]``. The last step has seen the whole record."""
    weights: Tensor
    """``[batch, step]``: each step's share of its record, 0 where nothing was answered."""
    label_vectors: Tensor = field(default_factory=_absent)
    """``[label, width]``: the decoder's weight vector for each label."""
    answer_vectors: Tensor = field(default_factory=_absent)
    """``[row, width]``: the encoder weights that carry answers into the state."""
    decoder_weights: Tensor = field(default_factory=_absent)
    """``[weight]``: every entry of the decoder's weight matrices, without its biases."""
    repeated: Tensor = field(default_factory=_absent)
    """``[batch, question, width]``: the last state after encoding each answer a second time."""
    decoded: Tensor = field(default_factory=_absent)
    """``[batch, level, place]``: the answer decoder's output after each level."""
    encoded: Tensor = field(default_factory=_absent)
    """``[batch, level, question]``: which answers were in the state by then; comes with decoded."""


@dataclass(frozen=True)
class Batch:
    """The truth about a batch."""

    targets: Tensor
    """``[batch, label]``: 1 or 0. What fills an unknown label means nothing."""
    known: Tensor
    """``[batch, label]``, boolean. Leave the other labels out of a loss."""
    answers: Answers
    """Every numeric and categorical answer, in the order of the loss's ``slot.questions``."""
    spans: Sequence[Sequence[Span]] = ()
    """For each record, the words that its coder marked. Empty without ``data.spans``."""
    patients: Sequence[int] = ()
    """For each record, a number that the records of one patient share."""


@dataclass(frozen=True)
class Outputs:
    """A finished model's results, from which abstention judges the risk."""

    logits: Tensor
    """``[batch, label]``, blended and calibrated."""
    assigned: Tensor
    """``[batch, label]``, boolean: the labels past their thresholds."""
    state: Tensor
    """``[batch, slot.width]``: the pooled state."""
