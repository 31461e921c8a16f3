"""The softmax link, with blend weights and temperature scaling.

Targets are one-hot. A label that is NaN in a record is left out of that record's softmax.
"""

from typing import Any

import numpy as np
from scipy.optimize import minimize
from scipy.special import entr, log_softmax, softmax

from plugdx.outcomes import (
    LEAST_SLOPE,
    Array,
    Link,
)

_INTERCEPT_PRECISION = 10.0  # of the prior that holds a label's own intercept near the shared one


def _log_losses(logits: Array, targets: Array) -> tuple[Array, Array]:
    """Each record's negative log-likelihood, and its gradient for each logit."""
    truth = targets == 1
    logs = log_softmax(np.where(np.isnan(targets), -1e9, logits.astype(float)), axis=-1)
    return -(logs * truth).sum(axis=1), np.exp(logs) * truth.any(axis=1, keepdims=True) - truth


class Softmax(Link):
    exclusive = True

    def normalised(self, logits: Any) -> Any:
        """Log probabilities, since a softmax leaves each member free to shift all its logits."""
        return logits.log_softmax(-1)

    def log_odds(self, logits: Any, assigned: Any) -> Any:
        chances = logits.softmax(-1)
        rest = (chances * ~assigned).sum(-1, keepdim=True)  # 1 less the likeliest would round to 0
        return logits.log_softmax(-1) - (rest * assigned + (1 - chances) * ~assigned + 1e-30).log()

    def probabilities(self, logits: Any) -> Any:
        return softmax(logits, axis=-1) if isinstance(logits, np.ndarray) else logits.softmax(-1)

    def logits(self, probabilities: Any) -> Any:
        return probabilities.log()

    def entropy(self, probabilities: Array) -> Array:
        return entr(probabilities.astype(float).clip(1e-12, 1))

    def log_loss(self, logits: Array, targets: Array) -> float:
        return float(_log_losses(logits, targets)[0].sum() / max((targets == 1).sum(), 1))

    def member_weights(self, logits: Array, targets: Array) -> Array:
        centre = np.full(len(logits), 1 / len(logits))
        return _regression(logits, 0, targets, centre, np.zeros(targets.shape[1], bool))[0]

    def calibration(
        self, logits: Array, targets: Array, each: bool, outputs: Array
    ) -> tuple[Array, Array]:
        """One slope, and an intercept that is shared or each diagnosis's own."""
        terms = np.stack([logits * outputs, np.broadcast_to(outputs, logits.shape)])
        centre, own = np.array([1.0, 0.0]), outputs & each
        (slope, shared), intercepts = _regression(terms, logits * ~outputs, targets, centre, own)
        return np.where(outputs, max(slope, LEAST_SLOPE), 1), shared * outputs + intercepts


def _regression(
    terms: Array, offset: Array | float, targets: Array, centre: Array, own: Array
) -> tuple[Array, Array]:
    """Weights of ``terms [term, record, label]``, and intercepts for the labels in ``own``."""

    def split(values: Array) -> tuple[Array, Array]:
        intercepts = np.zeros(len(own))
        intercepts[own] = values[len(terms) :]
        return values[: len(terms)], intercepts

    start = np.append(centre, np.zeros(own.sum()))
    precision = np.append(np.ones(len(terms)), np.full(own.sum(), _INTERCEPT_PRECISION))

    def cost(values: Array) -> tuple[float, Array]:
        weights, intercepts = split(values)
        each, gradients = _log_losses(
            np.tensordot(weights, terms, 1) + offset + intercepts, targets
        )
        gradient = np.append(np.tensordot(terms, gradients), gradients.sum(axis=0)[own])
        pull = precision * (values - start)
        return each.sum() + pull @ (values - start) / 2, gradient + pull

    return split(minimize(cost, start, jac=True, method="L-BFGS-B").x)
