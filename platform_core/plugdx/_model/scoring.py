"""Runs a model over labelled records."""

import numpy as np

from plugdx_runtime.internal import Engine

from .._records.records import Records
from .._records.schema import schema_of
from .._statistics.outcome import outcome_of
from .._statistics.scored import Scored


def predict_records(engine: Engine, records: Records) -> Scored:
    records, places = records.with_labels(engine.labels)
    coded = engine.code(records.columns, len(records))
    columns = engine.predictions(coded)
    probabilities = np.stack([columns[f"p_{label}"] for label in engine.labels], axis=1)
    unseen = ((0, 0), (0, len(records.unseen)))
    unlabelled = np.isnan(records.targets).all(axis=1)
    extra = [np.where(unlabelled, np.nan, has) for has in records.unseen.values()]
    return Scored(
        [*engine.labels, *records.unseen],
        np.column_stack([records.targets[:, places], *extra]).astype(np.float32),
        np.pad(probabilities, unseen),
        np.pad(engine.given(coded, probabilities), unseen),
        columns["risk"],
        columns["abstain"],
        coded.usable,
        outcome_of(schema_of(engine.description)),
    )
