"""How one cell is read. Training and every kind of prediction share these rules."""

import math
import re
import unicodedata

import numpy as np

_BOOLEANS = {
    **dict.fromkeys(("1", "yes", "y", "true", "t"), True),
    **dict.fromkeys(("0", "no", "n", "false", "f"), False),
}
NOTHING = frozenset(("", "?", ".", "na", "n/a", "#n/a", "nan", "null"))
_NUMBER = re.compile(r"[+-]?(\d+([.,]\d*)?|[.,]\d+)(e[+-]?\d+)?", re.ASCII)
_DECIMAL = re.compile(r"(-?\d+)[.,](\d+)", re.ASCII)
_SCIENTIFIC = re.compile(r"-?\d(\.\d+)?e[+-]\d\d", re.ASCII)

TWO_WAY = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}", re.ASCII)
"""A number whose mark may be decimal or may group thousands."""
LARGEST = float(np.finfo(np.float32).max)


def fold(text: str) -> str:
    """A name or answer without its letter case, outer spaces and accent composition."""
    return unicodedata.normalize("NFC", text.strip().lower())


def spell(cell: object) -> str:
    """A cell as text, as a CSV file would hold it; an empty cell gives ``""``."""
    if isinstance(cell, str):
        return cell.strip()
    if cell is None or type(cell).__name__ in ("NAType", "NaTType"):  # without importing pandas
        return ""
    if isinstance(cell, bool | np.bool_):
        return "true" if cell else "false"
    if isinstance(cell, float | np.floating):
        return "" if math.isnan(cell) else str(cell).removesuffix(".0")
    return str(cell)


def category(cell: object) -> str:
    """The key under which two cells are one category: ``1``, ``1.0`` and ``1,0``, not ``01``."""
    text = fold(spell(cell))
    if _SCIENTIFIC.fullmatch(text):
        text = spell(float(text))
    parts = _DECIMAL.fullmatch(text)
    if parts and not _has_two_way_comma(text):
        text = f"{parts[1]}.{parts[2]}" if parts[2].strip("0") else parts[1]
    return "0" if text == "-0" else text


def boolean(cell: object) -> bool | None:
    """Yes or no in any common spelling; None for anything else."""
    return _BOOLEANS.get(category(cell))


def says_nothing(cell: object) -> bool:
    """Whether a cell stands for no answer where a number or a yes or no is due."""
    return fold(spell(cell)) in NOTHING


def number(cell: object) -> float:
    """A finite number, or NaN for a cell that says there is none. ValueError otherwise."""
    if isinstance(cell, float):
        value = float(cell)
    else:
        text = fold(spell(cell)).replace("\N{MINUS SIGN}", "-")
        if text in NOTHING:
            return math.nan
        if text.lstrip("+-") in ("inf", "infinity"):
            value = math.inf
        elif _has_two_way_comma(text):
            raise ValueError("is ambiguous: its comma may be decimal or may group thousands")
        elif _NUMBER.fullmatch(text):
            value = float(text.replace(",", "."))
        else:
            raise ValueError("is not a number")
    if abs(value) > LARGEST:
        raise ValueError("is infinite or too large")
    return value


def _has_two_way_comma(text: str) -> bool:
    return "," in text and TWO_WAY.fullmatch(text) is not None
