"""Replays consultations from recorded answers, with the runtime's own choice of questions."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from plugdx_runtime.internal import Coded, Column
from plugdx_runtime.internal.consultations import Plan, Planner

from .._records.answered import answered_by
from .._records.records import Records
from .predictor import Predictor

Mask = NDArray[np.bool_]
Order = Literal["suggested", "fixed", "random"]
_FOR_THE_ORDER = 200, 10  # records that choose a fixed order: with a graph of gains, and without


class Replay:
    """Consultations that take their answers from records.

    Masks are ``[record, question]``. A question that a record cannot answer costs a turn.

    >>> from plugdx.models import Replay, open_model, read_labelled
    >>> model = open_model("fever").in_consultations()
    >>> replay = Replay(model, read_labelled(model, "visits.csv", {})[1])
    >>> asked = replay.until_done()
    >>> len(replay.answering(asked)), replay.lacking(asked).shape == asked.shape
    (200, True)
    >>> replay.unanswered(next(replay.steps("suggested")))
    0.0
    """

    def __init__(self, model: Predictor, records: Records) -> None:
        self.model, self.records, self._engine = model, records, model._engine
        self.questions: list[str] = list(self._engine.coder.order)
        """In the order of a mask's columns."""
        self.nothing = np.zeros((len(records), len(self.questions)), bool)
        """The mask of consultations that have asked nothing."""
        self._planner = Planner(self._engine)

    def steps(self, order: Order, given: Mask | None = None) -> Iterator[Mask]:
        """What has been asked after 0, 1, 2... questions, whether or not it is ``done``.

        Args:
            order: ``suggested`` as ``suggest()`` chooses, ``fixed`` for one order for all by the
                mean gain at each step, or ``random``.
            given: What is known at the start.
        """
        asked = (self.nothing if given is None else given).copy()
        draws, offering = np.random.default_rng(0).random(asked.shape), self._planner.offering
        while True:
            yield asked.copy()
            coded = self._coded(asked)
            offered = offering.offer(coded, offering.as_one(asked)).offered
            if not (rows := np.flatnonzero(offered.any(axis=1))).size:
                return
            if order == "suggested":
                priority = self._plan(coded, asked).priority
            elif order == "fixed":
                few = np.arange(min(len(asked), _FOR_THE_ORDER[not self._engine.graphs]))
                plan = self._plan(self._coded(asked, few), asked[few])
                priority = plan.priority.clip(min=0).mean(axis=0)
            else:
                priority = np.where(self._planner.required, np.inf, draws)
            asked[rows, np.where(offered, priority, -np.inf)[rows].argmax(axis=1)] = True

    def until_done(self, given: Mask | None = None) -> Mask:
        """What each consultation has asked when it first is ``done``.

        Args:
            given: What is known at the start.
        """
        asked = (self.nothing if given is None else given).copy()
        rows = np.arange(len(asked))
        while len(rows):
            plan = self._plan(self._coded(asked, rows), asked[rows])
            rows = rows[~plan.done]
            asked[rows, plan.priority[~plan.done].argmax(axis=1)] = True
        return asked

    def answering(self, asked: Mask) -> Records:
        """The records, with only the answers that were asked for.

        Args:
            asked: A mask.
        """
        return replace(self.records, columns=self._columns(asked))

    def unanswered(self, asked: Mask) -> float:
        """The share of the asked questions that the records hold no answer to.

        Args:
            asked: A mask.
        """
        return float(self.lacking(asked).sum() / max(asked.sum(), 1))

    def lacking(self, asked: Mask) -> Mask:
        """The asked questions that the records hold no answer to.

        Args:
            asked: A mask.
        """
        questions = {q.name: q for q in self.model.schema.questions}
        answered = [answered_by(questions[name], self.records) for name in self.questions]
        return asked & ~np.stack(answered, axis=1)

    def _coded(self, asked: Mask, rows: NDArray[np.intp] | slice = slice(None)) -> Coded:
        return self._engine.code(self._columns(asked, rows), len(asked[rows]))

    def _plan(self, coded: Coded, asked: Mask) -> Plan:
        """One tick stands for its whole multiple choice, which so counts as one question."""
        return self._planner.plan(coded, self._planner.offering.as_one(asked))

    def _columns(
        self, asked: Mask, rows: NDArray[np.intp] | slice = slice(None)
    ) -> Mapping[str, Column]:
        columns: dict[str, Column] = {}
        asked = self._planner.offering.as_one(asked)
        for place in np.flatnonzero(asked[rows].any(axis=0)):
            names = self._engine.coder.columns_of(self.questions[place])
            for name in self.records.columns.keys() & names:
                cells = self.records.columns[name][rows]
                gap = np.array(np.nan if cells.dtype.kind == "f" else None, cells.dtype)
                columns[name] = np.where(asked[rows, place], cells, columns.get(name, gap))
        return columns
