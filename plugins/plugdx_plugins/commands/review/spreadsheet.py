"""Reads the decisions that coders wrote in a spreadsheet queue."""

import re

from plugdx.data import Table, fold
from plugdx.records import Reviewed
from plugdx_runtime import UserError

from .code_search import CodeSearch
from .day import Day
from .decisions import Decisions, codes

_ADVICE = "Write ok, none, the right codes (A; B), or changes to the model's (ok; -A; +B)"


def read_back(queue: Table, day: Day, search: CodeSearch, coder: str) -> int:
    """Store every row that has a decision, or none if one is unclear, and return their number.

    The ``day`` holds the queue's records, row for row.
    """
    own = queue.select([Reviewed.DECISION, "labels"], "a queue")
    sure = queue.texts(column) if (column := queue.find("sure")) else [None] * len(queue)
    decided: dict[str, Decisions] = {}
    for row, (cell, labels) in enumerate(zip(*map(queue.texts, own), strict=True)):
        if not cell:
            continue
        given = tuple(search.find(code) or code for code in codes(labels or ""))
        try:
            accepted = _accepted(cell, given, search)
            if day.file.schema.exclusive and len(accepted) != 1:
                raise UserError("a record has exactly one diagnosis")
        except UserError as error:
            raise UserError(f"{queue.where(row, own[0])}: {error}. {_ADVICE}") from None
        if not (note := day.note_at(row)):
            raise UserError(f"{queue.where(row)} has a decision, but no record. Remove it")
        before, note.automatic = day.decisions(note), sure[row] or ""
        decisions = Decisions(
            accepted=tuple(sorted(accepted)),
            rejected=tuple(sorted({*given, *before.rejected} - accepted)),
            spans=tuple(span for span in before.spans if span.label in accepted),
            finished=True,
        )
        if decided.setdefault(note.key, decisions) != decisions:
            raise UserError(
                f"{queue.where(row, own[0])}: an earlier row decides this record otherwise"
            )
    if not decided:
        raise UserError(
            f"{queue.source} has nothing in its column {Reviewed.DECISION!r}. {_ADVICE}"
        )
    # A decision that was read before keeps its coder and its time.
    new = {k: x for k, x in decided.items() if x.version != day.decisions(day.notes[k]).version}
    day.finish(new, coder)
    return len(decided)


def _accepted(cell: str, given: tuple[str, ...], search: CodeSearch) -> set[str]:
    def known(code: str) -> str:
        if label := search.find(code.strip()):
            return label
        raise UserError(f"{code.strip()!r} is not a code of the model or of --codes")

    cell = cell.lstrip("'")  # as it is typed in a spreadsheet before a plus or a minus
    parts = [cell] if search.find(cell) else re.split(r"[|;\n]", cell)
    items = [
        x.strip() for p in parts for x in ([p] if search.find(p.strip(" +-")) else p.split(","))
    ]
    items = [item for item in items if item]
    words = {fold(item) for item in items if not search.find(item)} & {"ok", "none"}
    changes = [item for item in items if item[0] in "+-" and not search.find(item)]
    whole = {known(x) for x in items if x not in changes and fold(x) not in words}
    if not items or bool(whole) + ("none" in words) + bool(changes or "ok" in words) > 1:
        raise UserError(f"{cell!r} can be read in two ways")
    if whole or "none" in words:
        return whole
    removed = {known(change[1:]) for change in changes if change[0] == "-"}
    if absent := removed - {*given}:
        raise UserError(f"the model did not give {min(absent)!r}, so it cannot be taken away")
    return {*map(known, given)} - removed | {known(x[1:]) for x in changes if x[0] == "+"}
