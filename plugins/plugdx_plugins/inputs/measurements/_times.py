"""Reads a column of times, which are numbers or dates, and compares them with a prediction's."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from plugdx import UserError
from plugdx.data import Table
from plugdx.inputs import Column

_YEAR_FIRST = r"\d{4}[-/]\d\d?[-/]\d\d?"
_YEAR_LAST = r"(\d\d?)([-/.])(\d\d?)[-/.](\d{4})"
_ZONE = r"\d:\d\d(?::\d\d(?:\.\d+)?)? ?(?:Z|[+-]\d\d(?::?\d\d)?)$"
_WIDEST_ZONE = 12  # hours by which a day may end later than it does in UTC
_DATES_AS_NUMBERS = {
    "a spreadsheet's serial numbers for dates": (25_569, 55_153),
    "dates without hyphens": (19_700_101, 20_501_231),
    "dates and minutes without hyphens": (1970e8, 2051e8),
    "dates and seconds without hyphens": (1970e10, 2051e10),
    "Unix time": (6.3e8, 2.6e9),
    "Unix time in milliseconds": (6.3e11, 2.6e12),
}
"""The numbers that stand for the dates from about 1970 to 2050, or from 1990 in Unix time."""


@dataclass(frozen=True)
class Times:
    hours: Column
    """Numbers as they are, and dates as hours since 1970. An empty cell is NaN."""
    is_day: Column
    """Whether a date has no time of day. Databases write that as midnight, so midnight counts."""
    clock: str
    """``number``; ``zoned`` or ``local``, by the dates that have a time of day; or ``day``."""

    def take(self, rows: Any) -> "Times":
        return Times(self.hours[rows], self.is_day[rows], self.clock)

    def since(self, start: "Times") -> tuple[Column, Column]:
        """Each time counted from one time of prediction, and the latest that it may really be."""
        if np.isnan(start.hours[0]):
            raise ValueError("the record has measurements, so it needs its time of prediction")
        clock = "local" if start.is_day[0] else start.clock
        if self.clock != clock and (self.clock != "day" or clock == "number"):
            raise ValueError(
                "this time cannot be compared with those of the measurements. Write them all as "
                "numbers, all as dates with a time zone, or all as dates without one"
            )
        times = self.hours - start.hours[0]
        slack = 0 if start.is_day[0] else 24 + _WIDEST_ZONE * (clock == "zoned")
        return times, times + slack * self.is_day


def read_times(table: Table, column: str) -> Times:
    distinct, index = table.distinct(column)
    texts = pd.Series(distinct, dtype=str)
    if not texts.str.match(f"{_YEAR_FIRST}|{_YEAR_LAST}").any():
        return Times(table.numbers(column), np.zeros(len(table), bool), "number")

    def refuse(wrong: Any, problem: str) -> None:
        if (rows := np.asarray(wrong)[index]).any():
            place = table.where(row := int(rows.argmax()), column)
            raise UserError(f"{place}: {distinct[index[row]][:40]!r} {problem}")

    given, zoned = texts != "", texts.str.contains(_ZONE)
    day_first = _hours(texts.str.replace(f"^{_YEAR_LAST}", r"\4-\3-\1", regex=True))
    month_first = day_first
    if texts.str.match(r"\d\d?[-/]").any():
        month_first = _hours(texts.str.replace(f"^{_YEAR_LAST}", r"\4-\1-\3", regex=True))
    hours, other = sorted([day_first, month_first], key=lambda each: np.isnan(each).sum())
    refuse(given & np.isnan(hours), "is not a date such as 2026-03-31 14:30. Correct it")
    if np.isnan(other).sum() == np.isnan(hours).sum():
        problem = "may have the day or the month first. Write dates as 2026-03-31"
        refuse(given & (hours != other), problem)
    is_day = ~zoned & (hours % 24 == 0)
    timed = given & ~is_day
    if zoned.any():
        refuse(timed & ~zoned, "has no time zone, and other times in its column have one")
    clock = "zoned" if zoned.any() else "local" if timed.any() else "day"
    return Times(hours[index], is_day.to_numpy()[index], clock)


def refuse_dates_as_numbers(times: Times, place: str) -> None:
    """As numbers they would need no time of prediction, and would not count in hours."""
    if times.clock != "number" or not len(times.hours):
        return
    least, greatest = times.hours.min(), times.hours.max()
    for what, (low, high) in _DATES_AS_NUMBERS.items():
        if low <= least and greatest <= high:
            raise UserError(
                f"{place} has times such as {least:.14g}, which look like {what}. Write dates as "
                "2026-03-31 14:30. If they are not dates, train and predict with a larger unit"
            )


def _hours(texts: "pd.Series[str]") -> Column:
    """NaN for anything but a whole date. A year alone could be any time in it."""
    dates = texts.where(texts.str.match(_YEAR_FIRST))
    moments = pd.to_datetime(dates, format="ISO8601", utc=True, errors="coerce")
    return ((moments - pd.Timestamp(0, tz="UTC")) / pd.Timedelta(hours=1)).to_numpy(float)
