"""Some measures, period by period, and their figure."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import date
from textwrap import fill
from typing import TypedDict

import numpy as np
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter, date2num
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from plugdx.drawing import BLUE, GREY, ORANGE, as_svg, sheet, short
from plugdx.drift import Change, Wording
from plugdx.outcomes import FEWEST

from .certificate import Follower
from .findings import Compared
from .periods import UNDATED, Periods
from .watch import Watch

MOST_PANELS = 6


class Trend(TypedDict):
    subject: str
    measure: str
    is_share: bool
    reference: float
    days: list[str]
    """The first day of each period."""
    values: list[float]
    """Each period's value."""
    alarms: list[bool]
    """Whether each period raised an alarm."""


def measure_trend(watch: Watch, compared: Compared, key: tuple[str, str]) -> Iterator[Trend]:
    """The median of a number, and otherwise the share that its sentence speaks of."""
    changes = {start: each[key] for start, each in compared.periods.items() if key in each}
    if not changes:
        return
    worst = max(changes.values(), key=lambda change: (change.alarm, change.shift.moved))
    measure, place = worst.measure, (words := Wording(worst, watch.model.schema)).bin
    values = {start: _value(change, place) for start, change in changes.items()}
    known = {start: value for start, value in values.items() if value is not None}
    if not known:
        return
    stored = np.nan_to_num(np.array(measure["counts"], float))
    yield Trend(
        subject=words.subject,
        measure=words.title,
        is_share="edges" not in measure or measure["kind"] == "words",
        reference=measure.get("median", round(float(stored[place] / stored.sum()), 3)),
        days=[str(date.fromordinal(start)) for start in known],
        values=list(known.values()),
        alarms=[changes[start].alarm for start in known],
    )


def error_trend(follower: Follower, periods: Periods) -> Iterator[Trend]:
    totals: dict[int, np.ndarray] = defaultdict(lambda: np.zeros(3))
    for day in sorted(follower.totals.keys() - {UNDATED}):
        totals[periods.start(day)] += follower.totals[day]
    if known := {
        start: own[1] / own[2] for start, own in totals.items() if own[0] >= FEWEST and own[2]
    }:
        yield Trend(
            subject="Certificate",
            measure="error, and what is allowed",
            is_share=True,
            reference=follower.promise.allowed,
            days=[str(date.fromordinal(start)) for start in known],
            values=[round(float(value), 3) for value in known.values()],
            alarms=[False] * len(known),
        )


def _value(change: Change, place: int) -> float | None:
    """A count that is small stands as half the least that may be shown. Two such say nothing."""
    if "edges" in change.measure:
        return change.median
    counts = np.array([change.now[place], change.now.sum() - change.now[place]])
    if (small := (counts > 0) & (counts < FEWEST)).all():
        return None
    counts[small] = FEWEST / 2
    return round(float(counts[0] / counts.sum()), 3)


@as_svg
def draw_trends(trends: Sequence[Trend]) -> Figure:
    columns = 3 if len(trends) > 4 else min(len(trends), 2 + (len(trends) == 3))
    rows = -(-len(trends) // columns)
    figure, first = sheet(2.6 * rows), None
    for place, trend in enumerate(trends, 1):
        axes = figure.add_subplot(rows, columns, place, sharex=first)
        first, values = first or axes, np.array(trend["values"])
        days = np.array([date2num(date.fromisoformat(day)) for day in trend["days"]])
        axes.axhline(trend["reference"], color=GREY, linestyle="--", linewidth=1)
        axes.plot(days, values, color=BLUE, marker="o", markersize=3.5)
        alarms = np.array(trend["alarms"], bool)
        axes.plot(days[alarms], values[alarms], "D", color=ORANGE, markersize=6)
        axes.set_title(f"{short(trend['subject'])}\n{fill(short(trend['measure'], 60), 40)}")
        low, high = min(0, *values, trend["reference"]), max(0, *values, trend["reference"])
        axes.set_ylim(low - (margin := 0.06 * (high - low or 1)), high + margin)
        if trend["is_share"]:
            axes.yaxis.set_major_formatter(PercentFormatter(1))
        axes.xaxis.set_major_locator(locator := AutoDateLocator(minticks=2, maxticks=7))
        axes.xaxis.set_major_formatter(ConciseDateFormatter(locator))
    return figure
