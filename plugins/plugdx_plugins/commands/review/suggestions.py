"""What the page shows of a note: its text, and the model's codes with their evidence."""

from collections.abc import Mapping
from typing import NamedTuple, TypedDict

import numpy as np

from plugdx.inputs import Column, spell
from plugdx.models import StoredModel
from plugdx.outcomes import ABSENT_CONTEXTS

from .queue import remarks_on

_RUNNERS_UP, _LEAST_LIKELY = 5, 0.05
_FLAGS = {
    "cut": "This note is too long, so the model read only its beginning.",
    "unfamiliar": "The model knows too few of this note's words.",
    "no_input": "The model found nothing to go on in this note.",
    "nothing_learned": "This model learned nothing from its training data.",
}


class Evidence(TypedDict):
    column: str
    start: int
    end: int
    context: str


class Suggestion(TypedDict):
    label: str
    probability: float
    assigned: bool
    """Whether the model gives the label. A coder must decide those, and may leave the others."""
    remarks: list[str]
    evidence: list[Evidence]


class Suggested(NamedTuple):
    fields: dict[str, str]
    suggestions: list[Suggestion]
    cautions: list[str]
    probabilities: dict[str, float]


def known_for(model: StoredModel, words: str) -> list[str]:
    """The labels that the model would give to a note of just these words.

    That is how a search finds the words that coders marked in training, which no model can list.
    """
    predicted = model.run({model.schema.input_columns[0]: np.array([words, ""], object)}, 2)
    gained = predicted.given[0] & ~predicted.reached[1]
    return [model.labels[place] for place in np.flatnonzero(gained)]


def suggest(model: StoredModel, columns: Mapping[str, Column]) -> Suggested:
    """The codes to suggest for one note, which is given as its columns."""
    predicted, record = model.run(columns, 1), {name: cells[0] for name, cells in columns.items()}
    flags = predicted.columns(top=1)["flags"][0].split("|")
    given, probabilities = predicted.given[0], predicted.probabilities[0]
    order = np.argsort(-probabilities, kind="stable")
    likely = (probabilities >= _LEAST_LIKELY) & ~given & ~model.retired & predicted.usable[0]
    shown = np.append(order[given[order]], order[likely[order]][:_RUNNERS_UP])
    spans = predicted.evidence(0, [model.labels[place] for place in shown])
    suggestions: list[Suggestion] = [
        {
            "label": (label := model.labels[place]),
            "probability": float(probabilities[place]),
            "assigned": bool(given[place]),
            "remarks": remarks_on(model.schema, label, flags),
            "evidence": [
                {
                    "column": x["column"],
                    "start": x["start"],
                    "end": x["end"],
                    "context": x["context"],
                }
                for x in spans.get(label, ())
            ],
        }
        for place in shown.tolist()
    ]
    cautions = []
    for kind, _, subject in (flag.partition(":") for flag in flags if flag):
        if kind == "retired":
            cautions.append(
                f"The model would give {subject} ({remarks_on(model.schema, subject, ())[0]})."
            )
        elif kind not in ABSENT_CONTEXTS:
            cautions.append(_FLAGS.get(kind, f"This note is flagged as {kind}."))
    fields = {name: x if isinstance(x, str) else spell(x) for name, x in record.items()}
    by_label = dict(zip(model.labels, probabilities.tolist(), strict=True))
    return Suggested(fields, suggestions, cautions, by_label)
