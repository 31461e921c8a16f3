"""Gives each record all its codes, where files hold one row for each code."""

import warnings
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from plugdx_runtime import DataWarning, UserError
from plugdx_runtime.internal import category

from .._tables import Table
from .reviewed import is_reviewed
from .schema import Schema

_SURELY_ONE = 100  # characters: two patients do not have the same note of this length


def gather_codes(table: Table, schema: Schema) -> Table:
    """One row for each record, if the table repeats a record for each of its codes.

    Rows are one record if they have the same id and inputs, or if a row has nothing but a further
    code for the one above. Without ids, only a long note can be known for the same.

    Args:
        table: From `read_table`.
        schema: Says which columns hold the ids, the inputs and the codes.

    >>> from plugdx.data import Question, Schema, gather_codes, read_table
    >>> rows = pd.DataFrame({"id": [1, 1], "text": "Cough, fever.", "code": ["R05", "R50"]})
    >>> note = Question(name="text", kind="text")
    >>> schema = Schema(questions=[note], labels=["R05", "R50"], label_column="code", id="id")
    >>> gather_codes(read_table(rows), schema).texts("code").tolist()
    ['R05|R50']
    """
    column = schema.label_column and table.find(schema.label_column)
    if not column or (owners := _owners(table, schema, column)) is None:
        return table
    lists, index = table.lists(column, schema.separator)
    if (index == index[owners]).all():
        return table
    codes: dict[int, dict[str, None]] = {}
    for owner, place in zip(owners.tolist(), index, strict=True):
        codes.setdefault(owner, {}).update(dict.fromkeys(lists[place]))
    return table.take(list(codes)).with_columns({column: ["|".join(c) for c in codes.values()]})


def _owners(table: Table, schema: Schema, column: str) -> NDArray[np.intp] | None:
    """For each row, the first row of its record; None if none can be told to repeat."""
    are_notes = all(question.kind == "text" for question in schema.questions)
    id_column = schema.id and table.find(schema.id)
    ids = table.texts(id_column).tolist() if id_column else [None] * len(table)
    if len({None, *ids}) > len(ids) or not (id_column or are_notes):
        return None
    inputs = [table.texts(name) for name in map(table.find, schema.input_columns) if name]
    lists, index = table.lists(column, schema.separator)
    first: dict[tuple[str | None, ...], int] = {}
    owners, doubtful = np.arange(len(table)), 0
    for row, key in enumerate(zip(ids, *inputs, strict=True)):
        length = sum(map(len, filter(None, key[1:])))
        if row and id_column and not length and key[0] in (None, ids[owners[row - 1]]):
            owners[row] = owners[row - 1]
        elif key[0] or (are_notes and length >= _SURELY_ONE):
            owners[row] = first.setdefault(key, row)
        elif first.setdefault(key, row) == row - 1:
            doubtful += index[row] != index[row - 1]
    if doubtful > len(table) / 10 and max(map(len, lists)) == 1:
        message = f"{table.source} seems to have one row for each code. If so, it needs an `id`"
        warnings.warn(message, DataWarning, stacklevel=2)
    return owners


def assign_codes(table: Table, assigned: Sequence[Table], column: str, id: str | None) -> Table:
    """The table with a column of the codes that other tables give for its ids.

    A file from ``plugdx review`` keeps its own, which correct those.

    Args:
        table: The records, from `read_table`.
        assigned: Tables with the id and a code in each row. A later one wins for an id.
        column: The name for the column of codes, which ``assigned`` may use too.
        id: The column of ids, in all the tables.

    >>> from plugdx.data import assign_codes, read_table
    >>> notes = read_table(pd.DataFrame({"id": [1], "text": "Cough, fever."}))
    >>> rows = read_table(pd.DataFrame({"id": [1, 1], "code": ["R05", "R50"]}))
    >>> assign_codes(notes, [rows], "labels", "id").texts("labels").tolist()
    ['R05|R50']
    """
    if id is None:
        raise UserError("`assigned` is joined on the id, so the config's `data` needs an `id`")
    if is_reviewed(table):
        return table
    codes: dict[str, list[str]] = {}
    for given in assigned:
        rows = rows_by_id(given, id, [code_column(given, column, id)], "assigned")
        if rows and not any(code for cells in rows.values() for (code,) in cells):
            raise UserError(f"{given.source} holds no code")
        codes |= {key: [code for (code,) in cells if code] for key, cells in rows.items()}
    keys = [category(text) for text in table.texts(table.select([id], "id")[0])]
    sources = " + ".join(given.source for given in assigned)
    absent = [row for row, key in enumerate(keys) if key not in codes and not table.blank[row]]
    if len(absent) == (~table.blank).sum():
        raise UserError(f"{sources} has no id of {table.source}. Check that they are written alike")
    if absent:
        message = (
            f"{sources} has no row for {len(absent)} of the records, first {table.where(absent[0])}"
            ". They count as having no code, so leave out any that are not yet coded"
        )
        warnings.warn(message, DataWarning, stacklevel=2)
    if own := table.find(column):
        message = f"{table.source}: its column {own!r} gives way to the codes in {sources}"
        warnings.warn(message, DataWarning, stacklevel=2)
    return table.with_columns({own or column: ["|".join(codes.get(key, ())) for key in keys]})


def code_column(table: Table, name: str, id: str) -> str:
    """The column of codes: by the config's name, by a usual one, or as all there is but the id."""
    others = [column for column in table.columns if column != table.find(id)]
    found = filter(None, map(table.find, (name, "label", "code", "labels", "codes")))
    return next(found, None) or (others if len(others) == 1 else table.select([name], "labels"))[0]


def rows_by_id(
    table: Table, id: str, columns: Sequence[str], key: str
) -> dict[str, list[tuple[str, ...]]]:
    """Each id's cells in some columns."""
    id_column = table.find(id) or table.find("id") or table.select([id], key)[0]
    found: dict[str, list[tuple[str, ...]]] = {}
    for row, (name, *cells) in enumerate(
        zip(*map(table.texts, (id_column, *columns)), strict=True)
    ):
        if name:
            found.setdefault(category(name), []).append(tuple(cell or "" for cell in cells))
        elif any(cells):
            raise UserError(f"{table.where(row, id_column)}: there is no id. Fill it in")
    return found
