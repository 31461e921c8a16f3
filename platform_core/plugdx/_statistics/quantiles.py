"""Quantiles that may be stored or shown, since none is one patient's own value."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

_SHARED = 3  # patients who must have a value before it is given as it is
_WINDOW = 5


def shared_quantiles(
    values: NDArray[Any], levels: ArrayLike, patients: NDArray[Any] | None = None
) -> list[float]:
    """Each quantile itself if several patients have that value, or else the mean of those nearest.

    The mean is rounded, and never equals the value of only one or two patients.

    Args:
        values: Numbers, with no gap.
        levels: The quantiles to give, from 0 to 1.
        patients: Each value's patient. By default, each value is another patient's.

    >>> plugdx.records.shared_quantiles(np.array([36, 37, 37, 37, 41]), [0.5, 1])
    [37.0, 37.6]
    """
    values = values.astype(np.float32)
    exact = np.quantile(values, np.asarray(levels, float), method="lower")
    people = np.arange(len(values)) if patients is None else patients
    pairs = values + 1j * np.unique(people, return_inverse=True)[1]  # they sort by value first
    ordered = np.unique(pairs).real.astype(np.float32)
    spread = float(np.ptp(np.quantile(ordered, [0.25, 0.75]))) or float(np.ptp(ordered)) or 1
    digits = 1 - math.floor(math.log10(spread))

    def holders(value: float) -> int:
        return int(np.count_nonzero(ordered == np.float32(value)))

    def shown(value: np.float32) -> float:
        if holders(float(value)) >= _SHARED:
            return float(str(value))
        start = max(int(ordered.searchsorted(value)) - _WINDOW // 2, 0)
        nearest = ordered[min(start, max(len(ordered) - _WINDOW, 0)) :][:_WINDOW]
        mean = round(float(nearest.mean(dtype=float)), digits)
        if 0 < holders(mean) < _SHARED:
            mean = round(mean + 10.0**-digits / 2, digits + 1)
        return mean + 0.0

    return sorted(map(shown, exact))
