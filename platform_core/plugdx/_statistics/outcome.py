"""What is predicted: the link from logits, the loss, calibration, the decision and its errors."""

from typing import Any, Literal, TypeVar

import numpy as np

from plugdx_runtime.internal import Decision

from .._config.keys import ThresholdRule
from .._records.schema import Schema
from .calibration import Array, blend_weights, platt, sigmoid
from .thresholds import choose_thresholds

#: A record is wrong if any of its labels is, or by the share of its labels that are.
Error = Literal["record", "label"]
_Values = TypeVar("_Values")


class Outcome(Decision):
    """Independent yes/no labels. Arrays are ``[record, label]``, and an unknown target is NaN."""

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

    def calibration(self, logits: Array, targets: Array, each_label: bool) -> tuple[Array, Array]:
        """Each label's slope and intercept."""
        return platt(logits, targets, each_label)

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


def outcome_of(schema: Schema) -> Outcome:
    return Outcome()
