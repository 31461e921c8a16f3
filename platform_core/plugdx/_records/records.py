"""Reads a table by a schema: inputs, labels and patients."""

import hashlib
import json
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pandas import DataFrame

from plugdx_runtime import DataWarning, UserError
from plugdx_runtime.internal import GAPS_COLUMN, Column, saved_records
from plugdx_runtime.internal.cells import category, distinct_cells
from plugdx_runtime.internal.forms import ENTERED

from .._tables import REFERENCE, Table, read_table
from .._tables._table import listed as listed
from .codes import Spellings
from .inputs import read_attached, read_column
from .outcomes import outcome_of
from .reviewed import read_rejected, refuse_unchecked
from .schema import Question, Schema
from .spans import read_spans


@dataclass(frozen=True)
class Records:
    """Records as a schema reads them, before they are coded for a graph.

    >>> schema = plugdx.models.open_model("fever").schema
    >>> records = plugdx.records.read_records(pd.read_csv("visits.csv"), schema)
    >>> len(records.take(np.arange(5))), records.targets.shape
    (5, (200, 2))
    >>> records.with_labels([*schema.labels, "dx_measles"])[1].tolist()
    [0, 1, 2]
    """

    source: str
    columns: Mapping[str, Column]
    """The inputs, by the model's column names. Absent columns are left out."""
    targets: NDArray[np.float32]
    """``[record, label]``: 1, 0, or NaN where unknown."""
    patients: Column
    """Each record's patient. Where none is given, the record is a patient of its own."""
    unseen: Mapping[str, NDArray[np.bool_]]
    """For each label in the file that the schema lacks, which records have it."""
    spans: Column | None = None
    """Each record's tuple of the spans that its coder marked, if the file has any."""
    rejected: NDArray[np.bool_] | None = None
    """``[record, label]``: whether a coder turned the label down, if the file says so."""
    values: NDArray[Any] | None = None
    """``[record, value]``: what the targets were made from, if it is more than they say."""

    @property
    def truth(self) -> NDArray[Any]:
        """The outcome as it was read."""
        return self.targets if self.values is None else self.values

    @property
    def known(self) -> NDArray[np.bool_]:
        """A mask of the records of whose outcome something is known."""
        return ~np.isnan(self.truth).all(axis=1)

    @property
    def saved(self) -> NDArray[np.bool_]:
        """A mask of the records that consultations saved."""
        saved = saved_records(self.columns)
        return np.zeros(len(self), bool) if saved is None else saved

    def __len__(self) -> int:
        return len(self.targets)

    def take(self, rows: NDArray[Any]) -> "Records":
        """Some of the records.

        Args:
            rows: Positions or a mask.
        """
        return Records(
            self.source,
            {name: column[rows] for name, column in self.columns.items()},
            self.targets[rows],
            self.patients[rows],
            {label: has[rows] for label, has in self.unseen.items()},
            None if self.spans is None else self.spans[rows],
            None if self.rejected is None else self.rejected[rows],
            None if self.values is None else self.values[rows],
        )

    def with_labels(self, labels: Sequence[str]) -> tuple["Records", NDArray[np.intp]]:
        """The records with targets for further labels, and each label's column among those.

        A code list can add very many, so those that no record has share the last column.

        Args:
            labels: Those that the records were read with, and then any others.
        """
        own = self.targets.shape[1]
        if len(labels) == own:
            return self, np.arange(own)
        added, found, unseen = Spellings(labels[own:]), dict[str, NDArray[np.bool_]](), {}
        for code, has in self.unseen.items():
            if label := added.find(code):
                found[label] = has | found.get(label, False)
            else:
                unseen[code] = has
        more = np.column_stack([*found.values(), np.zeros(len(self))])
        more[np.isnan(self.targets).all(axis=1)] = np.nan
        places = {label: place for place, label in enumerate((*labels[:own], *found))}
        targets = np.column_stack([self.targets, more.astype(np.float32)])
        columns = np.array([places.get(label, len(places)) for label in labels])
        return replace(self, targets=targets, unseen=unseen, rejected=None), columns

    @cached_property
    def digest(self) -> str:
        """A hash of the labelled records, whatever their format, order and columns' names."""
        labelled = self.take(np.flatnonzero(~np.isnan(self.targets).all(axis=1)))
        columns = [
            _ranked(labelled.columns[name]) for name in sorted({*self.columns} - {GAPS_COLUMN})
        ]
        columns.sort(key=lambda column: column[0])
        ranks = [*np.nan_to_num(labelled.targets, nan=-1).T, *(rank for _, rank in columns)]
        digest = hashlib.sha256(json.dumps([counts for counts, _ in columns]).encode())
        digest.update(np.stack(ranks)[:, np.lexsort(ranks)].astype("<i4").tobytes())
        return digest.hexdigest()

    @property
    def order(self) -> str:
        """A hash of what decides the folds, and the digest ignores: row order and patients."""
        ranks = [_ranked(column)[1] for column in (self.patients, *self.columns.values())]
        return hashlib.sha256(np.stack([*ranks, *self.targets.T]).tobytes()).hexdigest()


