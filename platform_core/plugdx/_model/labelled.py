"""What ``certify`` and ``evaluate`` both start from: a model and a file of labelled records."""

import os
import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np

from plugdx_runtime import DataWarning, UserError

from .._records.records import Records, read_records, repeats_id
from .._tables import Table
from .model import Model, Source, load

ModelSource = Model | str | os.PathLike[str]


def read_labelled(
    model: ModelSource, data: Source, patient: str | None, reading: Mapping[str, Any]
) -> tuple[Model, Table, Records]:
    """``patient`` names the column of patients, in place of the one in the model's config."""
    model = model if isinstance(model, Model) else load(model)
    table = model._read(data, reading)
    schema = model._schema.model_copy(update={"patient": patient or model._schema.patient})
    if repeats_id(table, schema):
        message = f"{table.source}: the id {schema.id!r} repeats, so each id counts as one patient"
        warnings.warn(message, DataWarning, stacklevel=3)
        schema = schema.model_copy(update={"patient": schema.id})
    records = read_records(table, schema)
    if np.isnan(records.targets).all():
        raise UserError(f"{table.source} has no record with a known label")
    return model, table, records


def learned_from(model: Model, records: Records) -> str | None:
    """The name of the split, such as ``train``, if the model learned from these very records."""
    splits = model.manifest["data"].items()
    return next((name for name, split in splits if split["digest"] == records.digest), None)
