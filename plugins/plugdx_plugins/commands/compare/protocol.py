"""The splits that every model in a comparison shares, and the intervals that they allow."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

from plugdx.outcomes import Array
from plugdx.records import Records, folds
from plugdx_runtime import UserError

from .._groups import FEWEST_PATIENTS


@dataclass(frozen=True)
class Split:
    name: str
    train: Array
    test: Array
    group: str | None = None
    """The left-out group, which a validation file must not hold either."""


def repeated_folds(records: Records, splits: str | int, seed: int) -> list[Split]:
    """``5x2`` is five different halvings; ``10`` is ten folds. A patient is on one side."""
    match = re.fullmatch(r"(?:([1-9]\d*)x)?(\d+)", str(splits).lower().replace(" ", ""))
    if not match or int(match[2]) < 2:
        raise UserError(
            f"splits is '{splits}'; give a number of folds, at least 2, or repeats and folds, "
            "such as 5x2"
        )
    return [
        _split(f"repeat {repeat + 1}, fold {fold + 1}", records, rows)
        for repeat in range(int(match[1] or 1))
        for fold, rows in enumerate(folds(records, int(match[2]), seed + repeat))
    ]


def leaving_out(records: Records, column: str, names: Sequence[str], places: Array) -> list[Split]:
    """One split for each group. Records of no group, or of a tiny one, are only learned from."""
    members = {name: np.flatnonzero(places == place) for place, name in enumerate(names) if name}
    splits = [
        _split(name, records, rows, group=name)
        for name, rows in sorted(members.items())
        if len(set(records.patients[rows])) >= FEWEST_PATIENTS
    ]
    if len(splits) < 2:
        raise UserError(
            f"{records.source}: leaving out by '{column}' takes two of its values with at least "
            f"{FEWEST_PATIENTS} patients each, and there are {len(splits)}"
        )
    for split in splits:
        if not len(split.train):
            raise UserError(f"{records.source}: every patient has a record at '{split.name}'")
    return splits


def _split(name: str, records: Records, test: Array, group: str | None = None) -> Split:
    patients = np.unique(records.patients, return_inverse=True)[1]
    return Split(name, np.flatnonzero(~np.isin(patients, patients[test])), test, group)


def paired_interval(differences: Array, splits: Sequence[Split]) -> list[float] | None:
    """A 95% interval for the mean of each split's difference; NaN marks a split without one.

    Splits share training records, so a plain t interval is far too narrow. This one has the
    corrected variance of Nadeau and Bengio (2003).
    """
    known = differences[~np.isnan(differences)]
    if len(known) < 2:
        return None
    overlap = sum(len(split.test) for split in splits) / sum(len(split.train) for split in splits)
    reach = stdtrit(len(known) - 1, 0.975) * known.std(ddof=1) * np.sqrt(1 / len(known) + overlap)
    return [float(known.mean() - reach), float(known.mean() + reach)]
