"""Splits records so that a patient is on one side only, and rare labels are spread evenly."""

import numpy as np
from numpy.typing import NDArray

from plugdx_runtime import UserError
from plugdx_runtime.internal import Rows

from .records import Records


def folds(records: Records, count: int, seed: int) -> list[Rows]:
    """Disjoint sets of rows that together hold them all. A patient's rows are in one of them.

    Args:
        records: Labelled records.
        count: How many sets.
        seed: The same seed gives the same sets.

    >>> schema = plugdx.models.open_model("fever").schema
    >>> records = plugdx.records.read_records(pd.read_csv("visits.csv"), schema)
    >>> [len(rows) for rows in plugdx.records.folds(records, 2, seed=0)]
    [100, 100]
    """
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
