"""Labelled records: a dataset's splits to learn from, or a file to judge a model on."""

import warnings
from pathlib import Path

import numpy as np
from pandas import DataFrame

from plugdx_runtime import DataWarning, UserError
from plugdx_runtime.internal import Keys

from .._records.assigned import assign_codes, gather_codes
from .._records.ranges import warn_of_strays
from .._records.records import Records, read_records, repeats_id
from .._records.reviewed import audit_rows
from .._tables import ReadOptions, Table, read_table
from ..data import Data
from .model import ModelSource, open_model
from .predictor import Source, StoredModel


def read_labelled(
    source: ModelSource,
    data: Source,
    patient: str | None,
    reading: Keys,
    assigned: Source | None = None,
    fair: bool = False,
) -> tuple[StoredModel, Table, Records]:
    """``patient`` names the column of patients, in place of the one in the model's config.

    Of a review's file, a ``fair`` sample has only the records that were drawn at random.
    """
    model = open_model(source)
    table = model.read(data, reading)
    schema = model.schema.model_copy(update={"patient": patient or model.schema.patient})
    if assigned is not None:
        id_, column = schema.id or "id", schema.label_column or "labels"
        given = assigned if isinstance(assigned, DataFrame) else Path(assigned)
        codes = read_table(given, ReadOptions(encoding=reading.get("encoding")), [id_, column])
        table = assign_codes(table, [codes], column, id_)
        schema = schema.model_copy(update={"id": id_, "label_column": column})
    if not (drawn := audit_rows(table)).all():
        picked = (
            f"{table.source}: {(~drawn).sum()} of its {len(table)} records were reviewed because "
            "a model was unsure of them, and hold automatic codes that no one checked"
        )
        if fair and not drawn.any():
            raise UserError(f"{picked}. This takes a random sample, as `review --audit` draws")
        result = "They are left out" if fair else "Only those with plugdx_audit 1 give fair scores"
        warnings.warn(f"{picked}. {result}", DataWarning, stacklevel=3)
        table = table.take(drawn) if fair else table
    table = gather_codes(table, schema)
    if repeats_id(table, schema):
        message = f"{table.source}: the id {schema.id!r} repeats, so each id counts as one patient"
        warnings.warn(message, DataWarning, stacklevel=3)
        schema = schema.model_copy(update={"patient": schema.id})
    records = read_records(table, schema)
    if np.isnan(records.targets).all():
        raise UserError(f"{table.source} has no record with a known label")
    return model, table, records


def read_splits(data: Data) -> dict[str, Records]:
    """``train``, ``valid`` if there is one, and each test under its own name."""
    if data.tests.keys() & {"train", "valid", "held_out"}:
        raise UserError("a test file cannot be named train, valid or held_out")
    tables = {"train": data.train, "valid": data.valid, **data.tests}
    splits = {
        k: read_records(table, data.schema) for k, table in tables.items() if table is not None
    }
    train = splits["train"]
    warn_of_strays(data.train, data.schema, train)
    if isinstance(data.train, Table) and repeats_id(data.train, data.schema):
        message = (
            f"{train.source}: the id {data.schema.id!r} repeats. If it names patients, give it as "
            "`patient` too, or one patient on both sides of a split will flatter the scores"
        )
        warnings.warn(message, DataWarning, stacklevel=3)
    for other in list(splits.values())[1:]:
        if data.schema.patient and (shared := set(train.patients) & set(other.patients)):
            message = f"{len(shared)} patients are in both {train.source} and {other.source}"
            warnings.warn(f"{message}, so its scores flatter", DataWarning, stacklevel=3)
    return splits
