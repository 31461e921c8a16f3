"""Drafts a config from a form and its export, through the dataset plugin that reads the form."""

import inspect
import warnings
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from plugdx.commands import working_plugins
from plugdx.data import (
    NOTHING,
    Data,
    Dataset,
    Draft,
    InitRequest,
    Question,
    Schema,
    Table,
    fold,
    load_dataset,
    read_table,
)
from plugdx.records import read_records
from plugdx_runtime import DataWarning, UserError

_PARTS = (
    "targets",
    "labels",
    "diagnosis",
    "outcome",
    "id",
    "patient",
    "exclude",
    "categorical",
    "text",
)


def draft_with_form(request: InitRequest, dataset: str, form: Path) -> Draft:
    keys = {key: value for key in _PARTS if (value := getattr(request, key))}
    keys |= {key: keys[key][0] for key in ("id", "patient", "diagnosis") if key in keys}
    keys |= {"separator": request.separator} if request.separator else {}
    given = {"type": dataset, "form": form, "train": request.data, **keys}
    with warnings.catch_warnings(record=True, action="always", category=DataWarning) as caught:
        reading = request.reading.model_dump(exclude_defaults=True)
        data = load_dataset(given | reading)
    table = data.train if isinstance(data.train, Table) else read_table(data.train)
    draft = Draft(request, len(table), keys={**keys, **data.settings})
    if data.schema.patient and data.schema.patient_inferred:
        draft.keys["patient"] = data.schema.patient  # the dataset's own warning says why
    draft.remarks += [
        *data.remarks,
        *dict.fromkeys(str(warning.message) for warning in caught or ()),
    ]
    try:
        with warnings.catch_warnings(action="ignore", category=DataWarning):
            _point_out(draft, table, data.schema, read_records(table, data.schema).targets)
    except UserError as error:
        draft.problems.append(str(error))
    parts = _parts(data)
    for column in table.columns:
        answered = int(table.texts(column).astype(bool).sum())
        part, seen = parts.get(column, ("set aside", "as asked"))
        if column in data.left_out and table.infer(column).content == "numeric" and "text" in seen:
            seen += "; to use its numbers, list it under `numeric`"
        draft.columns[column] = part, seen, answered
    return draft


def _point_out(draft: Draft, table: Table, schema: Schema, targets: NDArray[np.float32]) -> None:
    """What a form does not say: codes for no answer, and answers that settle the diagnosis."""
    draft.truths = dict(zip(schema.labels, targets.T.astype(np.float64), strict=True))
    for question in schema.questions:
        if question.form == "tokens" or not (column := table.find(question.name)):
            continue
        if question.is_number and question.calculation is None:
            missing = list(question.missing)
            draft.find_missing(table, column, table.infer(column, missing), missing)
        draft.find_leak(table, column)


def reader_of(form: Path) -> str:
    """The name of the dataset that reads a form."""
    if not form.is_file():
        raise UserError(f"{form} does not exist. Check the path of the form")
    others = []
    for name, plugin in working_plugins("dataset", Dataset):
        if "form" in plugin.Options.model_fields:
            if plugin.reads_form(form):
                return name
            summary = inspect.cleandoc(plugin.__doc__ or "").partition("\n")[0]
            others.append(f"\n  {name}: {summary}")
    raise UserError(f"no dataset plugin reads {form.name} as a form. These read:{''.join(others)}")


def _parts(data: Data) -> dict[str, tuple[str, str]]:
    """Column -> its part, and what the form says of it."""
    schema = data.schema
    parts = {column: ("set aside", why) for column, why in data.left_out.items()}
    parts |= {question.name: (question.kind, _described(question)) for question in schema.questions}
    parts |= dict.fromkeys(schema.label_columns, ("target", ""))
    if schema.label_column:
        parts[schema.label_column] = "labels", f"{len(schema.labels):,} codes"
    if schema.patient:
        parts[schema.patient] = "patient", "stays on one side of every split"
    if schema.id:
        parts[schema.id] = "id", "and patient" if schema.id == schema.patient else ""
    return parts


def _described(question: Question) -> str:
    codes = [code for code in question.missing if fold(code) not in NOTHING]
    facts = {
        f"{len(question.choice_order)} choices": question.choice_order,
        "a tick": question.multiple,
        f"in {question.unit}": question.unit,
        f"no answer: {' '.join(codes)}": question.is_number and codes,
        "calculated": question.calculation is not None,
        "has a condition": question.when is not None,
    }
    return ", ".join(fact for fact, holds in facts.items() if holds)
