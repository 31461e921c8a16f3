"""Which questions apply to a record, and what its calculated answers are.

A form takes an empty answer for a blank. A consultation cannot, for it may yet be given. So an
answer is forbidden, and a calculation made, only where no further answer could change that. The
page has a port of this module.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from graphlib import TopologicalSorter
from itertools import repeat

import numpy as np
from numpy.typing import NDArray

from .. import _cells
from .._entries import QuestionEntry
from .answers import BadCell, Column, distinct_cells
from .dates import days_since_epoch
from .rules import impossible
from .trees import UNKNOWN, Code, Value, equal, evaluate, references

ENTERED = "{} (as entered)"
"""The column that holds a question's codes for no answer, once its own is read as numbers."""

_Values = dict[str, list[Value]]
_Masks = Mapping[str, NDArray[np.bool_]]
_cached = lru_cache(maxsize=None, typed=True)  # a Code equals its number, but is not the same


@dataclass(frozen=True)
class Followed:
    """Records after the form's rules."""

    columns: Mapping[str, Column]
    """Without the answers that are forbidden, and with those that are calculated."""
    forbidden: _Masks
    aside: _Masks
    """Where a cell does not count. That is no fault if it only says that nobody asked."""
    applies: _Masks
    """For each question with a rule: where an empty answer would be a gap."""
    given: Mapping[str, list[Value]]
    """The answers and dates as rules read them."""


def depends_on(question: QuestionEntry) -> list[str]:
    """The questions that its condition and its calculation read."""
    return references(["and", question["when"], question["calculation"]])


def dates_read(question: QuestionEntry) -> list[str]:
    """The dates that its condition and its calculation read. They are no questions."""
    return references(["and", question["when"], question["calculation"]], "date")


class Branching:
    """The conditions and calculations of some questions. False if they have none."""

    def __init__(self, questions: Sequence[QuestionEntry]) -> None:
        by_name = {question["name"]: question for question in questions}
        needs = {name: depends_on(q) for name, q in by_name.items() if _has_rule(q)}
        self._questions = {name: by_name[name] for name in TopologicalSorter(needs).static_order()}
        """Those that have a rule or are read by one, each after all that it depends on."""
        self._needs = {name: [*needs[name], *dates_read(by_name[name])] for name in needs}
        self.dates = list(dict.fromkeys(date for q in questions for date in dates_read(q)))
        self._readers = {name: _reader(q) for name, q in self._questions.items()}
        self._readers |= dict.fromkeys(self.dates, _date)

    def __bool__(self) -> bool:
        return bool(self._needs)

    def follow(self, columns: Mapping[str, Column], size: int) -> Followed:
        """Apply the rules to ``size`` records."""
        self._check_dates(columns)
        given, columns = self._given(columns, size), dict(columns)
        _, shown = self._settle(given, dict.fromkeys(given, np.ones(size, bool)))
        hidden = {}
        for name in self._needs:
            if (unasked := self._unasked(name)) is not None:
                hidden[name] = ~shown[name] & np.array([v == unasked for v in given[name]], bool)
                rows = zip(given[name], hidden[name].tolist(), strict=True)
                given[name] = [None if gone else value for value, gone in rows]
        values, allowed = self._settle(given, {})
        forbidden, aside, applies = {}, {}, {}
        for name in self._needs:
            question = self._questions[name]
            answered = np.array([value is not None for value in given[name]], bool)
            forbidden[name] = answered & ~allowed[name]
            for row in np.flatnonzero(forbidden[name]):  # a code for no answer contradicts nothing
                forbidden[name][row] = not _is_code(question, given[name][row])
            applies[name] = shown[name] | (answered & allowed[name])
            aside[name] = ~allowed[name] | hidden.get(name, False)
            if name in columns and aside[name].any():
                columns[name] = only_where(~aside[name], columns[name])
            if question["calculation"] is not None:
                columns[name] = _calculated(question, columns.get(name), values[name], answered)
                applies[name] = answered & allowed[name]
        return Followed(columns, forbidden, aside, applies, given)

    def waiting(self, followed: Followed, closed: _Masks) -> dict[str, list[frozenset[str]]]:
        """For each question with a rule, the questions to ask next on its account in each record.

        That is itself if it can be asked now, and none if it is settled or does not apply.
        ``closed`` says where a question was asked, so that it is blank if it has no answer.
        """
        values, _ = self._settle(followed.given, closed)
        return {
            name: [value if isinstance(value, frozenset) else UNKNOWN for value in values[name]]
            for name in self._needs
        }

    def excluded(self, followed: Followed, closed: _Masks) -> _Masks:
        """For each question with a rule: where it cannot apply, if ``closed`` gaps are blank."""
        return {name: ~may for name, may in self._settle(followed.given, closed)[1].items()}

    def dates_due(self, followed: Followed, closed: _Masks) -> dict[str, list[str]]:
        """For one record: each question whose rules wait for dates, and those dates."""
        if not self.dates:
            return {}
        values = {name: rows[0] for name, rows in self._settle(followed.given, closed)[0].items()}
        values |= {date: frozenset([date]) for date in self.dates if values[date] == UNKNOWN}
        due = {}
        for name, question in self._questions.items():
            results = [evaluate(question[rule], values) for rule in ("when", "calculation")]
            waits = UNKNOWN.union(*(result for result in results if isinstance(result, frozenset)))
            dates = [date for date in self.dates if date in waits]
            if dates and isinstance(values[name], frozenset):
                due[name] = dates
        return due

    def _check_dates(self, columns: Mapping[str, Column]) -> None:
        """A date must be readable unless the records bring what is worked out from it."""
        absent = [q["calculation"] for name, q in self._questions.items() if name not in columns]
        for date in columns.keys() & references(["and", *absent], "date") if self.dates else ():
            cells, index = distinct_cells(columns[date])
            for place, cell in enumerate(cells):
                if not _cells.says_nothing(cell) and days_since_epoch(cell) is None:
                    row = int(np.argmax(index == place))
                    raise BadCell(date, row, "is not a date that is written as 2026-01-31")

    def _unasked(self, name: str) -> Value:
        """What a file may hold for a question that was never shown: no tick, or its ``blank``."""
        question = self._questions[name]
        return False if question["multiple"] else self._readers[name](question["blank"])

    def _given(self, columns: Mapping[str, Column], size: int) -> _Values:
        given: _Values = {}
        for name, read in self._readers.items():
            if (column := columns.get(name)) is not None:
                if (codes := columns.get(ENTERED.format(name))) is not None:
                    column = np.where(codes.astype(bool), codes, column)
                cells, index = distinct_cells(column)
                given[name] = np.array([read(cell) for cell in cells], object)[index].tolist()
            else:
                given[name] = [read(None)] * size
        return given

    def _settle(self, given: Mapping[str, list[Value]], closed: _Masks) -> tuple[_Values, _Masks]:
        """Each question's value, and whether it may apply. What is not closed may be answered."""
        values = {date: given[date] for date in self.dates}
        allowed = {}
        for name, question in self._questions.items():
            itself = frozenset([name])
            rows = zip(
                given[name],
                closed[name].tolist() if name in closed else repeat(False),
                strict=False,
            )
            values[name] = [itself if v is None and not is_closed else v for v, is_closed in rows]
            if (needs := self._needs.get(name)) is not None:
                step = _cached(partial(_step, question, needs))
                steps = list(map(step, values[name], *(values[other] for other in needs)))
                values[name] = [value for value, _ in steps]
                allowed[name] = np.array([may for _, may in steps], bool)
        return values, allowed


