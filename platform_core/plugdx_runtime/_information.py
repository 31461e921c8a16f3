"""The answers that a question is likely to get."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._entries import QuestionEntry

_Array = NDArray[Any]
_MOST_CATEGORIES = 12
# The midpoints of seven equally likely slices of a normal distribution.
_NORMAL_POINTS = np.array([-1.465, -0.792, -0.366, 0.0, 0.366, 0.792, 1.465])


def likely_answers(question: QuestionEntry, decoded: _Array) -> tuple[_Array, _Array]:
    """A few graph values that stand for a question's decoded distribution, and their chances."""
    if question["kind"] == "numeric":
        mean, deviation = decoded
        values, chances = mean + deviation * _NORMAL_POINTS, np.ones(len(_NORMAL_POINTS))
    else:
        values = np.argsort(-decoded, kind="stable")[:_MOST_CATEGORIES]
        chances = decoded[values].astype(float)
    return values, chances / chances.sum()
