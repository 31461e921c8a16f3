"""Labelled records: a dataset's splits to learn from, or a file to judge a model on."""

import warnings
from collections.abc import Mapping
from pathlib import Path

import numpy as np
from pandas import DataFrame
from pydantic import BaseModel

from plugdx_runtime import DataWarning, UserError
from plugdx_runtime.internal import Keys
from plugdx_runtime.internal.manifest import Manifest, fingerprint

from .._records.assigned import assign_codes, gather_codes
from .._records.inputs import input_of
from .._records.patients import find_patients
from .._records.piles import refuse_piles
from .._records.records import Records, read_records
from .._records.reviewed import Reviewed, fair_sample
from .._records.schema import Schema, questions_matching
from .._tables import ReadOptions, Table, read_table
from ..data import Data
from .predictor import Source, StoredModel


def read_labelled(
    model: StoredModel,
    data: Source,
    reading: Keys,
    patient: str | None = None,
    assigned: Source | None = None,
) -> tuple[Table, Records]:
    """A file to judge a model on, with a row for each record, and those records.

    Of a review's file, it has only the records that were drawn at random.

    Args:
        model: The model to be judged.
        data: A DataFrame, or the path of a file.
        reading: How to read it, as for ``StoredModel.read``.
        patient: The column that names patients, if it is not the model's own.
        assigned: A table with the id and one of its codes in each row, if ``data`` has no labels.

    >>> from plugdx.models import open_model, read_labelled
    >>> read_labelled(open_model("fever"), "visits.csv", {})[1].targets.shape
    (200, 2)
    """
    model.require_outcome()
    table = model.read(data, reading)
    schema = model.schema
    if patient:
        table.select([patient], "patient")
        schema = schema.model_copy(update={"patient": patient, "patient_inferred": False})
    if assigned is not None:
        model.require_labels("--assigned")
        id_, column = schema.id or "id", schema.label_column or "labels"
        given = assigned if isinstance(assigned, DataFrame) else Path(assigned)
        codes = read_table(given, ReadOptions(encoding=reading.get("encoding")), [id_, column])
        table = assign_codes(table, [codes], column, id_)
        schema = schema.model_copy(update={"id": id_, "label_column": column})
    table = _without_learned(fair_sample(table), model.manifest)
    table = gather_codes(table, schema)
    if found := _unnamed_patients(table, schema):
        message = f"{table.source}: {found!r} repeats, so each of its values counts as one patient"
        warnings.warn(message, DataWarning, stacklevel=3)
        schema = schema.model_copy(update={"patient": found})
    records = read_records(table, schema)
    if not records.known.any():
        raise UserError(f"{table.source} has no record with a known label")
    return table, records


def _unnamed_patients(table: Table, schema: Schema) -> str | None:
    """A column that repeats and seems to name patients, where the model's own is not there."""
    if schema.patient and (table.find(schema.patient) or not schema.patient_inferred):
        return None
    read = set(map(table.find, (*schema.input_columns, *schema.label_columns)))
    found = find_patients(table, (column for column in table.columns if column not in read))
    id_ = table.find(schema.id) if schema.id else None
    return found or (id_ if id_ and table.repeats(id_) else None)


def _without_learned(table: Table, manifest: Manifest) -> Table:
    """A review's few random records would slip past the general check for training data."""
    data = manifest["config"]["data"]
    files = [name for key in ("train", "valid") for name in np.ravel(data.get(key) or [])]
    if not (column := table.find(Reviewed.MODEL)) or table.source not in files:
        return table
    since = table.texts(column) == fingerprint(manifest)
    learned = f"the model was trained on a file named {table.source}"
    if not since.any():
        raise UserError(f"{learned}. Judge it on a review of its own codes, in new notes")
    if not since.all():
        message = f"{learned}, so the {(~since).sum()} records of earlier models are left out"
        warnings.warn(message, DataWarning, stacklevel=4)
    return table.take(since)


def _warn_of_answers(data: Data, train: Records) -> None:
    """Gives the remarks of each question's input plugin on the training file."""
    table = data.train if isinstance(data.train, Table) else read_table(data.train)
    for question in (q for q in data.schema.questions if q.name in train.columns):
        cells = train.columns[question.name]
        for remark in input_of(question).remarks(table, question.name, cells):
            warnings.warn(remark, DataWarning, stacklevel=4)


def read_splits(data: Data, questions: Mapping[str, BaseModel] = {}) -> dict[str, Records]:
    """``train``, ``valid`` if there is one, and each test under its own name.

    ``questions`` is the config's key of that name, whose limits say that a code is a real answer,
    and whose units the answers are converted to.
    """
    if data.tests.keys() & {"train", "valid", "held_out"}:
        raise UserError("a test file cannot be named train, valid or held_out")
    tests = {k: fair_sample(x) if isinstance(x, Table) else x for k, x in data.tests.items()}
    tables = {"train": data.train, "valid": data.valid, **tests}
    schema = with_units(data.schema, questions)
    splits = {k: read_records(table, schema) for k, table in tables.items() if table is not None}
    train = splits["train"]
    stated = {pattern: keys.model_fields_set for pattern, keys in questions.items()}
    refuse_piles(train, data.schema, stated)
    _warn_of_answers(data, train)
    others = {name: _apart(other, train) for name, other in splits.items() if name != "train"}
    return {"train": train} | {name: other for name, other in others.items() if len(other)}


def with_units(schema: Schema, questions: Mapping[str, BaseModel]) -> Schema:
    """With the units that the config's ``questions`` states."""
    stated = {
        name: given.model_dump(include={"unit"}, exclude_unset=True)
        for pattern, given in questions.items()
        if "unit" in given.model_fields_set
        for name in questions_matching(pattern, schema.questions)
    }
    converting = (q.model_copy(update=stated.get(q.name)) for q in schema.questions)
    return schema.model_copy(update={"questions": tuple(converting)})


def _apart(other: Records, train: Records) -> Records:
    """Remove the patients who are also in the training file, as they would inflate the scores."""
    if object not in (other.patients.dtype, train.patients.dtype):
        return other
    trained = set(train.patients)
    shared = np.array([patient in trained for patient in other.patients], bool)
    if shared.any():
        message = (
            f"{len(set(other.patients[shared]))} patients are in both {train.source} and "
            f"{other.source}, so {shared.sum():,} of its {len(other):,} records are left out. "
            "To keep them, write `patient: null` under `data`"
        )
        warnings.warn(message, DataWarning, stacklevel=4)
    return other.take(np.flatnonzero(~shared))
