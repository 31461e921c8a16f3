"""Losses on the labels themselves."""

from torch import Tensor
from torch.nn import functional

from plugdx.parts import Batch, Loss, Trace, known_mean


class BinaryCrossEntropy(Loss):
    """Binary cross-entropy over known labels (DeepTag's equation 4), at every step."""

    def forward(self, trace: Trace, batch: Batch) -> Tensor:
        targets = batch.targets.unsqueeze(1).expand_as(trace.logits)
        each = functional.binary_cross_entropy_with_logits(trace.logits, targets, reduction="none")
        return known_mean(each, trace.weights, batch.known)


class CrossEntropy(Loss):
    """The cross-entropy of a softmax over the diagnoses, at every step.

    Like ``bce`` it is a mean over records and labels, so a penalty weighs the same beside either.
    """

    outcomes = frozenset({"diagnosis"})

    def forward(self, trace: Trace, batch: Batch) -> Tensor:
        logs = trace.logits.masked_fill(~batch.known.unsqueeze(1), -1e9).log_softmax(dim=-1)
        return known_mean(-logs * batch.targets.unsqueeze(1), trace.weights, batch.known)


class Hinge(Loss):
    """The hinge loss over known labels, which makes a linear decoder a linear SVM."""

    def forward(self, trace: Trace, batch: Batch) -> Tensor:
        signs = 2 * batch.targets.unsqueeze(1) - 1
        return known_mean((1 - signs * trace.logits).relu(), trace.weights, batch.known)
