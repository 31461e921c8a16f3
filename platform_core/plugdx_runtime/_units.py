"""Converts between units, by factors that were worked out from UCUM's definitions."""

import csv
import re
from functools import cache, lru_cache
from importlib.resources import files
from typing import NamedTuple

Factors = tuple[float, float]
"""A scale and an offset. A value times the scale, plus the offset, is in the other unit."""

SAME: Factors = (1.0, 0.0)
_PLAIN = str.maketrans({"º": "°", "µ": "μ", "℃": "°c", "℉": "°f"})
_IGNORED = re.compile(r"[ \t\xa0\u202f]|\{[^{}]*\}(?=/)|^[x×](?=10)")


class _Unit(NamedTuple):
    family: str
    scale: float
    offset: float
    name: str


def unit_key(unit: str) -> str:
    """A unit without its letter case and spaces, and without the ``{beats}`` of ``{beats}/min``."""
    return _IGNORED.sub("", unit.lower().translate(_PLAIN))


@cache
def _units() -> dict[str, _Unit]:
    _, *rows = csv.reader((files(__package__) / "units.csv").read_text("utf-8").splitlines())
    return {
        unit_key(spelling): _Unit(family, float(scale), float(offset), names.partition("|")[0])
        for family, scale, offset, names in rows
        for spelling in names.split("|")
    }


@lru_cache(maxsize=256)
def unit_factors(unit: str | None) -> dict[str, Factors]:
    """For each spelling of a unit that converts to this one, the factors that convert it."""
    if not unit:
        return {}
    factors = {unit_key(unit): SAME}
    if own := _units().get(unit_key(unit)):
        factors |= {
            key: (other.scale / own.scale, (other.offset - own.offset) / own.scale)
            for key, other in _units().items()
            if other.family == own.family
        }
    if not own or own.name.startswith("°"):  # a unit that is not known may be degrees of angle
        factors["°"] = SAME
    return factors


def unit_conversion(unit: str, to: str) -> Factors | None:
    """The scale and offset that convert a value between two units, or None if none do.

    Args:
        unit: The value's unit, as a UCUM code or in a usual spelling.
        to: The unit that is wanted.

    >>> plugdx.data.unit_conversion("a", "months"), plugdx.data.unit_conversion("kg", "cm")
    ((12.0, 0.0), None)
    """
    return unit_factors(to).get(unit_key(unit))


def unit_name(unit: str) -> str | None:
    """How people write a unit, or None for one that is not known.

    Args:
        unit: A UCUM code, or a usual spelling.

    >>> plugdx.data.unit_name("mo"), plugdx.data.unit_name("puffs")
    ('months', None)
    """
    return known.name if (known := _units().get(unit_key(unit))) else None


def converted(value: float, factors: Factors) -> float:
    """The result is rounded, so that 104 °F is exactly 40 °C to a rule that compares it."""
    return value if factors == SAME else float(f"{value * factors[0] + factors[1]:.11g}")
