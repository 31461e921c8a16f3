"""Summaries of some records' numbers, none of which stands for a single patient."""

import numpy as np
from matplotlib.ticker import MaxNLocator

from plugdx.outcomes import Array
from plugdx.records import shared_quantiles

from .._groups import FEWEST_PATIENTS


def numbered(patients: Array) -> Array:
    """Each record's patient as a small integer, which the other functions take."""
    return np.unique(patients, return_inverse=True)[1]


def enough(patients: Array) -> bool:
    """Whether the patients of some records are enough for a figure about them."""
    return bool(np.count_nonzero(np.bincount(patients)) >= FEWEST_PATIENTS)


def quartiles(values: Array, patients: Array | None = None) -> list[float]:
    return shared_quantiles(values, [0.25, 0.5, 0.75], patients)


def binned(values: Array, patients: Array, most: int) -> tuple[list[float], Array]:
    """Round edges, and each value's bin. Each bin has enough patients, if all together are.

    A bin holds its lower edge, and the outer bins also hold all that lies beyond them.
    """
    low, high = np.quantile(values.astype(float), [0.01, 0.99])
    whole = bool((values == values.round()).all())
    # Whole numbers lie at their bin's lower edge, so the greatest needs room above it.
    ticks = MaxNLocator(most, steps=[1, 2, 5, 10], integer=whole).tick_values(low, high + whole)
    edges = [float(f"{tick:.12g}") for tick in ticks]

    def places(edges: list[float]) -> Array:
        return np.searchsorted(np.array(edges[1:-1], values.dtype), values, "right")

    fine, kept, start = places(edges), [edges[0]], 0
    for end in range(1, len(edges) - 1):
        if enough(patients[(start <= fine) & (fine < end)]) and enough(patients[fine >= end]):
            kept.append(edges[end])
            start = end
    kept.append(edges[-1])
    return kept, places(kept)