def _ranked(column: Column) -> tuple[list[tuple[str, int]], NDArray[np.intp]]:
    """A column's sorted values with their counts, and each row's place among them."""
    cells, index = distinct_cells(column)
    keys = [category(cell) for cell in cells]
    distinct = sorted({"", *keys})
    rank = {key: place for place, key in enumerate(distinct)}
    ranks = np.array([rank[key] for key in keys], np.intp)[index]
    counts = np.bincount(ranks, minlength=len(distinct)).tolist()
    return list(zip(distinct, counts, strict=True)), ranks


def read_records(source: Table | DataFrame, schema: Schema, labelled: bool = True) -> Records:
    """Every row of a table.

    Args:
        source: The table.
        schema: Says how to read it.
        labelled: Whether it has the outcome's columns. If not, the records have no targets.

    >>> schema = plugdx.models.open_model("fever").schema
    >>> plugdx.records.read_records(pd.DataFrame({"temp": [39]}), schema, labelled=False).known
    array([False])
    """
    table = source if isinstance(source, Table) else read_table(source, schema.reading)
    if not labelled:
        columns, nothing = read_inputs(table, schema), np.empty((len(table), 0), np.float32)
        return Records(table.source, columns, nothing, read_patients(table, schema), {})
    refuse_unchecked(table)
    columns = read_inputs(table, schema)
    warn_absent(table, schema, columns)
    outcome = outcome_of(schema)
    truth, unseen = outcome.read(table)
    targets = np.asarray(outcome.targets(truth), np.float32)
    spans = read_spans(table, schema.labels, targets)
    patients, rejected = read_patients(table, schema), read_rejected(table, schema.labels, targets)
    values = None if targets is truth else truth
    return Records(table.source, columns, targets, patients, unseen, spans, rejected, values)


def read_inputs(table: Table, schema: Schema) -> dict[str, Column]:
    """The questions' columns, ready for the runtime's coder."""
    columns = {}
    for question in schema.questions:
        if question.name in table.attached:
            columns[question.name] = read_attached(question, table, schema.id)
            continue
        for name in question.columns:
            names = (name, *question.aliases)
            found = list(dict.fromkeys(filter(None, map(table.find, names))))
            if spare := [column for column in found[1:] if column not in schema.ignored]:
                raise UserError(
                    f"{table.source} has both {found[0]!r} and {spare[0]!r}, which are one "
                    "question to this model. Keep one"
                )
            if found:
                columns[name] = read_column(question, table, found[0])
            if found and question.blank:
                columns[name] = _with_blank(columns[name], table, found[0], question)
    if not (columns := columns | _for_rules(table, schema)):
        raise UserError(
            f"{table.source} shares no question with the model, "
            f"which reads {listed(schema.input_columns)}"
        )
    if marks := table.find(GAPS_COLUMN):
        columns[GAPS_COLUMN] = table.texts(marks)
    return columns


def _for_rules(table: Table, schema: Schema) -> dict[str, Column]:
    """What only conditions and calculations read: dates, and the codes among numbers."""
    columns = {name: table.texts(found) for name in schema.dates if (found := table.find(name))}
    for question in schema.questions:
        if question.is_number and question.entered_codes and (found := table.find(question.name)):
            codes = set(map(category, question.entered_codes))
            texts, index = table.distinct(found)
            if any(entered := [text if category(text) in codes else None for text in texts]):
                columns[ENTERED.format(question.name)] = np.array(entered, object)[index]
    return columns


def _with_blank(cells: Column, table: Table, column: str, question: Question) -> Column:
    """Empty cells as the question's ``blank`` answer.

    An empty row stays unanswered, and so does a question that a saved consultation did not ask.
    """
    texts, index = table.distinct(column)
    empty = (np.array(texts, object) == "")[index] & ~table.blank
    if marks := table.find(GAPS_COLUMN):
        empty &= ~table.texts(marks).astype(bool)
    filled = cells.astype(float if question.is_number else object)
    filled[empty] = question.blank
    return filled


def warn_absent(table: Table, schema: Schema, columns: Mapping[str, Column]) -> None:
    """A file of saved consultations needs no column for a question that none of them asked."""
    if (saved := saved_records(columns)) is not None and saved.all():
        return
    calculated = [q.name for q in schema.questions if q.calculation is not None]
    if absent := [name for name in schema.input_columns if name not in (*columns, *calculated)]:
        names = listed(absent, most=len(absent))
        message = f"{table.source} has no column {names}; counted as unanswered"
        for question in (q for q in schema.questions if q.name in absent and "file" in q.options):
            message += f". Give its file with --with {question.name}=FILE"
        warnings.warn(message, DataWarning, stacklevel=2)


def read_patients(table: Table, schema: Schema) -> Column:
    """Saved consultations lack the model's column of patients, but may have a reference."""
    name = schema.patient
    if not (name and table.find(name)) and (schema.patient_inferred or table.find(GAPS_COLUMN)):
        name = table.find(REFERENCE)
    if name is None:
        return np.arange(len(table))
    texts, index = table.distinct(table.select([name], "patient")[0])
    keys = np.array([category(text) for text in texts], object)[index]
    for row in np.flatnonzero(keys == ""):
        keys[row] = f"{table.source}, {row}"
    return keys
