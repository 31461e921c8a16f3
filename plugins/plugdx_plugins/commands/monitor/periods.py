"""Reads a column of dates, and divides its days into periods."""

import re
from collections import Counter
from collections.abc import Callable, Iterable
from contextlib import suppress
from datetime import date, timedelta
from statistics import median

import numpy as np
import pandas as pd

from plugdx.data import NOTHING, Table, fold
from plugdx.outcomes import Array
from plugdx_runtime import UserError

UNDATED = date.max.toordinal()
_MOST_PERIODS, _USUAL_RECORDS = 36, 50
_TIME = r"(?:[T ,].*)?"
_YEAR_FIRST = re.compile(rf"([12]\d\d\d)(?:[-/.](\d\d?)(?:[-/.](\d\d?){_TIME})?|(\d\d)(\d\d))?")
_YEAR_LAST = re.compile(rf"(\d\d?)([-/.])(\d\d?)\2([12]\d\d\d){_TIME}")
_IN_WORDS = re.compile(r"(?=.*[A-Za-z]{3})(?=.*\b[12]\d\d\d\b).{8,40}")
_UNITS: list[tuple[Callable[[date], date], Callable[[date], str]]] = [
    (lambda day: day, str),
    (lambda day: day - timedelta(day.weekday()), "week of {}".format),
    (lambda day: day.replace(day=1), "{:%Y-%m}".format),
    (
        lambda x: date(x.year, x.month - (x.month - 1) % 3, 1),
        lambda x: f"{x:%Y} Q{x.month // 3 + 1}",
    ),
    (lambda day: date(day.year, 1, 1), "{:%Y}".format),
]
"""From the finest: each unit's first day, and its name."""


class Periods:
    """It takes a pass over the file: only all of it shows the order of day and month, and its span.

    A day is an ordinal, and a period is known by its first day.
    """

    def __init__(self, blocks: Iterable[Table], column: str) -> None:
        self.column = column
        counts, faults, source = {True: Counter[int](), False: Counter[int]()}, [], ""
        for table in blocks:
            source = table.source
            for day_first in list(counts):
                try:
                    counts[day_first].update(self._days(table, day_first).tolist())
                except UserError as fault:
                    faults.append(fault)
                    del counts[day_first]
            if not counts:
                raise faults[0]
        if len(counts) == 2 and counts[True] != counts[False]:
            raise UserError(
                f"{source}: the dates in {column!r} may have the day or the month first. "
                "Write them as 2026-03-31"
            )
        self._day_first, days = counts.popitem()
        if not days.keys() - {UNDATED}:
            raise UserError(f"{source}: the column {column!r} holds no date")
        self.undated = days.pop(UNDATED, 0)
        self.dated = sorted(days)
        """The days that have records, in order."""
        self._first, self._name = _UNITS[_unit_for(days)]
        self._starts = {day: self._first(date.fromordinal(day)).toordinal() for day in days}

    def days(self, table: Table) -> Array:
        return self._days(table, self._day_first)

    def start(self, day: int) -> int:
        return self._starts.get(day, UNDATED)

    def name(self, day: int) -> str:
        return self._name(self._first(date.fromordinal(day)))

    def _days(self, table: Table, day_first: bool) -> Array:
        (column,) = table.select([self.column], "--by")[:1]
        texts, index = table.distinct(column)
        days = np.full(len(texts), UNDATED)
        for place in np.unique(index):
            if texts[place] and fold(texts[place]) not in NOTHING:
                if (day := _date(texts[place], day_first)) is None:
                    raise UserError(
                        f"{table.where(int(np.argmax(index == place)), column)}: "
                        f"{texts[place][:40]!r} is no date, or is written unlike the others. "
                        "Write dates as 2026-03-31"
                    )
                days[place] = day.toordinal()
        return days[index]


def _date(text: str, day_first: bool) -> date | None:
    with suppress(ValueError):
        if found := _YEAR_FIRST.fullmatch(text):
            year, month, day = [*map(int, filter(None, found.groups())), 1, 1][:3]
            return date(year, month, day)
        if found := _YEAR_LAST.fullmatch(text):
            day, month = int(found[1]), int(found[3])
            day, month = (day, month) if day_first or found[2] == "." else (month, day)
            return date(int(found[4]), month, day)
        if _IN_WORDS.fullmatch(text):
            return date.fromordinal(pd.Timestamp(text).toordinal())
    return None


def _unit_for(days: Counter[int]) -> int:
    """The finest whose periods are few and large enough, while there are still two."""
    sizes = [Counter[date]() for _ in _UNITS]
    for day, count in days.items():
        for each, (first, _) in zip(sizes, _UNITS, strict=True):
            each[first(date.fromordinal(day))] += count
    for unit, each in enumerate(sizes[:-1]):
        if all(day == _UNITS[max(unit + 1, 2)][0](day) for day in each) and len(each) > 1:
            continue  # the dates name only months or years
        enough = median(each.values()) >= _USUAL_RECORDS or len(sizes[unit + 1]) == 1
        if enough and len(each) <= _MOST_PERIODS:
            return unit
    return len(_UNITS) - 1
