"""Follows a certificate over labelled records, by a test that may be looked at at any time."""

import math
import zlib
from collections import defaultdict
from datetime import date
from typing import TypedDict

import numpy as np
from numpy.typing import NDArray

from plugdx.models import PatientSample, StoredModel, promise_of
from plugdx.outcomes import Array, in_words, percent
from plugdx.records import Records

from .periods import UNDATED
from .sequential import ENOUGH, log_evidence, log_factors

_MARKS = 2**27  # bits, one for each patient's hash


class Followed(TypedDict):
    promise: str
    statement: str
    records: int
    """One for each patient."""
    covered: int
    observed_error: float | None
    allowed_error: float
    evidence: float
    """The greatest that it has been. At 20 the promise is broken."""
    broken: bool
    verdict: str


class Follower:
    """A batch is a day or, without dates, a run of rows. It counts each patient's first record."""

    def __init__(self, model: StoredModel) -> None:
        self._model, self._certificate = model, model.manifest["certificate"] or {}
        self.promise = promise_of(model)
        self._factors: dict[int, Array] = {}
        self.totals: dict[int, Array] = defaultdict(lambda: np.zeros(3))
        """By batch: its records, their errors, and how much of them the promise covers."""
        self._marks, self._dated = bytearray(_MARKS // 8), False
        self._records = self._repeated = 0

    def add(self, records: Records, days: Array | None, left_out: NDArray[np.bool_]) -> None:
        rows = np.flatnonzero(records.known & ~left_out)
        if records.patients.dtype == object:
            rows = rows[[self._is_new(patient) for patient in records.patients[rows]]]
        if not len(rows):
            return
        consultations = self._certificate["consultations"]
        sample = PatientSample.of(self._model, records.take(rows), consultations)
        errors, covered = np.array(self.promise.errors(sample, self._model.manifest), float)
        # The runs grow longer, so that a large file has few.
        runs = np.sqrt((self._records + sample.rows) / 10).astype(int)
        batches, self._dated = runs if days is None else days[rows[sample.rows]], days is not None
        most = self._model.manifest["most_sure"] or 1
        for batch in np.unique(batches).tolist():
            own = batches == batch
            factors = log_factors(errors[own], covered[own], self.promise.allowed, most)
            self._factors[batch] = self._factors.get(batch, 0) + factors
            self.totals[batch] += own.sum(), errors[own].sum(), covered[own].sum()
        self._records += len(rows)

    def _is_new(self, patient: str) -> bool:
        """Two patients rarely share a mark, which only leaves one of them out."""
        place, bit = divmod(zlib.crc32(patient.encode(errors="replace")) % _MARKS, 8)
        seen = self._marks[place] >> bit & 1
        self._marks[place] |= 1 << bit
        self._repeated += seen
        return not seen

    def followed(self) -> Followed | None:
        if not (batches := sorted(self.totals)):
            return None
        totals = np.array([self.totals[batch] for batch in batches])
        evidence = log_evidence(np.array([self._factors[x] for x in batches]), totals[:, 0])
        reached, (_, errors, covered) = evidence >= math.log(ENOUGH), totals.sum(axis=0).tolist()
        error, verdict = errors / covered if covered else None, "The promise covered no record."
        if error is not None:
            verdict = (
                f"In {int(covered):,} {self.promise.covers} the error is "
                f"{in_words(error)}, and {percent(self.promise.allowed)} is allowed"
                f"{', counting one record for each patient or id' * bool(self._repeated)}. "
                f"{self._conclusion(error, batches[reached.argmax()] if reached.any() else None)}"
            )
        return Followed(
            promise=self.promise.name,
            statement=self._certificate["statement"],
            records=self._records,
            covered=int(covered),
            observed_error=error,
            allowed_error=self.promise.allowed,
            evidence=float(f"{math.exp(min(evidence.max(), 20)):.3g}"),
            broken=bool(reached.any()),
            verdict=verdict,
        )

    def _conclusion(self, error: float, broken_at: int | None) -> str:
        if broken_at is None and error > self.promise.allowed:
            return "That may still be chance: add newly labelled records to this file."
        if broken_at is None:
            return "The promise stands in these records."
        dated = self._dated and broken_at != UNDATED
        since = f" by {date.fromordinal(broken_at)}" if dated else ""
        return (
            f"The errors went beyond chance{since}, so the promise is broken. "
            "Mend any fault in the feed, or certify again on recent records."
        )
