"""Counts new records in the reference's bins, in constant memory, and finds what has changed."""

from collections.abc import Iterable
from copy import copy
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from plugdx_runtime.internal.manifest import Measure, Reference

from ..._statistics.quantiles import shared_quantiles
from ..._statistics.shift import FEWEST, MEDIUM, SMALL, Counts, Shift, compare, filled
from .measures import (
    DAY,
    FAR_VALUE,
    INPUT_KINDS,
    SCORE_KINDS,
    Observed,
    Values,
    counts_of,
    values_of,
)

FEWEST_COMPARED = 5
"""In a handful of records, a gross change still shows. No figure of them is given."""
_SAMPLE = 1000
_SAMPLED = ("answers", "length", "words", "labels", "column", FAR_VALUE, DAY[0])
_THE_MORE_THE_BETTER = (*SCORE_KINDS, "words")


@dataclass(frozen=True)
class Change:
    """One measure of the new records, beside the reference."""

    measure: Measure
    before: Counts
    now: Counts
    """The counts of the reference, and those of the new records, in the measure's bins."""
    values: Values
    """A sample of the values of ordered bins, or of the numbers that are far out."""
    shift: Shift
    """Its ``p_value``, the bin (``place``) where it is clearest, and the share that ``moved``."""
    alarm: bool

    @property
    def key(self) -> tuple[str, str]:
        return self.measure["kind"], self.measure["name"]

    @property
    def median(self) -> float | None:
        return shared_quantiles(self.values, [0.5])[0] if len(self.values) >= FEWEST else None


class Tally:
    """Counts records exactly in a reference's bins, and keeps a random ``sample`` for medians.

    >>> from plugdx.drift import Tally, observe, reference_for
    >>> model = plugdx.models.open_model("fever")
    >>> tally = Tally(reference := reference_for(model))
    >>> in_fahrenheit = model.run({"temp": np.linspace(97, 104, 50)}, 50)
    >>> tally.add(observe(in_fahrenheit, reference), np.linspace(0, 1, 50))
    >>> ("far", "temp") in [change.key for change in tally.changes(0.01) if change.alarm]
    True
    >>> both = Tally.joined(reference, [tally, tally.sampling(np.arange(50) < 10)])
    >>> both.records, both.recounted(tally.counts, 50).records
    (100, 50)
    """

    def __init__(self, reference: Reference) -> None:
        self.reference, self.records, self._alike = reference, 0, 0.0
        self.counts = [np.zeros(len(measure["counts"])) for measure in reference["measures"]]
        self.sample: Observed = {}
        self._draws = np.empty(0)

    def add(self, observed: Observed, draws: Counts, repeats: float | None = None) -> None:
        """Count some more records.

        Args:
            observed: Their values, from ``observe``.
            draws: A random number for each. The records with the least are the sample.
            repeats: Their design effect, if it is not the reference's.
        """
        for counts, measure in zip(self.counts, self.reference["measures"], strict=True):
            if (values := values_of(measure, observed)) is not None:
                counts += counts_of(measure, values)
        self.records += len(draws)
        self._alike += len(draws) * (repeats or self.reference["repeats"])
        self._keep({key: values for key, values in observed.items() if key[0] in _SAMPLED}, draws)

    @classmethod
    def joined(cls, reference: Reference, parts: Iterable["Tally"]) -> "Tally":
        """One tally of all the records of several.

        Args:
            reference: The one that they all have.
            parts: The tallies.
        """
        whole = cls(reference)
        for part in parts:
            whole.counts = [a + b for a, b in zip(whole.counts, part.counts, strict=True)]
            whole.records += part.records
            whole._alike += part._alike
            whole._keep(part.sample, part._draws)
        return whole

    def sampling(self, kept: NDArray[np.bool_]) -> "Tally":
        """A copy with a part of the sample.

        Args:
            kept: A mask over the sample's records.
        """
        part = copy(self)
        part.sample, part._draws = {k: x[kept] for k, x in self.sample.items()}, self._draws[kept]
        return part

    def recounted(self, counts: list[Counts], records: int) -> "Tally":
        """A copy with the counts of some of its records.

        Args:
            counts: For each measure, how many of those are in each bin.
            records: Their number.
        """
        part = copy(self)
        part.counts, part.records = counts, records
        part._alike *= records / self.records
        return part

    def _keep(self, observed: Observed, draws: Counts) -> None:
        draws = np.append(self._draws, draws)
        rows = np.argsort(draws)[:_SAMPLE]
        self._draws = draws[rows]
        for key, values in observed.items():
            self.sample[key] = np.append(self.sample.get(key, values[:0]), values)[rows]

    def changes(
        self, chance: float, least: float = SMALL, only: Measure | None = None
    ) -> list[Change]:
        """Every measure that has enough records, beside the reference.

        The reference's predictions and known words stand in for those of the model itself, which
        has learned from those records. So there it takes a medium difference at least.

        Args:
            chance: The probability of a false alarm, over all the measures together.
            least: The smallest difference that is an alarm, as Cohen's h.
            only: One measure, if no other is wanted.
        """
        measures, found = self.reference["measures"], []
        fewest = FEWEST_COMPARED if only or self.records < 2 * FEWEST else FEWEST
        for measure, now in zip(measures, self.counts, strict=True):
            if now.sum() < fewest or only not in (None, measure):
                continue
            kind, before = measure["kind"], filled(measure["counts"], now)
            shift = compare(
                before / self.reference["repeats"],
                now * self.records / self._alike,
                "edges" in measure,
                least if kind in INPUT_KINDS and kind != "words" else max(least, MEDIUM),
            )
            rose = now[shift.place + 1 :].sum() / now.sum() > (
                before[shift.place + 1 :].sum() / before.sum()
            )
            better = rose if kind in _THE_MORE_THE_BETTER else kind == "far" and not rose
            alarm = bool(shift.p_value < chance / len(measures) and not better)
            values = self.sample.get((FAR_VALUE if kind == "far" else kind, measure["name"]))
            values = np.empty(0, np.float32) if values is None else values[~np.isnan(values)]
            found.append(Change(measure, before, now, values, shift, alarm))
        return _unexplained(found)


def _unexplained(changes: list[Change]) -> list[Change]:
    """The changes that do not merely follow from another change."""
    alarms = {change.key: change.shift.moved for change in changes if change.alarm}

    def follows(change: Change) -> bool:
        kind, name = change.key
        if kind == "answers":  # if most of what moved lies far out, that says more
            return 2 * alarms.get(("far", name), -1) >= change.shift.moved
        # A change in either question's own answers explains a change in how they go together.
        sides = change.measure.get("sides", ())
        return any((own, side) in alarms for side in sides for own in ("answers", "far"))

    return [change for change in changes if not follows(change)]
