"""A review of one file of notes, as the page sees it."""

import warnings
from collections.abc import Callable, Mapping
from functools import lru_cache
from pathlib import Path

import numpy as np
from pydantic import validate_call

from plugdx_runtime import DataWarning, UserError
from plugdx_runtime.internal import Keys

from ..._model.predictor import StoredModel
from ..._records.records import listed, read_inputs, warn_absent
from ..._tables import Table
from .audit import audit_summary
from .code_search import CodeSearch
from .file import Decisions, ReviewedFile, codes
from .order import turns
from .suggestions import Suggested, suggest

PAGE = Path(__file__).with_name("page")


class Session:
    """Its ``calls`` answer the page, and must be made one at a time."""

    def __init__(
        self, model: StoredModel, table: Table, file: ReviewedFile, search: CodeSearch, audit: float
    ) -> None:
        if model.pipeline.consults:
            raise UserError(
                "the page reviews notes. For a questionnaire, fill in the queue of `plugdx predict "
                "--queue FILE`, and give that file to `plugdx review`"
            )
        if not 0 <= audit <= 1:
            raise UserError(f"--audit is {audit:g}; it is a share, from 0 to 1")
        self._model, self._file, self._search = model, file, search
        warn_absent(table, model.schema, columns := read_inputs(table, model.schema))
        records = file.records(table)
        written = [row for row, x in enumerate(records) if any(x.get(name) for name in columns)]
        if not written:
            raise UserError(f"{table.source} holds no note")
        if empty := int((~table.blank).sum()) - len(written):
            message = f"{table.source}: left out {empty} records with no note"
            warnings.warn(message, DataWarning, stacklevel=2)
        rows = {file.key(records[row]): row for row in written}  # a note may repeat for each code
        keys, self._records = list(rows), [records[row] for row in rows.values()]
        self._columns = {name: cells[list(rows.values())] for name, cells in columns.items()}
        self._turns = {keys[turn.row]: turn for turn in turns(model, self._columns, keys, audit)}
        self._suggested = lru_cache(8)(self._suggest)
        self.calls: Mapping[str, Callable[..., object]] = {
            call.__name__: validate_call(call)
            for call in (self.next, self.show, self.previous, self.decide, self.search)
        }

    def progress(self) -> Keys:
        return {
            "finished": len(self._turns) - len(self._left()),
            "queued": len(self._turns),
            "automatic": len(self._records) - len(self._turns),
            "file": self._file.path.name,
        }

    def next(self, skipped: tuple[str, ...] = ()) -> Keys:
        """A note that was begun, or else the next in turn. Those that were skipped come last.

        A drawn note waits for the one before it, or the sample would lack those that were skipped.
        """
        left, late = self._left(), {key: place for place, key in enumerate(skipped)}
        waiting = {*[key for key in left if self._turns[key].audit][1:]}
        if not (left := [key for key in left if key not in waiting]):
            return {"progress": self.progress(), "audit": audit_summary(self._file)}
        return self.show(min(left, key=lambda k: (late.get(k, -1), not self._file.is_begun(k))))

    def previous(self, key: str | None = None) -> Keys:
        """The note that was finished before this one, or last."""
        finished = [other for other in self._file.rows if other in self._turns]
        earlier = finished[: finished.index(key)] if key in finished else finished
        if not earlier:
            raise UserError("no note was finished before this one")
        return self.show(earlier[-1])

    def show(self, key: str) -> Keys:
        decisions, suggested = self._decisions(key), self._suggested(key)
        shown = [*(x["label"] for x in suggested.suggestions), *decisions.accepted]
        note = {
            "key": key,
            "id": self._file.name(self._records[self._turns[key].row]),
            "fields": list(suggested.fields.items()),
            "suggestions": suggested.suggestions,
            "cautions": suggested.cautions,
            "sure": self._sure(key),
            "names": [(x, self._search.names.get(x, "")) for x in (*shown, *decisions.rejected)],
            "exclusive": self._model.schema.exclusive,
            "decisions": decisions.model_dump(),
            "version": decisions.version,
        }
        return {"progress": self.progress(), "note": note}

    def decide(self, key: str, version: str, decisions: Decisions) -> Keys:
        """Store them, unless the note has changed since the tab was given that ``version``."""
        if (before := self._decisions(key)).version != version:
            return {"changed": self.show(key)}
        self._check(key, before, decisions)
        turn = self._turns[key]
        if decisions.finished:
            record = self._records[turn.row]
            self._file.add(self._file.row(record, decisions, turn.automatic, turn.audit))
        else:
            self._file.keep(key, decisions)
        return {"version": decisions.version}

    def search(self, key: str, query: str) -> list[tuple[str, str]]:
        self._decisions(key)
        found = self._search.search(query, self._suggested(key).probabilities)
        return [(label, self._search.names[label]) for label in found]

    def _left(self) -> list[str]:
        rows, turns = self._file.rows, self._turns.items()
        return [k for k, x in turns if k not in rows or not self._file.is_finished(k, x.audit)]

    def _suggest(self, key: str) -> Suggested:
        row = np.array([self._turns[key].row])
        return suggest(self._model, {name: cells[row] for name, cells in self._columns.items()})

    def _sure(self, key: str) -> tuple[str, ...]:
        return () if self._turns[key].audit else codes(self._turns[key].automatic)

    def _decisions(self, key: str) -> Decisions:
        if key not in self._turns:
            raise UserError("this note is not in the review; load the page again")
        stored = self._file.decisions(key, self._turns[key].audit)
        return stored or Decisions(accepted=self._sure(key))

    def _check(self, key: str, before: Decisions, now: Decisions) -> None:
        suggested, decided = self._suggested(key), (*now.accepted, *now.rejected)
        if unknown := {*decided} - {*before.accepted, *before.rejected} - self._search.names.keys():
            raise UserError(f"the code list has no {listed(sorted(unknown))}")
        if len({*decided}) < len(decided) or before.finished > now.finished:
            raise UserError("these decisions contradict each other; load the page again")
        for label, text in {*now.spans} - {*before.spans}:
            in_note = any(text in field for field in suggested.fields.values())
            if not (text.strip() and in_note and label in now.accepted):
                raise UserError("mark words of the note, for a code that is accepted")
        assigned = [x["label"] for x in suggested.suggestions if x["assigned"]]
        if now.finished > before.finished and (left := [x for x in assigned if x not in decided]):
            raise UserError(f"accept or reject {listed(left)} first")
        if now.finished and self._model.schema.exclusive and len(now.accepted) != 1:
            raise UserError("a note has exactly one diagnosis; accept one")
