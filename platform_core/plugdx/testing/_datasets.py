"""Checks of a dataset, read as training would read it."""

import hashlib
import json
from pathlib import Path

import numpy as np
from pandas import DataFrame

from plugdx_runtime.internal import Keys
from plugdx_runtime.internal.cells import category, fold, spell

from .._plugins.lookup import choose
from .._records.records import read_records
from .._tables import Table, read_table
from ..data import Data, load_data
from ._bench import Specimen
from ._invariant import invariant, require

_TELLING = 10  # with fewer records on either side, a column can match a label by chance


def _tables(data: Data) -> dict[str, Table]:
    sources = {"train": data.train, "valid": data.valid, **data.tests}
    return {
        name: read_table(source, data.schema.reading) if isinstance(source, DataFrame) else source
        for name, source in sources.items()
        if source is not None
    }


@invariant(
    "Return Data whose tables hold a column for each question and label of its schema, and for "
    "its id and patient if it names them."
)
def shapes(specimen: Specimen) -> None:
    data = load_data(specimen.configured)
    require(isinstance(data, Data), f"load() gives {type(data).__name__}, not Data")
    schema, tables = data.schema, _tables(data)
    require(schema.questions and schema.labels, "its schema needs questions and labels")
    for column in filter(None, [*schema.input_columns, schema.id]):
        require(tables["train"].find(column), f"the training table has no column '{column}'")
    for name, table in tables.items():
        require(len(read_records(table, schema)), f"the table '{name}' has no records")


@invariant(
    "Give each record an id of its own, taken from the source: not from hash(), a clock or chance. "
    "Return records in one order (sort any set or folder listing); the core does the splitting."
)
def stable_ids(specimen: Specimen) -> None:
    data = load_data(specimen.configured)
    for name, table in _tables(data).items():
        if column := data.schema.id and table.find(data.schema.id):
            ids = [spell(cell) for cell in table.cells(column)]
            require(all(ids) and len({*ids}) == len(ids), f"ids in '{name}' are empty or repeated")
    arguments = specimen.part, str(specimen.folder)
    first = _digest(data)
    require(first == _loaded_digest(*arguments), "a second load gives other ids or records")
    there = specimen.bench.fresh.call(specimen.entry, _loaded_digest, *arguments)
    require(first == there, "a fresh process gets other ids or records")


def _loaded_digest(part: Keys, folder: str) -> str:
    return _digest(load_data(choose("dataset", part, Path(folder))))


def _digest(data: Data) -> str:
    """A hash of the schema, and of every cell with its position."""
    digest = hashlib.sha256(data.schema.model_dump_json().encode())
    for table in _tables(data).values():
        for column in sorted(table.columns):
            digest.update(json.dumps([*map(spell, table.cells(column))]).encode())
    return digest.hexdigest()


@invariant("Leave it out of the schema's questions: a model that reads its labels learns nothing.")
def no_label_among_inputs(specimen: Specimen) -> None:
    data = load_data(specimen.configured)
    schema = data.schema
    label_columns = {*map(fold, schema.label_columns)}
    for question in schema.questions:
        for column in (*question.columns, *question.aliases):
            require(fold(column) not in label_columns, f"the label '{column}' is an input")
    records = read_records(data.train, schema)
    for column, cells in records.columns.items():
        answers = np.array([category(cell) for cell in cells])
        for label, truth in zip(schema.labels, records.targets.T, strict=True):
            present, absent = answers[truth == 1], answers[truth == 0]
            if min(len(present), len(absent)) >= _TELLING and present[0] != absent[0]:
                copied = (present == present[0]).all() and (absent == absent[0]).all()
                require(not copied, f"the input '{column}' is a copy of the label '{label}'")
