"""The records of one input file, and what has become of each."""

import warnings
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from plugdx.data import Table, check_format
from plugdx.inputs import boolean
from plugdx.records import Reviewed, holds_record
from plugdx_runtime import DataWarning

from .decisions import Decisions, codes
from .file import ReviewedFile, now
from .store import Draft, Row

Status = Literal["reviewed", "automatic", "unfinished", "unreadable"]
_OWN_COLUMNS = {
    Reviewed.REJECTED,
    Reviewed.AUTOMATIC,
    Reviewed.AUDIT,
    Reviewed.MODEL,
    Reviewed.PLACE,
    Reviewed.CODER,
    Reviewed.TIME,
    Reviewed.STATUS,
}


@dataclass
class Note:
    """A record of the day. `screen` fills in what the model makes of it."""

    key: str
    row: int
    """Its first row in the input."""
    cells: Row
    automatic: str = ""
    """The labels that the model gives without review, joined."""
    risk: float = 1
    skips_review: bool = False
    is_drawn: bool = False
    """It was drawn at random for the audit, and is shown with no code accepted."""
    is_unreadable: bool = False
    """The model found nothing to go on."""
    record: int | None = None
    """Its number in the database, if it was ever reviewed."""
    is_amended: bool = False
    """Its text has changed since it was reviewed."""


class Day:
    """Joins the input's records to the decisions in a reviewed file."""

    def __init__(self, table: Table, file: ReviewedFile) -> None:
        self.table, self.file, self._store = table, file, file.store
        rows = file.rows_of(table)
        self._identities = file.identities(rows)
        is_record, uses = holds_record(table, file.schema), Counter[str]()
        is_record |= self._identities.is_excerpt  # a queue lacks the columns that show a visit
        self.notes: dict[str, Note] = {}
        """By key, in the input's order."""
        for row in (row for row in self._identities.records if is_record[row]):
            key = file.key(rows[row])
            uses[key] += 1
            if uses[key] > 1:  # several patients may have the same short note
                key += f"-{uses[key]}"
            cells = {name: x for name, x in rows[row].items() if name not in _OWN_COLUMNS}
            self.notes[key] = Note(key, row, cells)
        check_format(file.path, (cell for x in self.notes.values() for cell in x.cells.values()))
        self.match()
        if amended := [note for note in self.notes.values() if note.is_amended]:
            message = (
                f"{len(amended)} records, first {table.where(amended[0].row)}, have changed since "
                f"they were reviewed. A new decision replaces the old one in {file.path.name}. If "
                "they are other records that reuse the ids, name another --out"
            )
            warnings.warn(message, DataWarning, stacklevel=2)

    def match(self) -> None:
        """Find each note in the database."""
        found = self.file.find(self._identities)
        for note in self.notes.values():
            note.record, note.is_amended = found.get(note.row, (None, False))

    def note_at(self, row: int) -> Note | None:
        """The note that a row of the input belongs to."""
        return self._by_row.get(int(self._identities.firsts[row]))

    @cached_property
    def _by_row(self) -> dict[int, Note]:
        return {note.row: note for note in self.notes.values()}

    def name(self, note: Note) -> str:
        """What people call the note: its id, or else its place in the input."""
        id_ = note.cells.get(self.file.schema.id or "id")
        return id_ or f"in {self.table.where(note.row)}"

    def reviewed_row(self, note: Note) -> Row | None:
        """The row that a person's review of the note, as it is now, gave the reviewed file."""
        return None if note.record is None or note.is_amended else self._store.rows[note.record]

    def draft(self, note: Note) -> Draft | None:
        return None if self.is_finished(note) else self._store.drafts.get(note.key)

    def is_touched(self, note: Note) -> bool:
        """Whether a coder has decided anything on it."""
        return note.record is not None or note.key in self._store.drafts

    def is_finished(self, note: Note) -> bool:
        """A note that is drawn for the audit after its review comes again, to be checked whole.

        Otherwise a larger draw would lack the hard notes, which are reviewed first.
        """
        row = self.reviewed_row(note)
        return row is not None and (not note.is_drawn or bool(boolean(row[Reviewed.AUDIT])))

    def is_done(self, note: Note) -> bool:
        """Whether it is finished, or was set aside by a coder who could not read it."""
        draft = self.draft(note)
        return draft.decisions.unreadable if draft else self.is_finished(note)

    def status(self, note: Note) -> Status:
        if self.reviewed_row(note):
            return "reviewed"
        if draft := self.draft(note):
            return "unreadable" if draft.decisions.unreadable else "unfinished"
        if note.is_unreadable:
            return "unreadable"
        return "automatic" if note.skips_review else "unfinished"

    def signature(self, note: Note) -> tuple[str, str]:
        """Who last decided on the note, and when. Each is empty if it is not known."""
        if draft := self.draft(note):
            return draft.coder, draft.time
        row = self.reviewed_row(note) or {}
        return row.get(Reviewed.CODER, ""), row.get(Reviewed.TIME, "")

    def sure(self, note: Note) -> tuple[str, ...]:
        """The codes that a coder finds already accepted."""
        return () if note.is_drawn else codes(note.automatic)

    def decisions(self, note: Note) -> Decisions:
        """The decisions as they stand, or as they begin."""
        if draft := self.draft(note):
            return draft.decisions
        if not (row := self.reviewed_row(note)):
            return Decisions(accepted=self.sure(note))
        earlier = self.file.decisions_in(row)
        if self.is_finished(note):
            return earlier
        unchecked = codes(row[Reviewed.AUTOMATIC])
        accepted = tuple(label for label in earlier.accepted if label not in unchecked)
        spans = tuple(span for span in earlier.spans if span.label in accepted)
        return Decisions(accepted=accepted, rejected=earlier.rejected, spans=spans)

    def keep(self, note: Note, decisions: Decisions, coder: str) -> None:
        """Store the decisions on a note that is not finished."""
        self._store.change(drafts={note.key: Draft(decisions, coder, now())})

    def finish(self, decided: Mapping[str, Decisions], coder: str) -> None:
        """Store the last decisions on some notes, by their keys: all of them, or none."""
        notes = [self.notes[key] for key in decided]
        records = [note.record or self._store.new_record() for note in notes]
        rows = (self._row(note, decided[note.key], coder) for note in notes)
        self._store.change(dict(zip(records, rows, strict=True)), dict.fromkeys(decided))
        for note, record in zip(notes, records, strict=True):
            note.record, note.is_amended = record, False

    def _row(self, note: Note, decisions: Decisions, coder: str) -> Row:
        """A note that was finished before keeps what its row says of how it got there."""
        decided = self.file.decided(decisions, coder)
        if self.is_finished(note) and (row := self.reviewed_row(note)):
            return row | decided
        origin = {
            Reviewed.AUTOMATIC: note.automatic,
            Reviewed.AUDIT: str(int(note.is_drawn)),
            Reviewed.MODEL: self.file.model,
        }
        place = self._identities.place_cell(note.row)
        return note.cells | decided | origin | ({Reviewed.PLACE: place} if place else {})