def only_where(kept: NDArray[np.bool_], column: Column) -> Column:
    """A copy that is empty elsewhere."""
    copy = column.copy()
    copy[~kept] = None  # NaN among numbers
    return copy


def _has_rule(question: QuestionEntry) -> bool:
    return question["when"] is not None or question["calculation"] is not None


def _step(
    question: QuestionEntry, needs: list[str], own: Value, *others: Value
) -> tuple[Value, bool]:
    answers = dict(zip(needs, others, strict=True))
    when, calculation = question["when"], question["calculation"]
    holds = True if when is None else evaluate(when, answers)
    if not (holds or holds == UNKNOWN):
        return None, False
    if not isinstance(own, frozenset) and (own is not None or calculation is None):
        # An export holds what its form worked out from a code, such as 99 days as 14.1 weeks.
        has_code = any(isinstance(other, Code) for other in others)
        result = evaluate(calculation, answers) if has_code else None
        return result if isinstance(result, Code) and _is_close(own, result) else own, True
    if holds and isinstance(holds, frozenset):
        return holds, True
    result = UNKNOWN if calculation is None else evaluate(calculation, answers)
    return own if result == UNKNOWN else result, True


def _is_code(question: QuestionEntry, value: Value) -> bool:
    return _cells.category(value) in map(_cells.category, question["entered_codes"])


def _is_close(given: Value, result: float) -> bool:
    return isinstance(given, float) and abs(given - result) <= 1e-3 * abs(result)


def _date(cell: object) -> Value:
    return UNKNOWN if (days := days_since_epoch(cell)) is None else days


def _reader(question: QuestionEntry) -> Callable[[object], Value]:
    """A function from a cell to the value that rules see, even a choice listed as missing."""
    missing = {"", *map(_cells.category, question["missing"])}
    entered = set(map(_cells.category, question["entered_codes"]))
    if question["form"] == "number":
        return partial(_number, question, missing, entered)
    missing -= entered | set(map(_cells.category, question["choices"]))
    meanings = {_cells.category(other): code for other, code in question["synonyms"].items()}

    def read(cell: object) -> Value:
        if (key := _cells.category(cell)) in missing:
            return None
        text = meanings.get(key, _cells.spell(cell))
        truth = _cells.boolean(text) if question["yes_no"] or question["multiple"] else None
        return text if truth is None else truth

    return read


def _number(question: QuestionEntry, missing: set[str], entered: set[str], cell: object) -> Value:
    try:
        if _cells.category(cell) in entered:
            return Code(_cells.number(cell))
        value = (
            math.nan if _cells.category(cell) in missing else _cells.number(cell, question["unit"])
        )
    except ValueError:
        return _cells.spell(cell)  # the coder refuses it, and says why
    return (
        None
        if math.isnan(value) or impossible(question, np.array([value], np.float32))[0]
        else value
    )


def _calculated(
    question: QuestionEntry, column: Column | None, values: list[Value], answered: NDArray[np.bool_]
) -> Column:
    """The column, with the calculation's result wherever no answer was given directly."""
    cell = _cached(partial(_cell, question))
    results = np.array([cell(value) for value in values], object)
    if column is not None:
        answered = answered & np.array([not isinstance(value, Code) for value in values], bool)
        results[answered] = column[answered]
    is_numbers = question["form"] == "number" and (column is None or column.dtype.kind == "f")
    return results.astype(np.float64) if is_numbers else results


def _cell(question: QuestionEntry, value: Value) -> float | str | None:
    if value is None or isinstance(value, frozenset | Code):
        return None
    if question["form"] == "number":
        number = evaluate(["+", value, 0.0], {})
        return number if isinstance(number, float) else None
    known = (code for code in (*question["categories"], *question["choices"]) if equal(value, code))
    return next(known, _cells.spell(value if isinstance(value, str) else float(value)))
