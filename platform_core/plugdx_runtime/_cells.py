"""How one cell is read. Training and every kind of prediction share these rules."""

import math
import re
import unicodedata
from numbers import Real

import numpy as np

_BOOLEANS = {
    **dict.fromkeys(("1", "yes", "y", "true", "t"), True),
    **dict.fromkeys(("0", "no", "n", "false", "f"), False),
}
_NO_NUMBER = frozenset(("", "?", "na", "n/a", "nan", "."))
_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?", re.ASCII)
_WHOLE = re.compile(r"(-?\d+)\.0+", re.ASCII)
_LARGEST = float(np.finfo(np.float32).max)


def fold(text: str) -> str:
    """A name or answer without its letter case, outer spaces and accent composition."""
    return unicodedata.normalize("NFC", text.strip().lower())


def spell(cell: object) -> str:
    """A cell as text, as a CSV file would hold it; an empty cell gives ``""``."""
    if isinstance(cell, str):
        return cell.strip()
    if cell is None:
        return ""
    if isinstance(cell, bool | np.bool_):
        return "true" if cell else "false"
    if isinstance(cell, float | np.floating):
        return "" if math.isnan(cell) else str(cell).removesuffix(".0")
    return str(cell)


def category(cell: object) -> str:
    """The key under which two cells are one category: ``1`` and ``1.0``, but not ``01``."""
    text = fold(spell(cell))
    whole = _WHOLE.fullmatch(text)
    return whole[1] if whole else text


def boolean(cell: object) -> bool | None:
    """Yes or no in any common spelling; None for anything else."""
    return _BOOLEANS.get(category(cell))


def number(cell: object) -> float:
    """A finite number, or NaN for a cell that says there is none. ValueError otherwise."""
    if isinstance(cell, Real) and not isinstance(cell, bool):
        value = float(cell)
    else:
        text = fold(spell(cell))
        if text in _NO_NUMBER:
            return math.nan
        if not _NUMBER.fullmatch(text):
            raise ValueError("is not a number")
        value = float(text)
    if abs(value) > _LARGEST:
        raise ValueError("is infinite or too large")
    return value
