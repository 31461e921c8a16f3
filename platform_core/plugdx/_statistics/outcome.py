"""What is predicted: the link from logits, the loss, calibration, the decision and its errors."""

from collections.abc import Sequence
from typing import Any, Literal, TypeVar

import numpy as np

from plugdx_runtime.internal import Decision, OneDiagnosis, Scores

from .._records.schema import Schema, ThresholdRule
from . import multinomial
from .calibration import Array, blend_weights, platt, sigmoid
from .diagnoses import record_scores
from .metrics import scores
from .thresholds import choose_thresholds

#: A record is wrong if any of its labels is, or by the share of its labels that are.
Error = Literal["record", "label"]
_Values = TypeVar("_Values")


class Outcome(Decision):
    """Independent yes/no labels. Arrays are ``[record, label]``, and an unknown target is NaN."""

    #: What a loss's ``outcomes`` call it, and what messages do.
    name, title = "labels", "yes/no labels"

    def normalised(self, logits: _Values) -> _Values:
        """A member's logits, a torch tensor, on the scale on which members are blended."""
        return logits

    def log_odds(self, logits: _Values, assigned: _Values) -> _Values:
        """Of each label against its absence, for torch tensors. Abstention reads these."""
        return logits

    def probabilities(self, logits: _Values) -> _Values:
        """For a numpy array or a torch tensor."""
        values: Any = logits
        return sigmoid(values) if isinstance(logits, np.ndarray) else values.sigmoid()  # type: ignore[return-value]

    def loss(self, logits: Array, targets: Array) -> float:
        """The mean cross-entropy over what is known. Unlike AUROC, it is always defined."""
        each = np.logaddexp(0, logits) - targets * logits
        return float(
            np.where(np.isnan(targets), 0, each).sum() / max(np.isfinite(targets).sum(), 1)
        )

    def blend_weights(self, logits: Array, targets: Array) -> Array:
        """Shares that sum to 1, for ``logits [member, record, label]``."""
        return blend_weights(logits, targets)

    def calibration(
        self, logits: Array, targets: Array, each_label: bool, labels: Array | None = None
    ) -> tuple[Array, Array]:
        """Each label's slope and intercept. Those outside the mask ``labels`` stay as they are."""
        slope, intercept = np.ones(logits.shape[1]), np.zeros(logits.shape[1])
        own = slice(None) if labels is None else labels
        slope[own], intercept[own] = platt(logits[:, own], targets[:, own], each_label)
        return slope, intercept

    def bound_to(self, labels: Array) -> Array:
        """The labels whose probabilities move with the logits of those in a mask."""
        return labels

    def scores(
        self, targets: Array, probabilities: Array, assigned: Array, labels: Sequence[str]
    ) -> Scores:
        judged, each = np.isfinite(targets).any(axis=1), self.record_scores(targets, probabilities)
        means = {k: float(v[judged].mean()) if judged.any() else None for k, v in each.items()}
        return scores(targets, probabilities, assigned, labels) | means

    def record_scores(self, targets: Array, probabilities: Array) -> dict[str, Array]:
        """Its own further scores, each a mean over records: every record's part in them."""
        return {}

    def thresholds(self, rule: ThresholdRule, probabilities: Array, targets: Array) -> Array:
        return choose_thresholds(rule, probabilities, targets)

    def risk(self, probabilities: Array, assigned: Array) -> Array:
        """The chance that a record's decision is wrong, by the probabilities alone."""
        return 1 - np.where(assigned, probabilities, 1 - probabilities).prod(axis=1)

    def errors(self, targets: Array, assigned: Array, unseen: int, error: Error) -> Array:
        """Each record's error from 0 to 1, over its known labels; NaN if it has none.

        The last ``unseen`` labels, which the model lacks, count only for the records that have
        them, so that one record's error never depends on the others.
        """
        judged, own = ~np.isnan(targets), targets.shape[1] - unseen
        judged[:, own:] = targets[:, own:] == 1
        wrong, known = (judged & (assigned != (targets == 1))).sum(axis=1), judged.sum(axis=1)
        each = wrong > 0 if error == "record" else wrong / np.maximum(known, 1)
        return np.where(known, each, np.nan)


class Diagnosis(OneDiagnosis, Outcome):
    """Exactly one label is right. Targets are one-hot."""

    name, title = "diagnosis", "one diagnosis"

    def normalised(self, logits: Any) -> Any:
        """Log probabilities, since a softmax leaves each member free to shift all its logits."""
        return logits.log_softmax(-1)

    def log_odds(self, logits: Any, assigned: Any) -> Any:
        chances = logits.softmax(-1)
        rest = (chances * ~assigned).sum(-1, keepdim=True)  # 1 less the likeliest would round to 0
        return logits.log_softmax(-1) - (rest * assigned + (1 - chances) * ~assigned + 1e-30).log()

    def probabilities(self, logits: Any) -> Any:
        return (
            np.exp(multinomial.log_softmax(logits))
            if isinstance(logits, np.ndarray)
            else logits.softmax(-1)
        )

    def loss(self, logits: Array, targets: Array) -> float:
        return float(multinomial.surprise(logits, targets)[0].sum() / max((targets == 1).sum(), 1))

    def blend_weights(self, logits: Array, targets: Array) -> Array:
        return blend_weights(logits, targets, multinomial.pooled)

    def calibration(
        self, logits: Array, targets: Array, each_label: bool, labels: Array | None = None
    ) -> tuple[Array, Array]:
        own = np.ones(logits.shape[1], bool) if labels is None else labels
        return multinomial.temperature(logits, targets, each_label, own)

    def bound_to(self, labels: Array) -> Array:
        return np.ones_like(labels)

    def record_scores(self, targets: Array, probabilities: Array) -> dict[str, Array]:
        return record_scores(targets, probabilities)

    def thresholds(self, rule: ThresholdRule, probabilities: Array, targets: Array) -> Array:
        return np.zeros(targets.shape[1])

    def risk(self, probabilities: Array, assigned: Array) -> Array:
        return 1 - (probabilities * assigned).sum(axis=1)

    def errors(self, targets: Array, assigned: Array, unseen: int, error: Error) -> Array:
        """A record has one decision, so it is right or wrong however errors are counted."""
        return super().errors(targets, assigned, unseen, "record")


def outcome_of(schema: Schema) -> Outcome:
    return Diagnosis() if schema.exclusive else Outcome()
