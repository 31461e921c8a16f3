"""Whether two samples, counted in the same bins, differ by more than chance and by enough."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Counts = NDArray[np.float64]

FEWEST = 10
"""A smaller count may point to a person."""
_ROUNDED_TO = 5

# Cohen's conventional sizes of a difference between two shares, after the arcsine transform.
SMALL, MEDIUM, LARGE = 0.2, 0.5, 0.8


@dataclass(frozen=True)
class Shift:
    p_value: float
    place: int
    """Where it is clearest: a bin or, among ordered bins, the last of the lower ones."""
    moved: float
    """The least share of the records that would have to change for the samples to agree."""


def suppressed(counts: Counts) -> list[int | None]:
    """The counts, with None for each small one. The rest are rounded, so no total reveals it.

    Args:
        counts: Of records, in the bins of a measure.

    >>> plugdx.drift.suppressed(np.array([3.0, 42.0]))
    [None, 40]
    """
    return [None if n < FEWEST else _ROUNDED_TO * round(n / _ROUNDED_TO) for n in counts.tolist()]


def filled(stored: Sequence[int | None], counts: Counts) -> Counts:
    """Each suppressed count as the value that agrees best with the new sample."""
    before = np.array(stored, float)
    hidden = np.isnan(before)
    expected = counts * before[~hidden].sum() / max(counts[~hidden].sum(), 1)
    return np.where(hidden, np.minimum(expected, FEWEST - 1), before)


def compare(before: Counts, now: Counts, ordered: bool, least: float) -> Shift:
    """A likelihood-ratio test of each bin against the rest, or of each cut between ordered bins.

    Only a difference of size ``least`` counts, since a large sample shows any difference at all.
    The p-value has Bonferroni's correction for the bins.
    """
    sizes = np.array([[before.sum()], [now.sum()]])
    both = np.stack([before, now])
    parts = both.cumsum(axis=1)[:, :-1] if ordered or len(now) == 2 else both
    shares, pooled = np.clip(parts / sizes, 0, 1), np.clip(parts.sum(axis=0) / sizes.sum(), 0, 1)
    evidence = (sizes * (_gain(shares, pooled) + _gain(1 - shares, 1 - pooled))).sum(axis=0)
    size = 2 * np.abs(np.subtract(*np.arcsin(np.sqrt(shares))))
    place = int(np.argmax(np.where(size >= least, evidence, size - least)))
    p_value = len(size) * math.erfc(math.sqrt(max(evidence[place], 0)))
    return Shift(
        min(p_value, 1) if size[place] >= least else 1.0,
        place,
        float(np.abs(np.subtract(*(both / sizes))).sum() / 2),
    )


def design_effect(patients: NDArray[np.generic]) -> float:
    """The design effect: how far counts overstate their evidence if a patient's records agree.

    Args:
        patients: Each record's patient.

    >>> plugdx.drift.design_effect(np.array(["a", "a", "b", "b"]))
    2.0
    """
    each = np.unique(patients, return_counts=True)[1]
    return float(each @ each / max(len(patients), 1))


def _gain(shares: Counts, pooled: Counts) -> Counts:
    return shares * np.log(np.maximum(shares, 1e-300) / np.maximum(pooled, 1e-300))
