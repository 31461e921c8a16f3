"""How one cell is read. Training and every kind of prediction share these rules."""

import math
import re
import unicodedata
from collections.abc import Callable

import numpy as np

from ._units import SAME, Factors, converted, unit_conversion, unit_key, unit_name

_BOOLEANS = {
    **dict.fromkeys(("1", "yes", "y", "true", "t", "checked"), True),
    **dict.fromkeys(("0", "no", "n", "false", "f", "unchecked"), False),
}
NOTHING = frozenset(("", "?", ".", "na", "n/a", "#n/a", "nan", "null"))
_NUMBER = re.compile(r"[+-]?(\d+([.,]\d*)?|[.,]\d+)(e[+-]?\d+)?", re.ASCII)
_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}([.,' ])\d{3}(\1\d{3})*((?!\1)[.,]\d+)?", re.ASCII)
_WITH_UNIT = re.compile(r"(.*?\d) ?([^\d .,'+-].*)", re.ASCII)
_QUOTED_UNIT = re.compile(r"(.*?\d) '(.*)'", re.ASCII)
_DIGIT = re.compile(r"\d")
_MARKS = str.maketrans("−－＋．，٫٬’\xa0\u2009\u202fºµ", "--+.,.''   °μ") | {
    ord("℃"): "°c",
    ord("℉"): "°f",
}
_DECIMAL = re.compile(r"(-?\d+)[.,](\d+)", re.ASCII)
_SCIENTIFIC = re.compile(r"-?\d(\.\d+)?e[+-]\d\d", re.ASCII)

TWO_WAY = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}", re.ASCII)
"""A number whose mark may be decimal or may group thousands."""
LARGEST = float(np.finfo(np.float32).max)


def fold(text: str) -> str:
    """A name or answer without its letter case, outer spaces and accent composition.

    Args:
        text: As it is written.

    >>> plugdx.data.fold(" Malaria")
    'malaria'
    """
    return unicodedata.normalize("NFC", text.strip().lower())


def spell(cell: object) -> str:
    """A cell as text, as a CSV file would hold it; an empty cell gives ``""``.

    Args:
        cell: Of any type.

    >>> plugdx.inputs.spell(38.0), plugdx.inputs.spell(None)
    ('38', '')
    """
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
    """The key under which two cells are one category: ``1``, ``1.0`` and ``1,0``, not ``01``.

    Args:
        cell: Of any type.

    >>> plugdx.inputs.category(" Pos"), plugdx.inputs.category("1,0")
    ('pos', '1')
    """
    if isinstance(cell, float) and 1e-4 <= abs(cell) < 1e16:  # the same key, several times faster
        return float.__repr__(cell).removesuffix(".0")
    text = fold(spell(cell))
    if _SCIENTIFIC.fullmatch(text):
        text = spell(float(text))
    parts = _DECIMAL.fullmatch(text)
    if parts and not _has_two_way_comma(text):
        text = f"{parts[1]}.{parts[2]}" if parts[2].strip("0") else parts[1]
    return "0" if text == "-0" else text


def boolean(cell: object) -> bool | None:
    """Yes or no in any common spelling; None for anything else.

    Args:
        cell: Of any type.

    >>> plugdx.inputs.boolean("Y"), plugdx.inputs.boolean("unknown")
    (True, None)
    """
    return _BOOLEANS.get(category(cell))


def says_nothing(cell: object) -> bool:
    """Whether a cell stands for no answer where a number or a yes or no is due."""
    return fold(spell(cell)) in NOTHING


def split_unit(cell: object, unit: str | None = None) -> tuple[str, Factors]:
    """A written number in ASCII digits and marks, and the factors that bring it to ``unit``.

    A unit that cannot be converted is a ValueError. A question with no unit takes degrees Celsius,
    and a FHIR quantity, which is written as ``4 'mo'``.
    """
    text = _in_ascii(spell(cell))
    quoted = _QUOTED_UNIT.fullmatch(text)
    if not (parts := quoted or _WITH_UNIT.fullmatch(text)):
        return text, SAME
    numeral, written = parts.groups()
    if not unit:
        return numeral if quoted or unit_key(written) in ("°", "°c") else text, SAME
    if factors := unit_conversion(written, unit):
        return numeral, factors
    if quoted or unit_name(written):
        raise ValueError(f"is not a number in {unit}, or in a unit that can be converted to that")
    return text, SAME


def _in_ascii(text: str) -> str:
    text = fold(text)
    return text if text.isascii() else _DIGIT.sub(lambda d: str(int(d[0])), text.translate(_MARKS))


def number(
    cell: object, unit: str | None = None, two_way: Callable[[str], float] | None = None
) -> float:
    """A finite number in ``unit``, or NaN for a cell that says there is none. Else ValueError.

    ``two_way`` reads a numeral such as 1,234, for a caller that knows how its file writes them.
    """
    if isinstance(cell, float):
        value = float(cell)
    else:
        text, factors = split_unit(cell, unit)
        if text in NOTHING:
            return math.nan
        if text.lstrip("+-") in ("inf", "infinity"):
            value = math.inf
        elif two_way and TWO_WAY.fullmatch(text):
            value = two_way(text)
        elif _has_two_way_comma(text):
            raise ValueError("is ambiguous: its comma may be decimal or may group thousands")
        elif _NUMBER.fullmatch(text):
            value = float(text.replace(",", "."))
        elif grouped := _GROUPED.fullmatch(text):
            value = float(text.replace(grouped[1], "").replace(",", "."))
        else:
            raise ValueError("is not a number")
        value = converted(value, factors)
    if abs(value) > LARGEST:
        raise ValueError("is infinite or too large")
    return value


def _has_two_way_comma(text: str) -> bool:
    return "," in text and TWO_WAY.fullmatch(text) is not None
