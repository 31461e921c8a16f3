"""What the page is told of its model, with the synthetic records by which it checks itself."""

import unicodedata
import warnings
from pathlib import Path
from typing import Any

from plugdx.exporting import synthetic_records
from plugdx_runtime import DataWarning, Model, UserError

_CHECKS = 8


def describe(model: Model) -> dict[str, Any]:
    manifest = model.manifest
    return {
        **{key: manifest[key] for key in ("pipeline", "texts", "thresholds", "cutoff")},
        "labels": model.labels,
        "questions": manifest["schema"]["questions"],
        "decoded": list(manifest["decoded"].items()),
        "checks": _checks(model),
    }


def label_names(model: Model, path: Path | None) -> list[str]:
    """What people see for each label: its name in the table at ``path``, or else itself."""
    if path is None:
        return model.labels
    from plugdx.data import read_table  # brings pandas, which the rest does without

    table = read_table(path, expect=["label", "name"])
    labels, names = (table.find(column) for column in ("label", "name"))
    if labels is None or names is None:
        raise UserError(f"{path} needs the columns 'label' and 'name'")
    given: dict[str, str] = {}
    for row, (label, name) in enumerate(zip(table.cells(labels), table.cells(names), strict=True)):
        if name and given.setdefault(label, name) != name:
            raise UserError(f"{table.where(row)}: the label '{label}' has a second name; keep one")
    if not given.keys() & set(model.labels):
        raise UserError(f"{path} names none of the model's labels, such as '{model.labels[0]}'")
    return [given.get(label, label) for label in model.labels]


def _checks(model: Model) -> list[dict[str, Any]]:
    questions = model.manifest["schema"]["questions"]
    notes = {column for q in questions if q["kind"] == "text" for column in q["columns"]}
    records = [
        {
            name: _untidy(cell) if name in notes and row % 2 else str(cell)
            for name, cell in r.items()
        }
        for row, r in enumerate(synthetic_records(model, _CHECKS))
    ]
    with warnings.catch_warnings(action="ignore", category=DataWarning):
        predictions = model.predict(records)
    return [
        {
            "record": list(record.items()),
            "probabilities": [round(prediction[f"p_{label}"], 7) for label in model.labels],
            "risk": prediction["risk"],
        }
        for record, prediction in zip(records, predictions, strict=True)
    ]


def _untidy(note: str) -> str:
    """The note as people might paste it, to try the browser's handling of Unicode."""
    pasted = note.title().replace(" ", ", ", 2).replace(" ", "\N{NO-BREAK SPACE}", 3)
    return unicodedata.normalize("NFD", f"Fièvre 39,5 °C: {pasted}\n<b>5 µg</b> İ ΟΞΥΣ 发热")
