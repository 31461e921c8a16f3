"""A review of one file of notes, as the page sees it."""

from collections.abc import Callable, Mapping
from functools import lru_cache
from pathlib import Path
from typing import Annotated

from pydantic import StringConstraints, validate_call

from plugdx.data import fold, listed
from plugdx.models import StoredModel
from plugdx.outcomes import Keys
from plugdx_runtime import UserError

from .audit import audit_summary
from .code_search import CodeSearch
from .day import Day, Note
from .decisions import Decisions, Mark
from .desks import Desks
from .order import queue_of
from .results import Results
from .skipping import Skipping
from .suggestions import Suggested, known_for, suggest

PAGE = Path(__file__).with_name("page")

Coder = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=100)]
_NOTES_KEPT = 128  # so that every coder's open note keeps its suggestions


class Session:
    """Its ``calls`` answer the page, and must be made one at a time. Each names its coder."""

    def __init__(
        self,
        model: StoredModel,
        day: Day,
        results: Results,
        search: CodeSearch,
        skipping: Skipping,
        audit: float,
    ) -> None:
        self._model, self._day, self._results, self._search = model, day, results, search
        queue, self._promise = queue_of(day, audit), skipping.statement()
        self._queue = {note.key: note for note in queue}
        self._desks = Desks(day, queue)
        self._suggested = lru_cache(_NOTES_KEPT)(self._suggest)
        search.prepare()
        for row in day.file.store.rows.values():
            search.learn(day.file.decisions_in(row).spans)
        calls = (
            self.next,
            self.skip,
            self.previous,
            self.decide,
            self.search,
            self.stay,
            self.leave,
        )
        self.calls: Mapping[str, Callable[..., object]] = {
            call.__name__: validate_call(call) for call in calls
        }

    def progress(self) -> Keys:
        others = [note for key, note in self._day.notes.items() if key not in self._queue]
        automatic = sum(note.skips_review for note in others)
        return {
            "finished": len(self._queue) - len(self._desks.left()),
            "queued": len(self._queue),
            "automatic": automatic,
            "empty": len(others) - automatic,
            "promise": self._promise,
            "problem": self._results.problem,
        }

    def next(self, coder: Coder) -> Keys:
        """The coder's next note. Without one, the reply says what the review has come to."""
        self._desks.greet(coder)
        if note := self._desks.take_next(coder):
            return self._shown(note, coder)
        self._results.write_if_due(at_once=not self._desks.left())
        result = {"result": self._results.summary(), "audit": audit_summary(self._day)}
        return {"progress": self.progress(), **result}

    def skip(self, coder: Coder, key: str) -> Keys:
        if not self._day.is_done(note := self._note(key)):
            self._desks.put_down(note, coder)
        return self.next(coder)

    def previous(self, coder: Coder, key: str | None = None) -> Keys:
        self._desks.greet(coder)
        if not (note := self._desks.take_previous(key, coder)):
            raise UserError("you have no earlier note")
        return self._shown(note, coder)

    def decide(self, coder: Coder, key: str, version: str, decisions: Decisions) -> Keys:
        """Store them, unless the note has changed since the tab was given that ``version``."""
        self._desks.greet(coder)
        if not self._desks.take(note := self._note(key), coder):
            return {"taken": self.next(coder)}
        if (before := self._day.decisions(note)).version != version:
            return {"changed": self._shown(note, coder)}
        self._check(key, before, decisions)
        was_done = self._day.is_done(note)
        if decisions.finished:
            self._day.finish({key: decisions}, coder)
            self._search.learn(decisions.spans)
        else:
            self._day.keep(note, decisions, coder)
        if self._day.is_done(note) and not was_done:
            self._desks.put_down(note, coder)
        if was_done or self._day.is_done(note) or note.skips_review:
            self._results.changed()
        return {"version": decisions.version}

    def search(self, coder: Coder, key: str, query: str) -> list[tuple[str, str]]:
        self._desks.greet(coder)
        likely = self._suggested(self._note(key).key).probabilities
        found = self._search.search(query, likely, known_for(self._model, query))
        return [(label, self._search.name(label)) for label in found]

    def stay(self, coder: Coder) -> None:
        """The coder is still reading."""
        self._desks.greet(coder)

    def leave(self, coder: Coder) -> None:
        """The coder has closed the page, so their note returns to the queue."""
        self._desks.leave(coder)

    def _note(self, key: str) -> Note:
        if key not in self._queue:
            raise UserError("this note is not in the review; load the page again")
        return self._queue[key]

    def _suggest(self, key: str) -> Suggested:
        row = self._day.table.take([self._queue[key].row])
        return suggest(self._model, self._model.inputs(row))

    def _shown(self, note: Note, coder: str) -> Keys:
        decisions, suggested = self._day.decisions(note), self._suggested(note.key)
        labels = [*(x["label"] for x in suggested.suggestions), *decisions.accepted]
        cautions = list(suggested.cautions)
        if note.is_amended:
            cautions.append("This note has been amended since it was last reviewed.")
        if (draft := self._day.draft(note)) and fold(draft.coder) not in ("", fold(coder)):
            cautions.append(f"{draft.coder} began this note, and left the decisions that you see.")
        shown = {
            "key": note.key,
            "id": self._day.name(note),
            "fields": list(suggested.fields.items()),
            "suggestions": suggested.suggestions,
            "cautions": cautions,
            "sure": self._day.sure(note),
            "names": [(x, self._search.name(x)) for x in (*labels, *decisions.rejected)],
            "exclusive": self._model.schema.exclusive,
            "decisions": decisions.model_dump(),
            "version": decisions.version,
        }
        return {"progress": self.progress(), "note": shown}

    def _check(self, key: str, before: Decisions, now: Decisions) -> None:
        suggested, decided = self._suggested(key), (*now.accepted, *now.rejected)
        added = {*decided} - {*before.accepted, *before.rejected}
        if unknown := [label for label in sorted(added) if self._search.find(label) != label]:
            raise UserError(f"the code list has no {listed(unknown)}")
        reopens = before.finished > now.finished
        if len({*decided}) < len(decided) or reopens or (now.finished and now.unreadable):
            raise UserError("these decisions contradict each other; load the page again")
        for mark in {*now.spans} - {*before.spans}:
            if not (_stands_in(mark, suggested.fields) and mark.label in now.accepted):
                raise UserError("mark words of the note, for a code that is accepted")
        assigned = [x["label"] for x in suggested.suggestions if x["assigned"]]
        if now.finished > before.finished and (left := [x for x in assigned if x not in decided]):
            raise UserError(f"accept or reject {listed(left)} first")
        if now.finished and self._model.schema.exclusive and len(now.accepted) != 1:
            raise UserError("a note has exactly one diagnosis; accept one")


def _stands_in(mark: Mark, fields: Mapping[str, str]) -> bool:
    if mark.start is None or mark.start < 0 or not mark.text.strip():
        return False
    return fields.get(mark.column or "", "").startswith(mark.text, mark.start)
