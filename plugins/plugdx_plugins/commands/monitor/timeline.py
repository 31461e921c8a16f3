"""Counts records day by day, to check the latest ones and to say when a change began and ended."""

import math
from collections.abc import Iterable, Iterator, Sequence
from datetime import date
from itertools import groupby

import numpy as np
from numpy.typing import NDArray

from plugdx.drift import DAY, Change, Observed, Reference, Tally, binned
from plugdx.outcomes import Array

from .periods import UNDATED

Steps = NDArray[np.bool_]

_MOST_STEPS = 400  # a longer file has several days in each
_LATEST = (5, 10, 20, 40, 80)  # records, in the runs at the end of a file that are checked apart
_SWITCH = math.log(400)  # the evidence that it takes to say that a change began or ended
_ROUNDS = 3


class Timeline:
    """A step is one of the days that have records, or several of them in a long file."""

    def __init__(self, reference: Reference, days: Sequence[int]) -> None:
        self._reference, width = reference, -(-len(days) // _MOST_STEPS)
        self._firsts = np.array(days[::width])
        self._lasts = np.array([*days[width - 1 :: width], days[-1]][: len(self._firsts)])
        self._records = np.zeros(len(self._firsts))
        self._counts = [
            np.zeros((len(self._firsts), len(x["counts"]))) for x in reference["measures"]
        ]

    def add(self, observed: Observed, days: Array) -> None:
        steps, dated = self._steps_of(days), days != UNDATED
        self._records += np.bincount(steps[dated], minlength=len(self._records))
        for counts, measure in zip(self._counts, self._reference["measures"], strict=True):
            rows, bins = binned(measure, observed)
            np.add.at(counts, (steps[rows][dated[rows]], bins[dated[rows]]), 1)

    def latest(self) -> Iterator[Steps]:
        """Ever longer runs of steps that end with the last. A period would dilute a new fault."""
        remaining = self._records[::-1].cumsum()[::-1]
        starts = {int((remaining >= least).sum()) - 1 for least in _LATEST}
        return (np.arange(len(remaining)) >= start for start in sorted(starts) if start > 0)

    def tally(self, steps: Steps, periods: Iterable[Tally]) -> Tally:
        """The tally of the records in some steps, with a sample drawn from the ``periods``."""
        days = ((each, each.sample[DAY]) for each in periods)
        parts = (x.sampling(steps[self._steps_of(own)] & (own != UNDATED)) for x, own in days)
        counts = [each[steps].sum(axis=0) for each in self._counts]
        return Tally.joined(self._reference, parts).recounted(
            counts, int(self._records[steps].sum())
        )

    def affected(self, change: Change) -> Steps:
        """The steps in which a change held, as the likeliest path of a hidden Markov model.

        A record either falls in the bins that tell the change most clearly, or does not. Their
        share is the reference's in one state, and is estimated along with the path in the other.
        """
        counts = self._counts[self._reference["measures"].index(change.measure)]
        bins, place = np.arange(counts.shape[1]), change.shift.place
        telling = bins <= place if "edges" in change.measure else bins == place
        seen = np.column_stack([counts[:, telling].sum(axis=1), counts[:, ~telling].sum(axis=1)])

        def shares(own: NDArray[np.float64]) -> NDArray[np.float64]:
            return np.asarray((own + 0.5) / (own.sum() + 1))

        usual, changed = (
            shares(np.array([own[telling].sum(), own[~telling].sum()]))
            for own in (change.before, change.now)
        )
        for _ in range(_ROUNDS):
            steps = _likeliest_path(seen @ np.log(changed / usual) / self._reference["repeats"])
            changed = shares(seen[steps].sum(axis=0)) if steps.any() else changed
        # A step that holds no such answer says nothing of when the change began.
        for _, run in groupby(range(len(steps)), steps.tolist().__getitem__):
            own = np.array(list(run))
            steps[own] &= (seen[own].sum(axis=1).cumsum() > 0) | (own[0] == 0)
        return steps

    def spells(self, steps: Steps) -> list[tuple[date | None, date | None]]:
        """Each unbroken run's first and last day. None stands for the file's own start or end."""
        edges = np.flatnonzero(np.diff(steps, prepend=False, append=False)).reshape(-1, 2)
        return [
            (
                date.fromordinal(int(self._firsts[start])) if start else None,
                date.fromordinal(int(self._lasts[end - 1])) if end < len(steps) else None,
            )
            for start, end in edges
        ]

    def _steps_of(self, days: NDArray[np.generic]) -> Array:
        return np.searchsorted(self._firsts, days, "right") - 1


def _likeliest_path(evidence: NDArray[np.float64]) -> Steps:
    """Viterbi's algorithm for two states. ``evidence`` is each step's log likelihood ratio."""
    lead, leads = 0.0, []  # of the best path that ends in the changed state, over the other
    for each in evidence.tolist():
        leads.append(lead := min(max(lead, -_SWITCH), _SWITCH) + each)
    state, path = leads[-1] > 0, []
    for lead in reversed(leads):
        path.append(state := lead > 0 if abs(lead) > _SWITCH else state)
    return np.array(path[::-1], bool)
