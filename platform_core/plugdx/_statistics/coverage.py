"""How often a model is wrong among the records that it accepts."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .outcome import Error as Error
from .scored import Scored

Array = NDArray[Any]


def record_errors(scored: Scored, unseen: int = 0, error: Error = "record") -> Array:
    """Each record's error from 0 to 1, as its outcome counts it."""
    return scored.outcome.errors(scored.targets, scored.assigned, unseen, error)


def risk_coverage(risks: Array, errors: Array) -> Array:
    """The error among the 1, 2, 3... least risky records. Its mean is the area under the curve.

    Records of equal risk share their mean error, as if they came in random order.
    """
    known = ~np.isnan(errors)
    _, tie, sizes = np.unique(risks[known], return_inverse=True, return_counts=True)
    in_order = np.repeat(np.bincount(tie, errors[known]) / sizes, sizes)
    return np.cumsum(in_order) / np.arange(1, len(in_order) + 1)
