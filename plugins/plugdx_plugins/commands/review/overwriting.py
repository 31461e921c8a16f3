"""Keeps a command from writing over a file that holds coders' work."""

import warnings
from contextlib import suppress
from pathlib import Path
from typing import Literal

from plugdx.data import ReadOptions, stream_table
from plugdx.records import Reviewed, is_queue, is_reviewed
from plugdx_runtime import DataWarning, UserError


def refuse_to_overwrite(path: Path, is_for: Literal["queue", "final"] | None = None) -> None:
    """Stop if the file holds coders' work: reviewed records, or a queue with a decision.

    A day's final file gives way only to another.
    """
    if not (path.is_file() and path.stat().st_size):
        return
    for encoding in (None, "latin-1"):  # a spreadsheet program may have saved it in its own
        with suppress(UserError), warnings.catch_warnings(action="ignore", category=DataWarning):
            problem = _coders_work(
                path, ReadOptions(encoding=encoding, duplicates="number"), is_for
            )
            break
    else:
        problem = "cannot be read, and may hold coders' decisions" if is_for == "queue" else None
    if problem:
        raise UserError(f"{path} {problem}, so it is not overwritten. Name another file")


def _coders_work(path: Path, options: ReadOptions, is_for: str | None) -> str | None:
    for table in stream_table(path, options, [Reviewed.DECISION, Reviewed.AUDIT]):
        if is_reviewed(table) or (table.find(Reviewed.STATUS) and is_for != "final"):
            return "holds reviewed records"
        if not is_queue(table):
            break
        if any(table.texts(table.select([Reviewed.DECISION], "a queue")[0])):
            return "is a queue that holds decisions"
    return None
