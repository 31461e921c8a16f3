"""The words that coders marked for each code. They travel with a note, in a column of JSON."""

import json
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from plugdx_runtime import UserError
from plugdx_runtime.internal import Column

from .._tables import Table
from .assigned import code_column, rows_by_id
from .codes import Spellings
from .identity import id_key
from .reviewed import Reviewed


class Span(NamedTuple):
    """Words that a coder marked in a note. Where they stood apart, they are joined by spaces."""

    label: str
    text: str


def assign_spans(table: Table, spans: Sequence[Table], id: str | None) -> Table:
    """The table with the column ``coded_spans``. A note that has spans there keeps them.

    If none of its ids has a span, the table itself is returned.

    Args:
        table: The notes, from `read_table`.
        spans: Tables with the id, ``label`` and ``text``. A later one wins for an id.
        id: The column of ids.

    >>> from plugdx.data import assign_spans, read_table
    >>> notes = read_table(pd.DataFrame({"id": [1], "text": "A dry cough."}))
    >>> marked = read_table(pd.DataFrame({"id": [1], "label": "R05", "text": "cough"}))
    >>> assign_spans(notes, [marked], "id").texts("coded_spans")[0]
    '[{"label": "R05", "text": "cough"}]'
    """
    if id is None:
        raise UserError("`spans` is joined on the id, so the config's `data` needs an `id`")
    cells: dict[str, str] = {}
    for given in spans:
        columns = [
            code_column(given, "code" if given.find("code") else "label", id),
            *given.select(["text"], "spans"),
        ]
        for key, rows in rows_by_id(given, id, columns, "spans").items():
            cells[key] = json.dumps([Span(*row)._asdict() for row in rows], ensure_ascii=False)
    ids = table.texts(table.select([id], "id")[0])
    if cells.keys().isdisjoint(map(id_key, ids)):
        return table
    own = table.texts(column) if (column := table.find(Reviewed.SPANS)) else [None] * len(table)
    joined = [cell or cells.get(id_key(key)) for cell, key in zip(own, ids, strict=True)]
    return table.with_columns({Reviewed.SPANS: joined})


def read_spans(table: Table, labels: Sequence[str], targets: Column) -> Column | None:
    """Each record's spans, for the labels that it has."""
    if not (column := table.find(Reviewed.SPANS)):
        return None
    found, spellings = np.empty(len(table), object), Spellings(labels)
    for row, cell in enumerate(table.texts(column)):
        try:
            spans = [
                (spellings.find(x["label"]), x["text"].strip()) for x in json.loads(cell or "[]")
            ]
        except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
            raise UserError(
                f'{table.where(row, column)}: expected JSON such as [{{"label": "R05", "text": '
                '"cough"}]'
            ) from None
        has = {labels[place] for place in np.flatnonzero(targets[row] == 1).tolist()}
        found[row] = tuple(
            Span(label, text) for label, text in spans if label and label in has and text
        )
    return found
