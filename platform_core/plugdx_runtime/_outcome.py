"""How labels are decided from their probabilities."""

from typing import Any

import numpy as np
from numpy.typing import NDArray


class Decision:
    """Each label is yes or no, whatever the others are."""

    def assigned(self, probabilities: Any, thresholds: Any) -> Any:
        """Which labels are given, for numpy arrays or torch tensors ``[..., label]``."""
        return probabilities >= thresholds

    def divergence(self, after: NDArray[Any], now: NDArray[Any]) -> NDArray[np.float64]:
        """How far the probabilities ``[..., label]`` have moved, in nats."""
        p, q = (np.clip(x.astype(float), 1e-12, 1 - 1e-12) for x in (after, now))
        return (p * np.log(p / q) + (1 - p) * np.log((1 - p) / (1 - q))).sum(axis=-1)
