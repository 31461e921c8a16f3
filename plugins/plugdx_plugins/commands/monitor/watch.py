"""One pass over a file: its records are predicted, counted by period, and forgotten."""

from collections import Counter, defaultdict

import numpy as np
from numpy.typing import NDArray

from plugdx.data import Table
from plugdx.drift import DAY, Observed, Reference, Tally, design_effect, observe, row_batches
from plugdx.models import StoredModel
from plugdx.outcomes import Array
from plugdx.records import Records, audit_rows

from .blocks import fair_rows, records_in
from .certificate import Follower
from .consultations import comparable, not_promised
from .periods import UNDATED, Periods
from .timeline import Timeline


class Watch:
    def __init__(self, model: StoredModel, reference: Reference, periods: Periods | None) -> None:
        self.model, self.reference, self.periods = model, reference, periods
        self.tallies: dict[int, Tally] = defaultdict(lambda: Tally(reference))
        """By the first day of a period."""
        self.timeline = Timeline(reference, periods.dated) if periods else None
        self.follower = Follower(model) if model.manifest["certificate"] else None
        self.counts, self.source = Counter[str](), ""
        self.absent: list[str] = []
        """The columns that the reference had and the file lacks. Consultations need have none."""
        self.seen: str | None = None
        """A clause, if the model has learned from the records."""
        self._chance = np.random.default_rng(0)

    def add(self, block: Table) -> None:
        self.source, table = block.source, fair_rows(block, self.model.schema)
        self.counts["picked"] += int((~audit_rows(block)).sum())
        for rows in row_batches(self.model, len(table)):
            self._add(table.take(rows))

    def _add(self, table: Table) -> None:
        records = records_in(table, self.model.schema)
        if not self.counts["records"]:
            self._look_at_first(records)
        days = self.periods.days(table) if self.periods else None
        observed, draws = self._observe(records, table), self._chance.random(len(records))
        if self.timeline and days is not None:
            self.timeline.add(observed, days)
            observed[DAY] = days.astype(np.float32)
        named = (patient := self.model.schema.patient) and table.find(patient)
        for start, rows in self._by_period(days, len(records)).items():
            alike = min(design_effect(records.patients[rows]), self.reference["repeats"])
            some = {key: values[rows] for key, values in observed.items()}
            self.tallies[start].add(some, draws[rows], alike if named else None)
        if self.follower:
            left_out = not_promised(self.model, records, table)
            self.counts["not promised"] += int((left_out & records.known).sum())
            self.follower.add(records, days, left_out)

    def _look_at_first(self, records: Records) -> None:
        questions, known = (
            self.model.schema.questions,
            {*records.columns, *self.reference["absent"]},
        )
        asked = (name for q in questions if q.calculation is None for name in q.columns)
        if self.model.reading_gaps(None, records).gaps != "ignored":
            self.absent = [name for name in asked if name not in known]
        if records.targets.size:
            self.seen = self.model.overlap(records)

    def _by_period(self, days: Array | None, size: int) -> dict[int, Array]:
        if days is None or self.periods is None:
            return {UNDATED: np.arange(size)}
        starts = np.array([self.periods.start(day) for day in days.tolist()])
        return {start: np.flatnonzero(starts == start) for start in np.unique(starts).tolist()}

    def _observe(self, records: Records, table: Table) -> Observed:
        predicted = self.model.run(records.columns, len(records))
        observed, output = observe(predicted, self.reference), predicted.columns()
        observed["abstain", "abstain"] = (~output["abstain"]).astype(np.float32)
        if "sure" in output:
            observed["sure", "sure"] = (output["sure"] != "").astype(np.float32)
        self.counts.update(
            records=len(records),
            saved=int(predicted.saved.sum()),
            flagged=int((output["flags"] != "").sum()),
            abstained=int(output["abstain"].sum()),
            labelled=int(records.known.sum()),
            uncoded=int((~records.targets.any(axis=1)).sum()) if records.targets.size else 0,
            positives=int((records.targets == 1).sum()) + len(records.unseen),
        )
        if records.targets.size and self.model.runtime.labels:
            observed |= self._scores(records.targets, predicted.given)
        elif records.targets.size:
            truths = self.model.outcome.monitored(self.model.scored(records, keep_unknown=True))
            observed |= {("outcome", name): x.astype(np.float32) for name, x in truths.items()}
        return comparable(observed, table, predicted, self.reference)

    def _scores(self, targets: Array, given: NDArray[np.bool_]) -> Observed:
        """Over the labels of the held-out scores, which are their reference."""
        scored = self.model.manifest["scores"].get("held_out", {}).get("labels", {})
        places = [place for place, label in enumerate(self.model.labels) if label in scored]
        targets, given = targets[:, places], given[:, places]
        found = _among(given, targets == 1)
        named = {m["name"] for m in self.reference["measures"] if m["kind"] == "recall"}
        return {
            ("precision", ""): _among(targets, given),
            ("recall", ""): found,
            **{
                ("recall", label): found[:, column]
                for column, label in enumerate(self.model.labels[place] for place in places)
                if label in named
            },
        }


def _among(values: NDArray[np.generic], chosen: NDArray[np.bool_]) -> Array:
    return np.where(chosen, values, np.nan).astype(np.float32)
