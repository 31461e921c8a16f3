"""Writes a review's files from its database: the reviewed records, and the day's final codes."""

import time
from collections import Counter
from pathlib import Path

from pandas import DataFrame

from plugdx.data import check_format, write_table
from plugdx.records import Reviewed
from plugdx_runtime import UserError

from .day import Day, Note
from .decisions import codes
from .overwriting import refuse_to_overwrite
from .store import Row

# Files that take longer than a moment to write are written less often, for about 1% of the time.
_MOMENT, _PATIENCE = 0.05, 100


class Results:
    """The files follow the database, which is never behind, so a crash loses nothing."""

    def __init__(self, day: Day, final: Path | None) -> None:
        if final:
            check_format(final, (cell for x in day.notes.values() for cell in x.cells.values()))
            refuse_to_overwrite(final, is_for="final")
        self._day, self.final = day, final
        self._is_stale, self._due = True, 0.0
        self.problem: str | None = None
        """Why the files could not be written at the last attempt, if they could not."""

    def changed(self) -> None:
        self._is_stale = True
        self.write_if_due()

    def write_if_due(self, at_once: bool = False) -> None:
        """A file that cannot be written, as when Excel has it open, is tried again later."""
        if self._is_stale and (at_once or time.monotonic() >= self._due):
            began = time.thread_time()
            try:
                self.write()
            except (UserError, OSError) as error:
                self.problem = str(error)
            cost = time.thread_time() - began
            self._due = time.monotonic() + _PATIENCE * (cost - _MOMENT)

    def write(self) -> None:
        day = self._day
        if day.file.take_edits():
            day.match()
        day.file.write()
        if self.final:
            rows = [self._final_row(note) for note in day.notes.values()]
            write_table([DataFrame(rows, dtype=object)], self.final)
        self._is_stale, self.problem = False, None

    def summary(self) -> str:
        """A sentence for each file."""
        day, lines = self._day, []
        if count := len(day.file.store.rows):
            lines += [
                f"{day.file.path} holds {count} reviewed records. List it last under `train`."
            ]
        if self.final:
            counts = Counter(map(day.status, day.notes.values()))
            each = ", ".join(f"{count} {status}" for status, count in counts.most_common())
            lines += [f"{self.final} holds all {len(day.notes)} records: {each}."]
        return "\n".join(lines)

    def _final_row(self, note: Note) -> Row:
        """A note that is unfinished or unreadable has no final codes, so its cells are empty."""
        day, file = self._day, self._day.file
        if row := day.reviewed_row(note):
            labels = {column: row.get(column, "") for column in file.schema.label_columns}
        elif day.status(note) == "automatic":
            labels = file.label_cells(codes(note.automatic))
        else:
            labels = dict.fromkeys(file.schema.label_columns, "")
        coder, when = day.signature(note) if row or day.is_done(note) else ("", "")
        return (
            note.cells
            | labels
            | {Reviewed.STATUS: day.status(note), Reviewed.CODER: coder, Reviewed.TIME: when}
        )
