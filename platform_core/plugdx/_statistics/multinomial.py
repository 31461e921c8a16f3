"""Blend weights and temperature scaling for one diagnosis among many, on held-out logits.

Targets are one-hot. A label that is NaN in a record is left out of that record's softmax.
"""

import numpy as np

from .calibration import LEAST_SLOPE, Array

_INTERCEPT_PRECISION = 10.0  # of the prior that holds a label's own intercept near the shared one


def log_softmax(logits: Array) -> Array:
    shifted = logits - logits.max(axis=-1, keepdims=True)
    return shifted - np.log(np.exp(shifted).sum(axis=-1, keepdims=True))


def surprise(logits: Array, targets: Array) -> tuple[Array, Array]:
    """Each record's negative log-likelihood, and its gradient for each logit."""
    truth = targets == 1
    logs = log_softmax(np.where(np.isnan(targets), -1e9, logits.astype(float)))
    return -(logs * truth).sum(axis=1), np.exp(logs) * truth.any(axis=1, keepdims=True) - truth


def pooled(logits: Array, targets: Array) -> Array:
    """One weight for each member of ``logits [member, record, label]``."""
    centre = np.full(len(logits), 1 / len(logits))
    return _regression(logits, 0, targets, centre, np.zeros(targets.shape[1], bool))[0]


def temperature(
    logits: Array, targets: Array, each_label: bool, labels: Array
) -> tuple[Array, Array]:
    """For the labels in a mask: one slope, and an intercept that is shared or each one's own."""
    terms = np.stack([logits * labels, np.broadcast_to(labels, logits.shape)])
    centre, own = np.array([1.0, 0.0]), labels & each_label
    (slope, shared), intercepts = _regression(terms, logits * ~labels, targets, centre, own)
    return np.where(labels, max(slope, LEAST_SLOPE), 1), shared * labels + intercepts


def _regression(
    terms: Array, offset: Array | float, targets: Array, centre: Array, own: Array
) -> tuple[Array, Array]:
    """Weights of ``terms [term, record, label]``, and intercepts for the labels in ``own``."""
    from scipy.optimize import minimize  # slow to import, and predicting does without

    def split(values: Array) -> tuple[Array, Array]:
        intercepts = np.zeros(len(own))
        intercepts[own] = values[len(terms) :]
        return values[: len(terms)], intercepts

    start = np.append(centre, np.zeros(own.sum()))
    precision = np.append(np.ones(len(terms)), np.full(own.sum(), _INTERCEPT_PRECISION))

    def cost(values: Array) -> tuple[float, Array]:
        weights, intercepts = split(values)
        each, slopes = surprise(np.tensordot(weights, terms, 1) + offset + intercepts, targets)
        gradient = np.append(np.tensordot(terms, slopes), slopes.sum(axis=0)[own])
        pull = precision * (values - start)
        return each.sum() + pull @ (values - start) / 2, gradient + pull

    return split(minimize(cost, start, jac=True, method="L-BFGS-B").x)
