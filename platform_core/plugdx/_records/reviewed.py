"""What a file of reviewed records says beyond their labels."""

import warnings
from collections.abc import Sequence
from typing import Final

import numpy as np
from numpy.typing import NDArray

from plugdx_runtime import DataWarning, UserError

from .._tables import Table
from .codes import Spellings


class Reviewed:
    """The names of the columns that a review writes beside a record and its labels."""

    SPANS: Final = "coded_spans"
    """The words that coders marked for each code, as JSON."""
    REJECTED: Final = "plugdx_rejected"
    """The codes that a coder turned down."""
    AUTOMATIC: Final = "plugdx_automatic"
    """The codes that the model gave without review."""
    AUDIT: Final = "plugdx_audit"
    """Whether the record was drawn at random and checked in full."""
    MODEL: Final = "plugdx_model"
    """The fingerprint of the model."""
    PLACE: Final = "plugdx_record"
    """The record's place in the file that it came from, where its id does not identify it."""
    CODER: Final = "plugdx_reviewed_by"
    TIME: Final = "plugdx_reviewed_at"
    STATUS: Final = "plugdx_status"
    """In a day's final file: reviewed, automatic, unfinished or unreadable."""
    SUGGESTIONS: Final = "suggestions"
    DECISION: Final = "decision"
    """A spreadsheet queue is known by this column and that of the suggestions."""


def is_reviewed(table: Table) -> bool:
    """Whether a table is the file of reviewed records that ``plugdx review`` writes.

    Args:
        table: Any table.

    >>> plugdx.records.is_reviewed(plugdx.data.read_table(Path("notes.csv")))
    False
    """
    return table.find(Reviewed.AUDIT) is not None


def is_queue(table: Table) -> bool:
    """Whether a table is a spreadsheet queue, which ``plugdx predict --queue`` writes.

    Args:
        table: Any table.

    >>> plugdx.records.is_queue(plugdx.data.read_table(Path("notes.csv")))
    False
    """
    return all(map(table.find, (Reviewed.SUGGESTIONS, Reviewed.DECISION)))


def refuse_unchecked(table: Table) -> None:
    """Stop if the table's labels are not a person's, as in a queue or a day's final file."""
    if (column := table.find(Reviewed.STATUS)) and (
        table.texts(column)[~table.blank] != "reviewed"
    ).any():
        raise UserError(
            f"{table.source} is a day's final file, in which some codes are the model's own or are "
            "still missing. Use the file that `plugdx review` wrote to --out"
        )
    if is_queue(table):
        raise UserError(
            f"{table.source} holds a queue, whose labels are the model's own. Turn its decisions "
            "into a training file with `plugdx review MODEL QUEUE --out reviewed.csv`"
        )


def audit_rows(table: Table) -> NDArray[np.bool_]:
    """The rows that no model picked or coded: all, unless the file comes from a review.

    Args:
        table: Any table.

    >>> reviewed = plugdx.data.read_table(pd.DataFrame({"plugdx_audit": [1, 0]}))
    >>> plugdx.records.audit_rows(reviewed).tolist()
    [True, False]
    """
    column = table.find(Reviewed.AUDIT)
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
    if not (column := table.find(Reviewed.REJECTED)):
        return None
    places, known = {label: place for place, label in enumerate(labels)}, Spellings(labels)
    lists, index = table.lists(column, "|")
    rejected = np.zeros((len(lists), len(labels)), bool)
    for kind, codes in enumerate(lists):
        rejected[kind, [places[label] for label in map(known.find, codes) if label]] = True
    return rejected[index] & (targets == 0)
