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


def information_gain(chances: _Array, after: _Array, now: _Array) -> float:
    """The expected divergence of ``after [answer, label]`` from ``now [label]``, over all labels.

    This is the mutual information between the answer and each label, plus what it tells that the
    question has an answer at all.
    """
    p, q = (np.clip(x.astype(float), 1e-12, 1 - 1e-12) for x in (after, now))
    return float(chances @ (p * np.log(p / q) + (1 - p) * np.log((1 - p) / (1 - q))).sum(axis=1))
