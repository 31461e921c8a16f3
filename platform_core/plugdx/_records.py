"""Reads a table by a schema: inputs, labels and patients."""

import hashlib
import json
import warnings
from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pandas import DataFrame

from plugdx_runtime import DataWarning, UserError, _cells
from plugdx_runtime._answers import Column, category_key, distinct_cells

from ._schema import Question, Schema
from ._tables import Table, matching, read_table
from ._tables._table import listed as listed

_Unseen = dict[str, NDArray[np.bool_]]


@dataclass(frozen=True)
class Records:
    """Labelled records, not yet coded."""

    source: str
    #: By the model's column names. Absent columns are left out.
    columns: Mapping[str, Column]
    #: ``[record, label]``: 1, 0, or NaN where unknown.
    targets: NDArray[np.float32]
    #: Each record's patient. Where none is given, the record is a patient of its own.
    patients: Column
    #: Labels in the file that the schema lacks -> which records have them.
    unseen: Mapping[str, NDArray[np.bool_]]

    def __len__(self) -> int:
        return len(self.targets)

    def take(self, rows: NDArray[Any]) -> "Records":
        return Records(
            self.source,
            {name: column[rows] for name, column in self.columns.items()},
            self.targets[rows],
            self.patients[rows],
            {label: has[rows] for label, has in self.unseen.items()},
        )

    @cached_property
    def digest(self) -> str:
        """A hash of inputs and labels, whatever the file's format and the order of its rows."""
        digest, ranks = hashlib.sha256(), [*np.nan_to_num(self.targets, nan=-1).astype(np.intp).T]
        for name in sorted(self.columns):
            cells, index = distinct_cells(self.columns[name])
            keys = [_cells.category(cell) for cell in cells]
            distinct = sorted(set(keys) | {""})
            rank = {key: place for place, key in enumerate(distinct)}
            digest.update(json.dumps([name, distinct]).encode())
            ranks.append(np.array([rank[key] for key in keys], np.intp)[index])
        digest.update(np.stack(ranks)[:, np.lexsort(ranks)].astype("<i4").tobytes())
        return digest.hexdigest()


def read_records(source: Table | DataFrame, schema: Schema) -> Records:
    """Every row of a labelled table."""
    table = source if isinstance(source, Table) else read_table(source, schema.reading)
    columns = read_inputs(table, schema)
    warn_absent(table, schema, columns)
    targets, unseen = _read_labels(table, schema)
    return Records(table.source, columns, targets, _read_patients(table, schema), unseen)


def read_inputs(table: Table, schema: Schema) -> dict[str, Column]:
    """The questions' columns, ready for the runtime's coder."""
    columns = {}
    for question in schema.questions:
        for name in question.columns:
            found = next(filter(None, map(table.find, (name, *question.aliases))), None)
            if found is not None and question.kind == "numeric":
                columns[name] = table.numbers(found, question.missing)
            elif found is not None:
                columns[name] = _categories(table, found, question)
    if not columns:
        raise UserError(
            f"{table.source} shares no question with the model, "
            f"which reads {listed(schema.input_columns)}"
        )
    return columns


def warn_absent(table: Table, schema: Schema, columns: Mapping[str, Column]) -> None:
    if absent := [name for name in schema.input_columns if name not in columns]:
        names = listed(absent, most=len(absent))
        message = f"{table.source} has no column {names}; counted as unanswered"
        warnings.warn(message, DataWarning, stacklevel=2)


def _categories(table: Table, column: str, question: Question) -> Column:
    """A value label gives way to its code where the model knows only the code."""
    cells = table.cells(column)
    if column not in table.value_labels:
        return cells
    key = category_key(question.yes_no)
    known = set(map(key, (*question.categories, *question.synonyms, *question.synonyms.values())))
    for code, label in table.value_labels[column].items():
        if code in map(_cells.category, question.missing):
            cells[cells == label] = None
        elif key(label) not in known and key(code) in known:
            cells[cells == label] = code
    return cells


def _read_labels(table: Table, schema: Schema) -> tuple[NDArray[np.float32], _Unseen]:
    if schema.label_column is not None:
        return _read_joined(table, schema, *table.select([schema.label_column], "labels"))
    found = {label: table.find(label) for label in schema.labels}
    absent = [label for label, column in found.items() if column is None]
    if len(absent) == len(found):
        raise UserError(f"{table.source} has no column for any target: {listed(absent)}")
    if absent:
        message = f"{table.source} has no column {listed(absent)}; those labels count as unknown"
        warnings.warn(message, DataWarning, stacklevel=2)
    targets = np.full((len(table), len(found)), np.nan, np.float32)
    for place, (label, column) in enumerate(found.items()):
        if column is not None:
            targets[:, place] = table.booleans(column, schema.reading.missing_codes(label))
    return targets, _unseen_columns(table, schema)


def _unseen_columns(table: Table, schema: Schema) -> _Unseen:
    """Yes/no columns that fit the targets' patterns, and that training did not have."""
    known = {table.find(name) for name in (*schema.labels, *schema.input_columns, *schema.ignored)}
    unseen = {}
    for pattern in schema.label_patterns:
        for column in matching(pattern, [name for name in table.columns if name not in known]):
            with suppress(UserError):
                unseen[column] = table.booleans(column, schema.reading.missing_codes(column)) == 1
    return unseen


def _read_joined(table: Table, schema: Schema, column: str) -> tuple[NDArray[np.float32], _Unseen]:
    places = {_cells.fold(label): place for place, label in enumerate(schema.labels)}
    missing = set(map(_cells.fold, schema.reading.missing_codes(column)))
    targets = np.zeros((len(table), len(places)), np.float32)
    spellings: dict[str, str] = {}
    unseen: _Unseen = defaultdict(lambda: np.zeros(len(table), bool))
    lists, index = table.lists(column, schema.separator)
    for row, codes in enumerate(lists[place] for place in index):
        for code in codes:
            key = _cells.fold(code)
            if key in places:
                targets[row, places[key]] = 1
            elif key not in missing:
                unseen[spellings.setdefault(key, code)][row] = True
            elif len(codes) == 1:
                targets[row] = np.nan
    targets[table.blank] = np.nan  # an empty row is no evidence that every code is absent
    return targets, dict(unseen)


def _read_patients(table: Table, schema: Schema) -> Column:
    if schema.patient is None:
        return np.arange(len(table))
    texts, index = table.distinct(table.select([schema.patient], "patient")[0])
    keys = np.array([_cells.category(text) for text in texts], object)[index]
    for row in np.flatnonzero(keys == ""):
        keys[row] = f"{table.source}, {row}"
    return keys
