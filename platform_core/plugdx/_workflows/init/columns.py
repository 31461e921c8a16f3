"""Gives each column of a file its part in a config."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from plugdx_runtime import UserError
from plugdx_runtime.internal import boolean

from ..._tables import ReadOptions, Table, read_table
from ..._tables._inference import Inference, tally
from .clues import given_away, likely_missing

_FEW = 20


@dataclass(frozen=True)
class Request:
    """What the user has said: names or patterns for each part."""

    data: Path
    reading: ReadOptions
    targets: list[str]
    labels: list[str]
    text: list[str]
    id: list[str]
    patient: list[str]
    exclude: list[str]
    categorical: list[str]
    separator: str | None

    @property
    def is_notes(self) -> bool:
        return bool(self.text and self.labels)


@dataclass
class Draft:
    request: Request
    records: int
    #: Column -> its part, what was seen in it, and how many records answer it.
    columns: dict[str, tuple[str, str, int]] = field(default_factory=dict)
    #: The keys under ``data`` that name columns, apart from those set aside.
    keys: dict[str, Any] = field(default_factory=dict)
    #: Column -> why it is no question.
    aside: dict[str, str] = field(default_factory=dict)
    #: Guesses, which are left for the user to confirm.
    missing: dict[str, list[str]] = field(default_factory=dict)
    patient: str | None = None
    remarks: list[str] = field(default_factory=list)
    #: What training will refuse until the user settles it.
    problems: list[str] = field(default_factory=list)


def draft(request: Request) -> Draft:
    named = [*request.targets, *request.labels, *request.text, *request.id, *request.patient]
    table = read_table(request.data, request.reading, named)
    table = table.take(~table.blank)
    if not len(table):
        raise UserError(f"{table.source} has a header but no records")
    return _Drafter(request, table).run()


class _Drafter:
    def __init__(self, request: Request, table: Table) -> None:
        self.request, self.table = request, table
        self.draft = Draft(request, len(table))
        self.truths: dict[str, NDArray[np.float64]] = {}
        self.stated = table.select(request.categorical, "--categorical")

    def run(self) -> Draft:
        request, table, draft = self.request, self.table, self.draft
        parts: dict[str, str] = {}
        for key in ("id", "patient", "exclude", "text", "targets", "labels"):
            if patterns := getattr(request, key):
                columns = [c for c in table.select(patterns, f"--{key}") if c not in parts]
                parts |= dict.fromkeys(columns, key)
                draft.keys[key] = patterns[0] if key in ("id", "patient") else patterns
        labelled = [column for column, part in parts.items() if part in ("targets", "labels")]
        if not labelled:
            raise UserError(f"{table.source}: every target is also named by another option")
        for column in labelled:
            self._label(column, alone=len(labelled) == 1)
        for column in table.columns:
            if column not in labelled:
                self._input(column, parts.get(column))
        draft.columns = {column: draft.columns[column] for column in table.columns}
        if not {part for part, _, _ in draft.columns.values()} & {*_QUESTIONS, "text"}:
            raise UserError(
                f"{table.source} has no column that could be a question. For notes, give "
                "--text COLUMN --labels COLUMN."
            )
        return draft

    def _label(self, column: str, alone: bool) -> None:
        table, draft = self.table, self.draft
        missing = self.request.reading.missing_codes(column)
        found = table.infer(column, missing)
        asked = self.request.labels or not (found.numbers or found.content == "unreadable")
        joined = alone and asked and (found.content != "yes/no" or self.request.separator)
        if joined and (self.request.labels or self._may_be_labels(column, found)):
            draft.keys.pop("targets", None)
            draft.keys["labels"] = column
            if separator := self.request.separator or table.other_separator(column):
                draft.keys["separator"] = separator
            lists, _ = table.lists(column, separator or "|")
            count = len({code for codes in lists for code in codes})
            seen = f"{count:,} codes, joined by {separator or '|'!r}"
            draft.columns[column] = "labels", seen, found.answered
            return
        try:
            self.truths[column] = truth = table.booleans(column, missing)
            seen = tally(truth)
        except UserError as error:
            if not (codes := likely_missing(table, column, found, missing)):
                raise UserError(f"{error} If it is no target, add --exclude {column!r}.") from None
            draft.missing[column] = codes
            draft.problems.append(str(error))
            seen = "not only yes and no"
        draft.columns[column] = "target", seen, found.answered

    def _may_be_labels(self, column: str, found: Inference) -> bool:
        """Whether a lone target that is not yes or no can safely be taken for a list of codes."""
        answers = [text for text in self.table.texts(column) if text]
        if 2 * sum(boolean(text) is not None for text in answers) > len(answers):
            return False
        if empty := len(self.table) - len(answers):
            if found.distinct == 2 and not any("|" in text for text in answers):
                raise UserError(
                    f"{self.table.source}, column {column!r}: the target has two values, which are "
                    f"not yes and no, and {empty:,} empty cells. If those are unknown, recode the "
                    "column to yes and no. If they mean neither, name it with --labels."
                )
            self.draft.remarks.append(
                f"{column!r} is read as `labels`, so its {empty:,} empty cells mean no diagnosis. "
                "Where they mean unknown, fill in a code and list it under `missing`."
            )
        return True

    def _input(self, column: str, part: str | None) -> None:
        draft, missing = self.draft, self.request.reading.missing_codes(column)
        found = self.table.infer(column, missing)
        seen = "see below" if found.content == "unreadable" else found.reason
        if part == "exclude":
            part, seen = "set aside", "as asked"
        elif part is not None:
            seen = "as asked" if found.content == "unreadable" else seen
            if part == "id":
                self._point_out_repeats(column, found)
        elif column in self.stated:
            part, seen = "categorical", f"{found.distinct:,} categories, as asked"
        elif found.content == "identifier":
            part, seen = self._identifier(column, found), f"identifier: {seen}"
        elif self.request.is_notes:
            part, seen = "not read", "only the notes are"
        elif reason := _no_question(self.table, column, found, missing):
            part, seen = "set aside", reason
        else:
            part = "numeric" if found.content == "unreadable" else found.content
            if found.content == "unreadable":
                draft.problems.append(f"{found.reason} If it holds codes, list it as categorical.")
        if part == "set aside" and seen != "as asked":
            draft.aside[column] = seen
        if part == "categorical" and (found.numbers or column in self.stated):
            draft.keys.setdefault("categorical", []).append(column)
        if part in _QUESTIONS:
            self._point_out(column, found, missing)
        draft.columns[column] = part, seen, found.answered

    def _identifier(self, column: str, found: Inference) -> str:
        draft = self.draft
        if found.distinct == found.answered and "id" not in draft.keys:
            draft.keys["id"] = column
            return "id"
        self._point_out_repeats(column, found)
        return "not read" if self.request.is_notes else "set aside"

    def _point_out_repeats(self, column: str, found: Inference) -> None:
        draft = self.draft
        if found.distinct < found.answered and "patient" not in draft.keys:
            draft.patient = draft.patient or column
            draft.remarks.append(
                f"{column!r} repeats ({found.reason}). If it names patients, set `patient`, or "
                "one patient on both sides of a split will flatter the scores."
            )

    def _point_out(self, column: str, found: Inference, missing: list[str]) -> None:
        if codes := likely_missing(self.table, column, found, missing):
            self.draft.missing[column] = codes
        if found.distinct <= _FEW and (target := given_away(self.table, column, self.truths)):
            self.draft.remarks.append(
                f"{column!r} alone settles {target!r}. If it is not known before the diagnosis, "
                "add it to `exclude`."
            )


_QUESTIONS = ("yes/no", "numeric", "categorical")


def _no_question(table: Table, column: str, found: Inference, missing: list[str]) -> str | None:
    if found.content == "text":
        return f"free text: {found.reason}"
    if found.content in ("date", "empty"):
        return found.reason
    if found.distinct == 1 and found.content != "unreadable":
        has_gaps = found.content == "yes/no" and found.answered < len(table)
        is_tick_box = has_gaps and (table.booleans(column, missing) == 1).any()
        return None if is_tick_box else "constant"
    return None
