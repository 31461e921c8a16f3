"""Which questions to ask next, and when to stop: for one consultation, or many at once."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._coding import Coded
from .._engine import Engine
from .._questions.rules import is_always_asked
from .information import gains
from .offering import Offering


@dataclass(frozen=True)
class Plan:
    """Arrays are ``[record, question]``, with questions in the coder's ``order``."""

    offered: NDArray[np.bool_]
    gains: NDArray[np.float64]
    priority: NDArray[np.float64]
    """Infinite for a required question, else gain for each unit of cost; lowest if not offered."""
    done: NDArray[np.bool_]
    """``[record]``: nothing is required, and no question is worth its cost."""


class Planner:
    def __init__(self, engine: Engine) -> None:
        self._engine, coder = engine, engine.coder
        self._questions = [coder.questions[name] for name in coder.order]
        self.required = np.array([is_always_asked(q) for q in self._questions])
        self.is_text = np.array([q["form"] == "tokens" for q in self._questions])
        self.offering = Offering(coder)
        before, _ = engine.score(engine.code({}, 1))
        share = engine.description["schema"]["min_gain"]
        self.least = share * engine.decision.uncertainty(before)
        """The least gain, for each unit of cost, that makes a question worth asking."""

    def plan(self, coded: Coded, closed: NDArray[Any], costs: Mapping[str, float] = {}) -> Plan:
        """``closed [record, question]`` marks what has been answered or skipped."""
        offer = self.offering.offer(coded, closed)
        offered, probabilities = offer.offered, self._engine.score(coded)[0]
        found = gains(self._engine, coded, probabilities, offered | offer.waiting)
        found = self.offering.credited(offer, found)
        # Whether a required question applies must be found out too.
        required = self.required | (offer.best_behind(offer.waiting * self.required * 1.0) > 0)
        worth = found / np.array([costs.get(q["name"], q["cost"]) for q in self._questions])
        priority = np.where(required, np.inf, worth - self.is_text)
        priority[~offered] = -np.inf
        # With no usable answer there is no result to stop at.
        enough = coded.usable & (priority.max(axis=1) < self.least)
        return Plan(offered, found, priority, enough | ~offered.any(axis=1))
