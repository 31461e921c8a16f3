"""Finds the change of unit that would explain why a number's answers have shifted."""

from typing import NamedTuple

import numpy as np

from plugdx.inputs import Column

_CONVERSIONS = {
    ("Fahrenheit", "Celsius"): (5 / 9, -160 / 9),
    ("pounds", "kilograms"): (0.45359237, 0),
    ("inches", "centimetres"): (2.54, 0),
    ("years", "months"): (12, 0),
    ("weeks", "days"): (7, 0),
    ("months", "days"): (30.4375, 0),
    ("years", "days"): (365.25, 0),
    ("kPa", "mmHg"): (7.50062, 0),
    ("mmol/L of glucose", "mg/dL"): (18.016, 0),
    ("mmol/L of cholesterol", "mg/dL"): (38.67, 0),
    ("mg/dL of creatinine", "µmol/L"): (88.42, 0),
    **{
        (f"a unit {n} times as large", f"a unit {n} times as small"): (n, 0)
        for n in (10, 100, 1000)
    },
}
"""A value in the second unit is one in the first times the scale, plus the offset."""

# A conversion explains a shift if it brings the deciles this many times closer, and leaves the two
# spreads no more than as many times apart.
_CLOSER = 4
_DECILES = np.linspace(0.1, 0.9, 9)


class Conversion(NamedTuple):
    """A value in the ``expected`` unit is one in the ``given`` unit times scale, plus offset."""

    given: str
    expected: str
    scale: float
    offset: float

    def __str__(self) -> str:
        return (
            self.given if self.given.startswith("a unit") else f"{self.given} for {self.expected}"
        )


def likely_conversion(values: Column, before: Column) -> Conversion | None:
    """The conversion that makes ``values`` like ``before``, a sample or evenly spaced quantiles."""
    now, was = np.nanquantile(values, _DECILES), np.quantile(before, _DECILES)

    def distance(scale: float, offset: float) -> float:
        return float(np.abs(now * scale + offset - was).mean())

    tried = [Conversion(*units, *line) for units, line in _CONVERSIONS.items()]
    tried += [Conversion(x.expected, x.given, 1 / x.scale, -x.offset / x.scale) for x in tried]
    best = min(tried, key=lambda each: distance(each.scale, each.offset))
    narrow, wide = sorted([np.ptp(now) * best.scale, np.ptp(was)])
    closer = distance(1, 0) > _CLOSER * distance(best.scale, best.offset)
    return best if closer and wide <= _CLOSER * narrow else None
