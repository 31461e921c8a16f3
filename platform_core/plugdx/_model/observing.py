"""Measures a stored model's inputs and predictions, for new records or for a new reference."""

from collections.abc import Iterator

import numpy as np

from plugdx_runtime import UserError
from plugdx_runtime.internal import reading_once
from plugdx_runtime.internal.manifest import Measure, Reference

from .._records.records import Records
from .._statistics.shift import FEWEST
from .drift.measures import Observed, of_answers, of_inputs, of_labels, of_outcome
from .drift.reference import completed, label_measures, measures_of, reference_of
from .overlap import overlap
from .predicted import Predicted
from .predictor import StoredModel

_FEWEST_RECORDS = 5 * FEWEST
_CELLS, _FEWEST_ROWS = 2**21, 128


def observe(predicted: Predicted, reference: Reference | None = None) -> Observed:
    """Each record's value of the measures of its inputs and its prediction.

    Args:
        predicted: The records, as the model has read them.
        reference: The figures that they will be compared with. Without them, only the answers and
            the gaps are measured.

    >>> predicted = plugdx.models.open_model("fever").run({"temp": np.array([39, np.nan])}, 2)
    >>> plugdx.drift.observe(predicted)["gaps", "temp"].tolist()
    [0.0, 1.0]
    """
    engine, coded = predicted._engine, predicted._coded
    if reference is None:
        return of_answers(engine.coder, coded)
    named = {measure["name"] for measure in reference["measures"]}
    given = _main_columns(predicted) or of_labels(engine.labels, predicted.reached, named)
    usable = {key: np.where(coded.usable, x, np.float32(np.nan)) for key, x in given.items()}
    with predicted._reading_once():
        return of_inputs(engine.coder, predicted._cells, coded) | usable


@reading_once()
def reference_for(model: StoredModel, records: Records | None = None) -> Reference:
    """The figures that a model's new records are compared with.

    Args:
        model: Its manifest holds the figures of its training records.
        records: Others to work the figures out from. If the model has learned from them, their
            predictions are no guide to those of new records, and are left out.

    >>> plugdx.drift.reference_for(plugdx.models.open_model("fever"))["measures"][0]["kind"]
    'answers'
    """
    if records is None:
        if not (stored := model.manifest["reference"]):
            raise UserError(
                f"{model.name} holds no reference figures. Give --reference "
                "FILE: its training records, or others from a time when it worked well"
            )
        return completed(stored)
    if len(records) < _FEWEST_RECORDS:
        raise UserError(
            f"{records.source} has {len(records)} records, and a reference needs at least "
            f"{_FEWEST_RECORDS}"
        )
    coder, coded = model._engine.coder, model._engine.code(records.columns, len(records))
    inputs = coder, records.columns, coded, records.patients
    if _learned_from(model, records):
        return completed(reference_of(*inputs, []))
    given = _prediction_measures(model, records.take(np.flatnonzero(coded.usable)))
    return completed(reference_of(*inputs, given, coder.texts))


def row_batches(model: StoredModel, size: int) -> Iterator[np.ndarray]:
    """The rows of a table, a few at a time if the model has a long list of labels.

    Args:
        model: The model that will predict for them.
        size: The number of rows.

    >>> [len(rows) for rows in plugdx.drift.row_batches(plugdx.models.open_model("fever"), 500)]
    [500]
    """
    step = max(_CELLS // len(model.labels), _FEWEST_ROWS)
    return (np.arange(at, min(at + step, size)) for at in range(0, size, step))


def _prediction_measures(model: StoredModel, records: Records) -> list[Measure]:
    if not len(records):
        return []
    if not model.runtime.labels:
        return measures_of(_main_columns(model.run(records.columns, len(records))))
    parts = map(records.take, row_batches(model, len(records)))
    assigned = [model.run(part.columns, len(part)).reached for part in parts]
    return label_measures(model.labels, np.concatenate(assigned))


def _main_columns(predicted: Predicted) -> Observed:
    """The columns that the outcome marks as its main ones."""
    engine = predicted._engine
    columns = engine.description["outcome"]["columns"]
    each = zip(columns, engine.shown(predicted.probabilities).T, strict=False)
    return of_outcome({column["name"]: values for column, values in each if column["main"]}, {})


def _learned_from(model: StoredModel, records: Records) -> bool:
    """Whether these are the training records. Without a sketch, an equal count says so."""
    train = model.manifest["data"].get("train")
    if train is None:
        return False
    as_many = not train["sketch"] and train["records"] == len(records)
    return as_many or overlap({"train": train}, records, model.schema) is not None
