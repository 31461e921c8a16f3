"""Scores with 95% percentile intervals, from resampling patients.

A resample is a column of weights, how often each record's patient was drawn. Every score is a
function of weighted sums, so one matrix product serves all the resamples of a label.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from scipy.sparse import csr_array
from scipy.special import expit, logit

from .calibration import logistic
from .coverage import Array, record_errors
from .metrics import scores
from .scored import Scored

_MOST_WEIGHTS = 20_000_000  # held at one time
_MEANS = {
    "auroc": "auroc",
    "average_precision": "average_precision",
    "macro_f1": "f1",
    "sensitivity": "sensitivity",
    "specificity": "specificity",
    "brier": "brier",
}


def scores_with_intervals(
    scored: Scored, patients: Array, resamples: int, unseen: int = 0
) -> dict[str, Any]:
    """``_metrics.scores`` and more, with ``intervals`` beside the summary and beside each label."""
    summaries, labels = defaultdict(list), defaultdict(list)
    errors = record_errors(scored, unseen, "label")
    with np.errstate(invalid="ignore", divide="ignore"):
        for weights in _weights(patients, resamples):
            columns = zip(scored.targets.T, scored.probabilities.T, scored.assigned.T, strict=True)
            each = [label_scores(*column, weights) for column in columns]
            stacked = {name: np.stack([label[name] for label in each]) for name in each[0]}
            for name, values in _summary(stacked, errors, scored.abstain, weights).items():
                summaries[name].append(values)
            for name in stacked.keys() - {"hits", "alarms", "misses"}:
                labels[name].append(stacked[name])
    result = scores(scored.targets, scored.probabilities, scored.assigned, scored.labels)
    result |= _estimates({name: np.hstack(parts) for name, parts in summaries.items()})
    draws = {name: np.hstack(labels[name]) for name in sorted(labels)}
    for place, label in enumerate(result["labels"].values()):
        label["negatives"] = int((scored.targets[:, place] == 0).sum())
        label |= _estimates({name: values[place] for name, values in draws.items()})
    return {"patients": len(np.unique(patients)), **result}


def _weights(patients: Array, resamples: int) -> Iterator[Array]:
    """``[record, draw]``, some draws at a time. The very first is the data as it is."""
    distinct, patient = np.unique(patients, return_inverse=True)
    chance, count = np.random.default_rng(0), len(distinct)
    blocks = -(-(resamples + 1) * len(patients) // _MOST_WEIGHTS)
    for draws in np.array_split(np.arange(resamples + 1), min(blocks, resamples + 1)):
        drawn = (chance.integers(count, size=count) if d else np.arange(count) for d in draws)
        counts = np.array([np.bincount(some, minlength=count) for some in drawn], float)
        yield np.ascontiguousarray(counts.T[patient])


def label_scores(
    targets: Array, probabilities: Array, assigned: Array, weights: Array
) -> dict[str, Array]:
    """One label's scores for each column of ``weights [record, draw]``; NaN where undefined."""
    positive, negative, known = targets == 1, targets == 0, ~np.isnan(targets)
    counts = [positive & assigned, negative & assigned, positive & ~assigned, negative & ~assigned]
    squares = np.where(known, (probabilities - targets) ** 2, 0)
    lines, influences = _calibration_line(targets, probabilities)
    sums = np.array([*counts, squares, *influences], float) @ weights
    hits, alarms, misses, clears, squared, slope, intercept = sums
    defined = np.where(hits + misses > 0, 1, np.nan)
    return {
        **_ranking(positive, negative, probabilities, weights),
        "f1": defined * 2 * hits / (2 * hits + alarms + misses),
        "sensitivity": hits / (hits + misses),
        "specificity": clears / (clears + alarms),
        "brier": squared / (hits + alarms + misses + clears),
        "slope": lines[0] + slope,
        "intercept": lines[1] + intercept,
        "hits": hits,
        "alarms": alarms,
        "misses": misses,
    }


