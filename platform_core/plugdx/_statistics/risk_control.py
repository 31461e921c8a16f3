"""Finds the highest cut-off that keeps a promised error rate, with a finite-sample guarantee.

This is Learn then Test (Angelopoulos and colleagues, 2021). Each cut-off is a hypothesis, "the
error among accepted records is above the promise". They are tested from strict to lenient, and a
sequence ends at its first failure. A strict cut-off accepts too few records to prove anything,
so sequences start in several places and share the allowed chance of a false certificate. One that
reaches the next start hands its share on (Wiens's fallback procedure). Neither the cut-offs nor
the starts depend on the records that are tested, which is what makes the guarantee exact.
"""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import bdtr, expit, logsumexp

from .coverage import Array, Error

_CUTOFFS = np.append(expit(np.arange(-16, 16, 0.02)), 1).astype(np.float32)
_SHARES = 0.5 ** np.arange(8)  # of the records, accepted at each start
_PLANNING = 10  # one record in this many places the starts, and is not tested
_HOPELESS = 0.05  # the p-value at which those records rule a start out
#: Each bettor's stake, as a share of the largest allowed. Half of it is their share of the capital.
_STAKES = 0.5 ** np.arange(8)
_MOST_RECORDS = 1_000_000


@dataclass(frozen=True)
class Promise:
    """With chance ``confidence``, the error among accepted records is at most ``risk``."""

    risk: float
    confidence: float
    error: Error = "record"

    def cutoff(self, risks: Array, errors: Array) -> float | None:
        """The most lenient cut-off that the records prove, if any. They must be in random order."""
        starts, planned = self._starts(risks, errors)
        cutoffs = np.union1d(_CUTOFFS, starts)
        p_values = self._p_values(risks[planned:], errors[planned:], cutoffs)
        fresh = np.bincount(np.searchsorted(cutoffs, starts), minlength=len(cutoffs))
        best, shares = None, 0
        for cutoff, p_value, starting in zip(cutoffs, p_values, fresh, strict=True):
            shares += starting
            if shares and p_value <= (1 - self.confidence) * shares / len(starts):
                best = float(cutoff)
            else:
                shares = 0
        return best

    def fewest(self, sequences: int = 1) -> int:
        """The fewest accepted records that any test could do with, if not one is wrong."""
        return math.ceil(math.log((1 - self.confidence) / sequences) / math.log1p(-self.risk))

    def records_needed(self, risks: Array, errors: Array) -> int | None:
        """About how many records like these it would take; None if a million would not do."""
        count = max(len(risks) + len(risks) // 10 + 1, self.fewest())
        while len(risks) and count <= _MOST_RECORDS:
            if self.cutoff(np.resize(risks, count), np.resize(errors, count)) is not None:
                return count
            count += count // 5 + 1
        return None

    def _starts(self, risks: Array, errors: Array) -> tuple[Array, int]:
        """The cut-offs at which sequences start, and how many records were spent to place them."""
        planned = len(risks) // _PLANNING
        fewest = [self.fewest(count + 1) for count in range(len(_SHARES))]
        shares = _SHARES[1:][(_SHARES * (len(risks) - planned) >= fewest)[1:]]
        if not (planned and len(shares)):
            return _CUTOFFS[-1:], 0
        risks, errors = risks[:planned], errors[:planned]
        starts = np.append(np.quantile(risks, shares[::-1]), 1).astype(np.float32)
        accepted, wrong = _under(starts, risks, np.ones(planned), errors)
        hopeful = bdtr(np.ceil(accepted - wrong), accepted.astype(int), 1 - self.risk) > _HOPELESS
        return (starts[hopeful] if hopeful.any() else starts[:1]), planned

    def _p_values(self, risks: Array, errors: Array, cutoffs: Array) -> Array:
        """For each cut-off, a bound on the chance of so few errors if the promise were false."""
        if self.error == "record":
            accepted, wrong = _under(cutoffs, risks, np.ones(len(risks)), errors)
            return bdtr(wrong, accepted.astype(int), self.risk)
        # One record's labels are not independent trials, so this test is a bet on each record's
        # error being under the promise (Waudby-Smith and Ramdas). If the promise is false, capital
        # cannot grow on average, and by Markov's inequality its inverse is a p-value.
        with np.errstate(divide="ignore"):  # the boldest bettor is ruined by an error of 1
            gains = np.log1p(_STAKES[:, None] * ((self.risk - errors) / (1 - self.risk)).clip(-1))
        capital = logsumexp(_under(cutoffs, risks, *gains), axis=0, b=_STAKES[:, None] / 2)
        return np.exp(-capital.clip(0))


def _under(cutoffs: Array, risks: Array, *values: Array) -> Array:
    """``[value, cut-off]``: sums over the records at or under each of the ascending cut-offs."""
    first, size = np.searchsorted(cutoffs, risks), len(cutoffs)
    return np.cumsum([np.bincount(first, each, size)[:size] for each in values], axis=1)
