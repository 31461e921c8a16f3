"""Tells a usable answer from a gap, whatever the form of the question."""

import numpy as np
from numpy.typing import NDArray

from plugdx_runtime.internal.cells import category, distinct_cells
from plugdx_runtime.internal.forms import impossible
from plugdx_runtime.internal.tensors import is_given, join_fields

from .records import Records
from .schema import Question, entry_of


def answered_by(question: Question, records: Records) -> NDArray[np.bool_]:
    """Which records answer a question. A missing code or an impossible number is no answer.

    Args:
        question: One of the schema's.
        records: Records that were read by that schema.

    >>> schema = plugdx.models.open_model("fever").schema
    >>> records = plugdx.records.read_records(pd.DataFrame({"temp": [39, None]}), schema, False)
    >>> [plugdx.records.answered_by(q, records) for q in schema.questions if q.name == "temp"]
    [array([ True, False])]
    """
    if question.form == "tokens":
        return np.array([bool(note) for note in notes_in(question, records)], bool)
    if question.name not in records.columns:
        return np.zeros(len(records), bool)
    if question.is_number:
        values = records.columns[question.name]
        return ~np.isnan(values) & ~impossible(entry_of(question), values.astype(np.float32))
    if question.form == "array":
        entry = entry_of(question)
        return np.array([is_given(entry, cell) for cell in records.columns[question.name]], bool)
    cells, index = distinct_cells(records.columns[question.name])
    missing = {"", *map(category, question.missing)}
    return np.array([category(cell) not in missing for cell in cells], bool)[index]


def notes_in(question: Question, records: Records) -> list[str]:
    """Each record's answer to a question of text, with a paragraph for each of its columns.

    Args:
        question: One whose form is ``tokens``.
        records: Records that were read by its schema.

    >>> schema = plugdx.models.open_model("coder").schema
    >>> records = plugdx.records.read_records(pd.DataFrame({"text": ["Otitis."]}), schema, False)
    >>> plugdx.records.notes_in(schema.questions[0], records)
    ['Otitis.']
    """
    return join_fields(entry_of(question), records.columns, len(records))
