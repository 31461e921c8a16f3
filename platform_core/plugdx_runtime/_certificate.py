"""What a certificate changes in a model: which labels are sure, and how to take it back."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._entries import Keys


def sure_labels(
    probabilities: NDArray[np.float32], offered: NDArray[np.bool_], sure: float, most: int
) -> NDArray[np.bool_]:
    """Each record's ``most`` likeliest among the offered labels that reach ``sure``."""
    chosen = offered & (probabilities >= np.float32(sure))
    for row in np.flatnonzero(chosen.sum(axis=1) > most):
        places = np.flatnonzero(chosen[row])
        chosen[row, places[np.argsort(-probabilities[row, places], kind="stable")[most:]]] = False
    return chosen


def uncertified(manifest: Keys) -> dict[str, Any]:
    """A manifest as it was before ``certify``."""
    if "certificate" not in manifest:
        return dict(manifest)
    certified = ("certificate", "sure", "most_sure", "coverage")
    plain = {key: value for key, value in manifest.items() if key not in certified}
    return plain | {"cutoff": manifest["certificate"]["previous_cutoff"]}
