"""Finds the questions that were asked selectively, and fills in what was not asked."""

import numpy as np
from numpy.typing import NDArray
from scipy.special import chdtrc, rel_entr

Mask = NDArray[np.bool_]
Floats = NDArray[np.float32]
#: ``[record, question]``: the record whose answer stands there, or -1 for none.
Sources = NDArray[np.intp]

_FALSE_ALARMS = 0.01  # for a whole table whose gaps are random
_DONORS = 256
_LABEL_DISTANCE = 8  # the log odds against a donor, for each label that differs


def asked_selectively(answered: Mask, applies: Mask, targets: Floats) -> Mask:
    """``[question]``: whether its gaps go with some label, among the records that it applies to.

    This is a G-test of each question against each label, with Bonferroni's correction.
    """
    seen = _tables(answered, applies, targets)
    expected = seen.sum(0) * seen.sum(1)[:, None] / np.maximum(seen.sum((0, 1)), 1)
    chance = chdtrc(1, 2 * rel_entr(seen, expected).sum(axis=(0, 1)).clip(min=0))
    tests = (expected.min(axis=(0, 1)) > 0).sum()
    return np.asarray(chance.min(axis=1) * max(tests, 1) < _FALSE_ALARMS)


def log_odds_of_asking(answered: Mask, applies: Mask, targets: Floats) -> tuple[Floats, Floats]:
    """``[question, label]``: the log odds ratio of being asked, and its standard error."""
    seen = (_tables(answered, applies, targets) + 0.5).astype(np.float32)
    ratios = np.log(seen[0, 0] / seen[0, 1] * seen[1, 1] / seen[1, 0])
    return ratios, np.sqrt((1 / seen).sum(axis=(0, 1)))


def _tables(answered: Mask, applies: Mask, targets: Floats) -> NDArray[np.float64]:
    """``[asked or not, ill or not, question, label]``: counts of records."""
    asking = np.stack([applies & answered, applies & ~answered]).astype(np.float32)
    truth = np.stack([targets == 1, targets == 0]).astype(np.float32)
    return np.asarray(asking.transpose(0, 2, 1)[:, None] @ truth, np.float64)


def completed(
    answered: Mask, applies: Mask, traits: Floats, targets: Floats, chance: np.random.Generator
) -> Sources:
    """Each gap is filled from a record with the same labels and like ``traits``, as in a hot deck.

    That is sound if, given the labels and the other answers, asking did not depend on the answer.
    """
    sources = np.where(answered, np.arange(len(answered))[:, None], -1)
    ill, well = (targets == 1).astype(np.float32), (targets == 0).astype(np.float32)
    mine = np.hstack([traits, -_LABEL_DISTANCE * ill, -_LABEL_DISTANCE * well])
    likeness = mine @ np.hstack([traits, well, ill]).T
    likeness -= np.log(chance.standard_exponential(likeness.shape, np.float32) + 1e-9)  # Gumbel
    rarity = (ill / (ill.mean(axis=0) + 1e-9)).max(axis=1) + 1
    order = np.argsort(chance.exponential(size=len(ill)) / rarity)  # so that every label has donors
    gaps = applies & ~answered
    for question in np.flatnonzero(gaps.any(axis=0) & answered.any(axis=0)):
        rows, donors = np.flatnonzero(gaps[:, question]), order[answered[order, question]][:_DONORS]
        sources[rows, question] = donors[likeness[np.ix_(rows, donors)].argmax(axis=1)]
    return sources
