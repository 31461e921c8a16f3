"""Runs an exported model over labelled records."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

import plugdx_runtime

from .._records.records import Records
from .._statistics.metrics import scores


@dataclass(frozen=True)
class Scored:
    """Predictions beside their truth, as ``[record, label]``.

    Labels that the model never saw come last, with probability 0: they count as missed.
    """

    labels: list[str]
    targets: NDArray[np.float32]
    probabilities: NDArray[np.float32]
    assigned: NDArray[np.bool_]
    #: ``[record]``.
    risk: NDArray[np.float32]
    abstain: NDArray[np.bool_]
    usable: NDArray[np.bool_]


def predict_records(model: plugdx_runtime.Model, records: Records) -> Scored:
    coded = model._code(records.columns, len(records))
    columns = model._predictions(coded)
    probabilities = np.stack([columns[f"p_{label}"] for label in model.labels], axis=1)
    unseen = ((0, 0), (0, len(records.unseen)))
    unlabelled = np.isnan(records.targets).all(axis=1)
    extra = [np.where(unlabelled, np.nan, has) for has in records.unseen.values()]
    return Scored(
        [*model.labels, *records.unseen],
        np.column_stack([records.targets, *extra]).astype(np.float32),
        np.pad(probabilities, unseen),
        np.pad(probabilities >= model._thresholds, unseen),
        columns["risk"],
        columns["abstain"],
        coded.usable,
    )


def score_records(model: plugdx_runtime.Model, records: Records) -> dict[str, Any]:
    scored = predict_records(model, records)
    return scores(scored.targets, scored.probabilities, scored.assigned, scored.labels)
