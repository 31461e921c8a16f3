"""Scores of predictions. Unknown labels are NaN in ``targets`` and are left out everywhere."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from plugdx_runtime.internal import Scores

_Array = NDArray[Any]


def scores(
    targets: _Array, probabilities: _Array, assigned: _Array, labels: Sequence[str]
) -> Scores:
    """Summary scores and ``labels``, each label's own. A score that is undefined is None.

    A label with no positives has no AUROC, recall or F1 and stays out of the macro means, but
    assigning it still counts against the micro scores and exact match.
    """
    positive, negative = targets == 1, targets == 0
    hits, alarms = (assigned & positive).sum(axis=0), (assigned & negative).sum(axis=0)
    support = positive.sum(axis=0)
    each = {
        "auroc": np.array([auroc(y, p) for y, p in zip(targets.T, probabilities.T, strict=True)]),
        **_precision_recall_f1(hits, alarms, support),
    }
    micro = _precision_recall_f1(hits.sum(), alarms.sum(), support.sum())
    wrong = ((assigned & negative) | (~assigned & positive)).any(axis=1)
    summary = {
        "auroc": _mean(each["auroc"]),
        "exact_match": _mean(~wrong, (positive | negative).any(axis=1)),
        **{f"micro_{name}": value for name, value in micro.items()},
        **{f"macro_{name}": _mean(each[name]) for name in micro},
        **{f"weighted_{name}": _mean(each[name], support) for name in micro},
    }
    by_label = {
        label: {"positives": int(support[i]), **{k: _plain(v[i]) for k, v in each.items()}}
        for i, label in enumerate(labels)
    }
    return {
        "records": len(targets),
        **{name: _plain(value) for name, value in summary.items()},
        "labels": by_label,
    }


def auroc(targets: _Array, probabilities: _Array) -> float:
    """The chance that a positive outranks a negative, ties counting half; NaN without both."""
    positives, negatives = probabilities[targets == 1], np.sort(probabilities[targets == 0])
    if not (len(positives) and len(negatives)):
        return np.nan
    below = np.searchsorted(negatives, positives, "left")
    not_above = np.searchsorted(negatives, positives, "right")
    return float((below + not_above).mean() / (2 * len(negatives)))


def _precision_recall_f1(hits: _Array, alarms: _Array, support: _Array) -> dict[str, _Array]:
    defined = np.where(support > 0, 1.0, np.nan)
    return {
        "precision": defined * hits / np.maximum(hits + alarms, 1),
        "recall": defined * hits / np.maximum(support, 1),
        "f1": defined * 2 * hits / np.maximum(hits + alarms + support, 1),
    }


def _mean(values: _Array, weights: _Array | int = 1) -> float:
    weights = np.where(np.isnan(values.astype(float)), 0, weights)
    return (
        float((np.nan_to_num(values) * weights).sum() / weights.sum()) if weights.any() else np.nan
    )


def _plain(value: Any) -> float | None:
    return None if np.isnan(value) else float(value)
