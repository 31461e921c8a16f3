"""What a reader of the data would point out. Each is a guess, so none is acted on."""

import re

import numpy as np
from numpy.typing import NDArray

from plugdx_runtime.internal import NOTHING, category, spell

from ..._tables import Table
from ..._tables._inference import Inference

_SENTINEL = re.compile(r"-?(9+|9+[78]|7{2,}|8{2,})|-1")
_NO_ANSWER = frozenset(("?", ".", "-", "na", "n/a", "null", "nan", "unknown", "missing", "refused"))
_SAMPLE = 5_000
_ENOUGH = 10


def likely_missing(table: Table, column: str, found: Inference, missing: list[str]) -> list[str]:
    """Codes such as 9, 99 and -999 that lie apart from the other answers, and words for none."""
    if found.content in ("identifier", "date", "text", "yes/no"):
        return []
    if not found.numbers:
        known = set(map(category, missing))
        texts = {category(text): text for text in table.distinct(column)[0]}
        words = _NO_ANSWER - known - (set() if found.content == "categorical" else NOTHING)
        return [text for key, text in texts.items() if key in words]
    values = table.numbers(column, missing)
    seen = np.unique(values[~np.isnan(values)])
    suspects = [value for value in (*seen[:3], *seen[3:][-3:]) if _SENTINEL.fullmatch(spell(value))]
    rest = np.setdiff1d(seen, suspects)
    if not len(rest):
        return []
    low, high = rest[0], rest[-1]

    def stands_apart(value: float) -> bool:
        gap = max(value - high, low - value)
        is_spike = (values == value).sum() > 2 * (values == (high if value > high else low)).sum()
        return gap > max((high - low) / 2, 2) or (gap > 2 and is_spike) or value < 0 <= low

    return [spell(value) for value in suspects if stands_apart(value)]


def given_away(table: Table, column: str, truths: dict[str, NDArray[np.float64]]) -> str | None:
    """A target that this column's few answers settle in every record, if there is one."""
    codes = table.distinct(column)[1][:_SAMPLE]
    size = int(codes.max()) + 1
    for target, truth in truths.items():
        yes, no = (np.bincount(codes[truth[:_SAMPLE] == side], minlength=size) for side in (1, 0))
        if min(yes.sum(), no.sum()) >= max(_ENOUGH, size) and not (yes * no).any():
            return target
    return None
