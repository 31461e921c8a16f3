"""Which numbers of a question are strays, and which later answers are too far out to trust."""

import math
import warnings

import numpy as np
from numpy.typing import NDArray
from pandas import DataFrame

from plugdx_runtime import DataWarning
from plugdx_runtime.internal import spell

from .._tables import Table, read_table
from .records import Records
from .schema import Schema

Floats = NDArray[np.float64]

_ENOUGH = 10  # answers, before one can be told from the rest
_TAIL = 6  # the outermost values, whose spacing says how far a tail reaches
_FALSE_FLAGS = 0.005  # the share of records like the training records that may be flagged


def strays(values: Floats) -> NDArray[np.bool_]:
    """Which values a wide gap parts from the rest, such as a date among temperatures."""
    distinct, counts = np.unique(values[~np.isnan(values)], return_counts=True)
    if counts.sum() < _ENOUGH or len(distinct) < 3:
        return np.zeros(len(values), bool)
    low, high = -_last_before_gap(-distinct[::-1], counts[::-1]), _last_before_gap(distinct, counts)
    return (values < low) | (values > high)


def describe_strays(table: Table, column: str, values: Floats) -> str | None:
    """A message that names the farthest stray among a column's ``values``, if it has any."""
    if not (stray := strays(values)).any():
        return None
    rest = values[~stray & ~np.isnan(values)]
    row = int(np.where(stray, np.abs(values - np.median(rest)), 0).argmax())
    more = f", as do {stray.sum() - 1} more" if stray.sum() > 1 else ""
    return (
        f"{table.where(row, column)}: {spell(values[row])} lies far from the other answers "
        f"({rest.min():g} to {rest.max():g}){more}. The model's scale and limits leave it out. "
        "Correct it if it is a slip, or list it under `missing` if it means no answer"
    )


def warn_of_strays(source: Table | DataFrame, schema: Schema, records: Records) -> None:
    """``records`` are every row of ``source``."""
    table = source if isinstance(source, Table) else read_table(source)
    for name in (q.name for q in schema.questions if q.kind == "numeric"):
        if stray := describe_strays(table, name, records.columns.get(name, np.empty(0))):
            warnings.warn(stray, DataWarning, stacklevel=4)


def _last_before_gap(distinct: Floats, counts: NDArray[np.intp]) -> float:
    """A gap must be wide beside the spacing just below it, so that a long tail is no stray, and
    beside the spread of all below it: the more values lie past it, the wider."""
    first = np.arange(2, len(distinct))  # each candidate for the first stray
    edge, gap = distinct[first - 1], np.diff(distinct)[1:]
    spread = 2 * edge - distinct[(first - 1) // 2] - distinct[first // 2]
    past = np.cumsum(counts[::-1])[::-1][first]
    share = past / (counts.sum() - counts.max())  # most answers may be one value, such as 0
    needed = np.where(past == 1, 0.2, np.where(share <= 0.25, 1 + 200 * share, np.inf))
    for place in first[gap > needed * spread]:
        if distinct[place] - distinct[place - 1] > 6 * _mean_excess(distinct[:place]):
            return float(distinct[place - 1])
    return float(distinct[-1])


def usual_range(values: Floats, records: int, questions: int) -> tuple[float, float]:
    """The range of ``values``, widened by as much as new ``records`` of their kind need.

    Past the greatest value an exponential tail holds ``exp(-distance / mean excess) / records``
    of new records. Both tails of all the numeric ``questions`` share `_FALSE_FLAGS`.
    """
    ordered = np.sort(values)
    low, high = float(ordered[0]), float(ordered[-1])
    reach = max(math.log(2 * questions / (_FALSE_FLAGS * records)), 1)
    below, above = (
        max(reach * _mean_excess(side), 0.1 * (high - low)) for side in (-ordered[::-1], ordered)
    )
    floor = low * math.exp(-reach) if low >= 0 else -math.inf  # 0 is far from any weight or rate
    return max(low - below, floor), high + above


def _mean_excess(ordered: Floats) -> float:
    tail = ordered[-_TAIL - 1 :]
    return float((tail[1:] - tail[0]).mean()) if len(tail) > 1 else 0.0
