"""How much an answer is expected to tell about the labels."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

_Array = NDArray[Any]
_MOST_CATEGORIES = 12
# The midpoints of seven equally likely slices of a normal distribution.
_NORMAL_POINTS = np.array([-1.465, -0.792, -0.366, 0.0, 0.366, 0.792, 1.465])


def likely_answers(question: Mapping[str, Any], decoded: _Array) -> tuple[_Array, _Array]:
    """A few graph values that stand for a question's decoded distribution, and their chances."""
    if question["kind"] == "numeric":
        mean, deviation = decoded
        values, chances = mean + deviation * _NORMAL_POINTS, np.ones(len(_NORMAL_POINTS))
    else:
        values = np.argsort(-decoded, kind="stable")[:_MOST_CATEGORIES]
        chances = decoded[values].astype(float)
    return values, chances / chances.sum()


def mutual_information(chances: _Array, probabilities: _Array) -> float:
    """Between an answer and each label, summed; ``probabilities`` is ``[answer, label]``."""
    return float((_entropy(chances @ probabilities) - chances @ _entropy(probabilities)).sum())


def _entropy(probability: _Array) -> _Array:
    p = np.clip(probability.astype(float), 1e-12, 1 - 1e-12)
    return -p * np.log(p) - (1 - p) * np.log1p(-p)
