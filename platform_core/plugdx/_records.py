"""Reads a table by a schema: inputs, labels and patients."""

import hashlib
import json
import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pandas import DataFrame

from plugdx_runtime import DataWarning, UserError, _cells
from plugdx_runtime._answers import Column, distinct_cells

from ._schema import Schema
from ._tables import Table, read_table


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
                columns[name] = table.cells(found)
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


def listed(names: list[str], most: int = 8) -> str:
    """Names for a message."""
    more = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(f"'{name}'" for name in names[:most]) + more


def _column(table: Table, name: str, role: str) -> str:
    if (found := table.find(name)) is None:
        raise UserError(f"{table.source} has no {role} column '{name}'")
    return found


def _read_labels(
    table: Table, schema: Schema
) -> tuple[NDArray[np.float32], dict[str, NDArray[np.bool_]]]:
    targets = np.zeros((len(table), len(schema.labels)), np.float32)
    if schema.label_column is None:
        for place, label in enumerate(schema.labels):
            missing = schema.reading.missing_codes(label)
            targets[:, place] = table.booleans(_column(table, label, "target"), missing)
        return targets, {}
    places = {_cells.fold(label): place for place, label in enumerate(schema.labels)}
    unseen: dict[str, NDArray[np.bool_]] = {}
    for row, cell in enumerate(table.cells(_column(table, schema.label_column, "label"))):
        for code in filter(None, map(str.strip, _cells.spell(cell).split(schema.separator))):
            if _cells.fold(code) in places:
                targets[row, places[_cells.fold(code)]] = 1
            else:
                unseen.setdefault(code, np.zeros(len(table), bool))[row] = True
    targets[table.blank] = np.nan  # an empty row is no evidence that every code is absent
    return targets, unseen


def _read_patients(table: Table, schema: Schema) -> Column:
    if schema.patient is None:
        return np.arange(len(table))
    cells = table.cells(_column(table, schema.patient, "patient"))
    keys = [_cells.category(cell) or f"{table.source}, {row}" for row, cell in enumerate(cells)]
    return np.array(keys, object)
