"""Which questions a form lets a consultation ask now, and what waits behind each."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._coding import Coded, Coder

Mask = NDArray[np.bool_]


@dataclass(frozen=True)
class Offer:
    """Arrays are ``[record, question]``, with questions in the coder's ``order``."""

    offered: Mask
    waiting: Mask
    links: list[tuple[int, int, list[int]]]
    """A waiting question, an offered one that it waits for, and the records in which it does."""

    def best_behind(self, values: NDArray[np.float64]) -> NDArray[np.float64]:
        """For each offered question, the greatest value among those that wait for it, or 0."""
        best = np.zeros(values.shape)
        for behind, opener, rows in self.links:
            best[rows, opener] = np.maximum(best[rows, opener], values[rows, behind])
        return best


class Offering:
    def __init__(self, coder: Coder) -> None:
        self._branching = coder.branching
        self._places = {name: place for place, name in enumerate(coder.order)}
        questions = [coder.questions[name] for name in coder.order]
        self._apply_rates = np.array([question["apply_rate"] for question in questions])
        ticks = defaultdict(list)
        for place, question in enumerate(questions):
            if multiple := question["multiple"]:
                ticks[multiple["name"]].append(place)
        self._ticks = list(ticks.values())

    def offer(self, coded: Coded, closed: Mask) -> Offer:
        """``closed`` marks what has been answered or skipped."""
        offered, waiting, links = ~closed, np.zeros_like(closed), []
        if coded.followed is None:
            return Offer(offered, waiting, [])
        asked = {name: closed[:, place] for name, place in self._places.items()}
        for name, waits in self._branching.waiting(coded.followed, asked).items():
            place, rows_of = self._places[name], defaultdict(list)
            for row, openers in enumerate(waits):
                rows_of[openers].append(row)
            for openers, rows in rows_of.items():
                if name not in openers:
                    offered[rows, place], waiting[rows, place] = False, bool(openers)
                    links += [(place, self._places[opener], rows) for opener in openers]
        return Offer(offered, waiting, links)

    def credited(self, offer: Offer, gains: NDArray[np.float64]) -> NDArray[np.float64]:
        """Each offered question's gain, plus that of the best behind it, as often as that applies.

        A multiple choice is one question, so each of its ticks gets the gain of them all.
        """
        if not (offer.links or self._ticks):
            return gains
        own = gains.astype(np.float64)
        for ticks in self._ticks:
            own[:, ticks] = own[:, ticks].sum(axis=1, keepdims=True)
        return (own + self.as_one(offer.best_behind(own * self._apply_rates))) * offer.offered

    def as_one(self, values: NDArray[Any]) -> NDArray[Any]:
        """Give each tick box the greatest value of its multiple choice."""
        values = values.copy()
        for ticks in self._ticks:
            values[:, ticks] = values[:, ticks].max(axis=1, keepdims=True)
        return values
