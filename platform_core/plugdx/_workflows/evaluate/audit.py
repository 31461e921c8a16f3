"""What predicts a label that should not: which questions were skipped, or one answer alone."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.linear_model import LogisticRegression

from plugdx_runtime.internal import Coded, Rows

from ..._fitting.questions import answered_by
from ..._records.records import Records
from ..._records.schema import Schema
from ..._records.splits import folds
from ..._statistics.coverage import Array
from ..._statistics.metrics import auroc

ALMOST_PERFECT = 0.95
FEWEST_CASES = 10  # of either kind: with fewer, a high AUROC comes by chance
_FOLDS = 5
_BINS = 32


def audit(schema: Schema, records: Records, coded: Coded | None) -> dict[str, Any]:
    """For each label, cross-validated AUROCs of the pattern of gaps and of the best one question.

    ``coded`` holds the numeric and categorical answers, if the model has any.
    """
    judged = [
        (label, targets)
        for label, targets in zip(schema.labels, records.targets.T, strict=True)
        if min((targets == 1).sum(), (targets == 0).sum()) >= FEWEST_CASES
    ]
    if not judged or len(np.unique(records.patients)) < _FOLDS:
        return {"missingness_auroc": None, "labels": {}}
    held = folds(records, _FOLDS, seed=0)
    pattern, questions = _answered(schema, records), _binned(schema, coded) if coded else {}
    labels: dict[str, dict[str, Any]] = {}
    for label, targets in judged:
        alone = {name: _by_bin(bins, targets, held) for name, bins in questions.items()}
        best = max(alone, key=lambda name: alone[name] or 0, default=None)
        labels[label] = {
            "missingness_auroc": _by_pattern(pattern, targets, held) if pattern.size else None,
            "question": best,
            "question_auroc": best and alone[best],
        }
    found = [a for label in labels.values() if (a := label["missingness_auroc"]) is not None]
    return {"missingness_auroc": float(np.mean(found)) if found else None, "labels": labels}


def _answered(schema: Schema, records: Records) -> Array:
    """``[record, column]``, for the columns that only some records fill. A note has one a field."""
    fields = (q.model_copy(update={"columns": (c,)}) for q in schema.questions for c in q.columns)
    answered = np.stack([answered_by(field, records) for field in fields], axis=1)
    return answered[:, answered.any(axis=0) & ~answered.all(axis=0)].astype(np.float32)


def _binned(schema: Schema, coded: Coded) -> dict[str, Array]:
    """Each question's answers as small integers, with 0 for no answer."""
    questions = [question for question in schema.questions if question.kind != "text"]
    bins = {}
    for question, values in zip(questions, coded.answers.T, strict=True):
        given = values[~np.isnan(values)]
        edges = np.unique(given)
        if question.kind == "numeric" and len(edges) > _BINS:
            edges = np.quantile(given, np.arange(1, _BINS) / _BINS)
        bins[question.name] = np.where(np.isnan(values), 0, 1 + np.searchsorted(edges, values))
    return bins


def _training_rows(targets: Array, held_out: Rows) -> Array:
    rows = ~np.isnan(targets)
    rows[held_out] = False
    return rows


def _by_pattern(pattern: Array, targets: Array, held: Sequence[Rows]) -> float | None:
    results = []
    for rows in held:
        train = _training_rows(targets, rows)
        if len(np.unique(targets[train])) == 2:
            fitted = LogisticRegression(solver="newton-cholesky").fit(
                pattern[train], targets[train]
            )
            results.append(auroc(targets[rows], fitted.decision_function(pattern[rows])))
    return _mean(results)


def _by_bin(bins: Array, targets: Array, held: Sequence[Rows]) -> float | None:
    """Each record is scored by the share of positives among others who gave its answer."""
    results, size = [], bins.max() + 1
    for rows in held:
        if (train := _training_rows(targets, rows)).any():
            positives = np.bincount(bins[train], targets[train], size) + targets[train].mean()
            rates = positives / (np.bincount(bins[train], minlength=size) + 1)
            results.append(auroc(targets[rows], rates[bins[rows]]))
    return _mean(results)


def _mean(aurocs: Sequence[float]) -> float | None:
    return None if np.isnan(aurocs).all() else float(np.nanmean(aurocs))
