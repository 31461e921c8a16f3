"""Splits records so that a patient is on one side only, and rare labels are spread evenly."""

import numpy as np
from numpy.typing import NDArray

from plugdx_runtime import UserError
from plugdx_runtime.internal import Rows

from .records import Records


def folds(records: Records, count: int, seed: int) -> list[Rows]:
    """``count`` disjoint sets of rows that together hold them all."""
    places = _places(records, seed)
    if places.max() + 1 < count:
        raise UserError(
            f"{records.source} has {places.max() + 1} usable patients, too few for {count} folds. "
            "Add the records of more patients, each with an answer and a label"
        )
    return [np.flatnonzero(places % count == fold) for fold in range(count)]


def holdout(records: Records, share: float, seed: int) -> Rows:
    """The rows of about ``share`` of the patients."""
    places = _places(records, seed)
    return np.flatnonzero(np.floor((places + 1) * share) > np.floor(places * share))


def _places(records: Records, seed: int) -> NDArray[np.intp]:
    """Each row's patient's place in a shuffled line, with those who share a rare label together.

    Dealing from that line in turn gives every fold its share of each patient's rarest label.
    """
    _, patients = np.unique(records.patients, return_inverse=True)
    positive = records.targets == 1
    rarity = np.argsort(np.argsort(positive.sum(axis=0), kind="stable")).astype(np.int32)
    rarest = np.full(patients.max() + 1, len(rarity))
    np.minimum.at(rarest, patients, np.where(positive, rarity, len(rarity)).min(axis=1))
    line = np.lexsort((np.random.default_rng(seed).random(len(rarest)), rarest))
    return np.argsort(line)[patients]
