"""Predictions beside their truth."""

from dataclasses import dataclass, field, fields, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from plugdx_runtime.internal import Scores

from .calibration import Array
from .outcome import Outcome


@dataclass(frozen=True)
class Scored:
    """Predictions beside their truth, as ``[record, label]``.

    Labels that the model never saw come last, with probability 0: they count as missed.
    """

    labels: list[str]
    targets: NDArray[np.float32]
    probabilities: NDArray[np.float32]
    assigned: NDArray[np.bool_]
    #: ``[record]``.
    risk: NDArray[np.float32]
    abstain: NDArray[np.bool_]
    usable: NDArray[np.bool_]
    outcome: Outcome = field(default_factory=Outcome)

    def take(self, rows: Array) -> "Scored":
        values = {each.name: getattr(self, each.name) for each in fields(self)}
        arrays: dict[str, Any] = {
            k: v[rows] for k, v in values.items() if isinstance(v, np.ndarray)
        }
        return replace(self, **arrays)

    def scores(self) -> Scores:
        return self.outcome.scores(self.targets, self.probabilities, self.assigned, self.labels)