def _ranking(
    positive: Array, negative: Array, probabilities: Array, weights: Array
) -> dict[str, Array]:
    """Negatives matter only by where they fall among the positives: above one, or level with it."""
    levels = np.unique(-probabilities[positive])
    place = sum(np.searchsorted(levels, -probabilities, side) for side in ("left", "right"))
    slots, rows = 2 * len(levels) + 1, np.flatnonzero(positive | negative)
    tally = csr_array(
        (np.ones(len(rows)), ((place + slots * positive)[rows], rows)), (2 * slots, len(positive))
    )
    negatives, positives = np.split(tally @ weights, 2)
    positives, level, reached = positives[1::2], negatives[1::2], negatives.cumsum(axis=0)[1::2]
    total, found = positives.sum(axis=0), positives.cumsum(axis=0)
    outranked = (positives * (reached - level / 2)).sum(axis=0)
    precisions = found / np.maximum(found + reached, 1e-9)
    return {
        "auroc": 1 - outranked / (total * negatives.sum(axis=0)),
        "average_precision": (positives * precisions).sum(axis=0) / total,
    }


def _calibration_line(targets: Array, probabilities: Array) -> tuple[Array, Array]:
    """The slope of truth on log odds and the intercept at slope 1, and each record's pull on them.

    A resample's own values are then one Newton step away, with no need to fit it.
    """
    lines, influences = np.full(2, np.nan), np.zeros((2, len(targets)))
    known = ~np.isnan(targets)
    truth, odds = targets[known], logit(probabilities[known].astype(float).clip(1e-7, 1 - 1e-7))
    if len(np.unique(truth)) < 2 or not np.ptp(odds):
        return lines, influences
    design, ideal = np.stack([odds, np.ones_like(odds)], axis=1), np.array([1.0, 0.0])
    yes, no = odds[truth == 1], odds[truth == 0]
    overlap = yes.min() < no.max() and no.min() < yes.max()  # without it the slope is infinite
    for term, precision in enumerate(np.array([[1e-6, 1e-6], [1e12, 1e-6]])):
        if overlap or term == 1:
            fitted = logistic(design[None], truth[None], ideal, precision)[0]
            p = expit(design @ fitted)
            curvature = (design.T * p * (1 - p)) @ design + np.diag(precision)
            pull = np.linalg.solve(curvature, design.T * (truth - p))[term]
            lines[term], influences[term, known] = fitted[term], pull - pull.mean()
    return lines, influences


def _summary(
    labels: Mapping[str, Array], errors: Array, abstain: Array, weights: Array
) -> dict[str, Array]:
    """Means are over the labels for which a score is defined."""
    hits, alarms, misses = (labels[name].sum(axis=0) for name in ("hits", "alarms", "misses"))
    judged = ~np.isnan(errors)
    accepted = judged & ~abstain

    def share(part: Array, whole: Array) -> Array:
        return ((part * whole) @ weights) / (whole @ weights)

    return {
        **{
            name: np.nansum(labels[each], axis=0) / np.isfinite(labels[each]).sum(axis=0)
            for name, each in _MEANS.items()
        },
        "micro_f1": np.where(hits + misses, 2 * hits / (2 * hits + alarms + misses), np.nan),
        "exact_match": share(errors == 0, judged),
        "coverage": share(accepted, judged),
        "accepted_error": share(errors > 0, accepted),
        "accepted_label_error": share(np.nan_to_num(errors), accepted),
    }


def _estimates(draws: Mapping[str, Array]) -> dict[str, Any]:
    values, intervals = {}, {}
    for name, drawn in draws.items():
        defined = drawn[1:][np.isfinite(drawn[1:])]
        values[name] = float(drawn[0]) if np.isfinite(drawn[0]) else None
        if values[name] is not None and len(defined):
            intervals[name] = np.percentile(defined, [2.5, 97.5]).tolist()
    return {**values, "intervals": intervals}
