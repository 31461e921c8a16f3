"""How often a model is wrong among the records that it accepts."""

from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from .._model.scoring import Scored

Array = NDArray[Any]
#: A record is wrong if any of its labels is, or by the share of its labels that are.
Error = Literal["record", "label"]


def record_errors(scored: Scored, unseen: int = 0, error: Error = "record") -> Array:
    """Each record's error from 0 to 1, over its known labels; NaN if it has none.

    The last ``unseen`` labels, which the model lacks, count only for the records that have them,
    so that one record's error never depends on the others.
    """
    judged, own = ~np.isnan(scored.targets), len(scored.labels) - unseen
    judged[:, own:] = scored.targets[:, own:] == 1
    wrong = (judged & (scored.assigned != (scored.targets == 1))).sum(axis=1)
    known = judged.sum(axis=1)
    return np.where(known, wrong > 0 if error == "record" else wrong / np.maximum(known, 1), np.nan)


def risk_coverage(risks: Array, errors: Array) -> Array:
    """The error among the 1, 2, 3... least risky records. Its mean is the area under the curve.

    Records of equal risk share their mean error, as if they came in random order.
    """
    known = ~np.isnan(errors)
    _, tie, sizes = np.unique(risks[known], return_inverse=True, return_counts=True)
    in_order = np.repeat(np.bincount(tie, errors[known]) / sizes, sizes)
    return np.cumsum(in_order) / np.arange(1, len(in_order) + 1)
