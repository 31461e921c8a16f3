"""What a file of reviewed records says beyond their labels."""

import warnings
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from plugdx_runtime import DataWarning, UserError

from .._tables import Table
from .codes import Spellings

#: The codes that a coder turned down, and those that the model gave without review.
REJECTED, AUTOMATIC = "plugdx_rejected", "plugdx_automatic"
#: Whether the record was drawn at random and checked in full, and the fingerprint of the model.
AUDIT, MODEL = "plugdx_audit", "plugdx_model"
#: The columns by which a spreadsheet queue is known.
SUGGESTIONS, DECISION = "suggestions", "decision"


def is_reviewed(table: Table) -> bool:
    return table.find(AUDIT) is not None


def is_queue(table: Table) -> bool:
    return all(map(table.find, (SUGGESTIONS, DECISION)))


def refuse_queue(table: Table) -> None:
    if is_queue(table):
        raise UserError(
            f"{table.source} holds a queue, whose labels are the model's own. Turn its decisions "
            "into a training file with `plugdx review MODEL QUEUE --out reviewed.csv`"
        )


def audit_rows(table: Table) -> NDArray[np.bool_]:
    """The rows that no model picked or coded: all, unless the file comes from a review."""
    column = table.find(AUDIT)
    return np.ones(len(table), bool) if column is None else table.booleans(column) != 0


def fair_sample(table: Table) -> Table:
    """The table to judge a model on. A review's other rows would bias that either way."""
    if (drawn := audit_rows(table)).all():
        return table
    picked = (
        f"{table.source}: {(~drawn).sum()} of its {len(table)} records were reviewed because "
        "a model was unsure of them, and may hold automatic codes that no one checked"
    )
    if not drawn.any():
        raise UserError(f"{picked}. Scores take a random sample, as `plugdx review --audit` draws")
    message = f"{picked}. They are left out, and the {drawn.sum()} drawn at random are scored"
    warnings.warn(message, DataWarning, stacklevel=4)
    return table.take(drawn)


def read_rejected(
    table: Table, labels: Sequence[str], targets: NDArray[np.float32]
) -> NDArray[np.bool_] | None:
    """``[record, label]``. A code that was put back among the labels is no longer rejected."""
    if not (column := table.find(REJECTED)):
        return None
    places, known = {label: place for place, label in enumerate(labels)}, Spellings(labels)
    lists, index = table.lists(column, "|")
    rejected = np.zeros((len(lists), len(labels)), bool)
    for kind, codes in enumerate(lists):
        rejected[kind, [places[label] for label in map(known.find, codes) if label]] = True
    return rejected[index] & (targets == 0)
