"""One patient's answers, and what the model makes of them so far."""

import difflib
import math
import warnings
from collections.abc import Iterable, Mapping
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _cells
from ._answers import flag_message
from ._coding import Feed, join_fields, pad
from ._engine import Engine
from ._entries import Record
from ._errors import DataWarning, UserError
from ._information import likely_answers


class Consultation:
    """Get one from ``Model.consult()``. The result depends on the answers, not on their order.

    >>> visit = plugdx_runtime.load("fever").consult()
    >>> visit.answer("temp", 39.5)
    >>> visit.answer("cough", "yes")
    >>> visit.retract("cough")
    >>> [step["question"] for step in visit.history()]
    ['temp']
    >>> visit.estimate("cough")["answered"]
    False
    >>> visit.suggest(costs={"rdt": 1000, "age": 1000})[0]
    'cough'
    """

    def __init__(self, engine: Engine) -> None:
        self._engine, self._coder = engine, engine.coder
        self._places = {answer.name: place for place, answer in enumerate(self._coder.answers)}
        self._answers: dict[str, Any] = {}
        self._flags: dict[str, str] = {}
        self._feed = self._coder.code({}, 1).feed(np.arange(1))
        self._outputs: list[NDArray[np.float32]] | None = None

    def answer(self, question: str, value: Any) -> None:
        """Give or correct an answer. An empty value retracts it.

        Args:
            question: Its name.
            value: A number, a category or text, as a file would hold it.
        """
        name = self._name(question)
        if isinstance(value, Iterable) and not isinstance(value, str):
            raise UserError(f"'{name}': expected a single value")
        given = {**self._answers, name: value}
        if not _cells.spell(value):
            del given[name]
        self._feed, flag = self._coded(self._feed, name, given)
        self._answers, self._outputs = given, None
        self._flags.pop(name, None)
        if flag:
            self._flags[name] = flag
            message = flag_message(flag, self._coder.questions[flag.partition(":")[2]])
            warnings.warn(message, DataWarning, stacklevel=2)

    def retract(self, question: str) -> None:
        """Take an answer back, as if it had never been given.

        Args:
            question: Its name.
        """
        self.answer(question, None)

    @property
    def answers(self) -> dict[str, Any]:
        """The current answers, in the order in which they were first given."""
        return dict(self._answers)

    @property
    def probabilities(self) -> dict[str, float]:
        """Each label's probability, given the answers so far."""
        return self._by_label(self._results()[0][0])

    @property
    def flags(self) -> list[str]:
        """What is doubtful about the current answers, as in a prediction's ``flags``."""
        return sorted(set(self._flags.values()))

    @property
    def prediction(self) -> dict[str, Any]:
        """What ``predict`` gives for these answers, with the labels, risk and decision."""
        return self._engine.predict([self._answers])[0]

    def history(self) -> list[dict[str, Any]]:
        """For each answer in turn: the probabilities after it, and the change that it made."""
        feed = self._coder.code({}, 1).feed(np.arange(1))
        before, steps = self._run(feed)[0][0], []
        given: dict[str, Any] = {}
        for name, value in self._answers.items():
            given[name] = value
            feed, _ = self._coded(feed, name, given)
            after = self._run(feed)[0][0]
            steps.append(
                {
                    "question": name,
                    "answer": value,
                    "probabilities": self._by_label(after),
                    "change": self._by_label(after - before),
                }
            )
            before = after
        return steps

    def estimate(self, question: str) -> dict[str, Any]:
        """A question's value as decoded from the state: recalled if answered, else predicted.

        A number comes with its standard deviation as ``spread``, in the question's own unit.
        A category comes with ``probabilities``, and ``spread`` is the chance of another one.

        Args:
            question: Its name.
        """
        name = self._name(question)
        decoded, details = self._decoded(name), self._coder.questions[name]
        answered = not math.isnan(self._feed["answers"][0, self._places[name]])
        if details["kind"] == "numeric":
            return {"value": float(decoded[0]), "spread": float(decoded[1]), "answered": answered}
        return {
            "value": details["categories"][int(decoded.argmax())],
            "spread": float(1 - decoded.max()),
            "answered": answered,
            "probabilities": dict(zip(details["categories"], decoded.tolist(), strict=False)),
        }

    def suggest(self, costs: Mapping[str, float] | None = None) -> list[str]:
        """The unanswered questions, by expected information about the labels per unit of cost.

        Free text cannot be foreseen, so comes last.

        Args:
            costs: By question. They default to those in the config, or 1.
        """
        cost = {name: question["cost"] for name, question in self._coder.questions.items()}
        for question, amount in (costs or {}).items():
            if not (isinstance(amount, Real) and amount > 0):
                raise UserError(f"the cost of '{question}' must be a number above zero")
            cost[self._name(question)] = float(amount)
        gains = self._information([name for name in self._places if name not in self._answers])
        texts = [n for n in self._coder.columns.values() if n not in self._places]
        return [
            *sorted(gains, key=lambda name: -gains[name] / cost[name]),
            *(name for name in dict.fromkeys(texts) if name not in self._answers),
        ]

    def _information(self, names: list[str]) -> dict[str, float]:
        """Try each question's likely answers, all in one run of the graph.

        A gain is the mutual information between the answer and the labels, plus what it tells that
        the question has an answer at all.
        A question tells nothing unless it gets an answer, so one that seldom does counts for less.
        """
        if not names:
            return {}
        likely = [likely_answers(self._coder.questions[n], self._decoded(n)) for n in names]
        sizes = [len(values) for values, _ in likely]
        feed = {key: np.repeat(value, sum(sizes), axis=0) for key, value in self._feed.items()}
        places = np.repeat([self._places[name] for name in names], sizes)
        feed["answers"][np.arange(len(places)), places] = np.concatenate([v for v, _ in likely])
        outcomes = np.split(self._run(feed)[0], np.cumsum(sizes)[:-1])
        now, questions = self._results()[0][0], self._coder.questions
        return {
            name: questions[name]["answer_rate"]
            * float(chances @ self._engine.decision.divergence(outcome, now))
            for name, (_, chances), outcome in zip(names, likely, outcomes, strict=True)
        }

    def _name(self, question: str) -> str:
        name = self._coder.columns.get(_cells.fold(str(question)))
        if name is None:
            close = difflib.get_close_matches(str(question), self._coder.columns.values(), n=1)
            hint = f". Did you mean '{close[0]}'?" if close else ""
            raise UserError(f"the model has no question named '{question}'{hint}")
        return name

    def _coded(self, feed: Feed, name: str, given: Record) -> tuple[Feed, str | None]:
        """A copy of ``feed`` with one question recoded from ``given``, and that answer's flag."""
        feed, flag = dict(feed), None
        if name in self._places:
            answer = self._coder.answers[self._places[name]]
            try:
                value, flagged = answer.code(given.get(name))
            except ValueError as error:
                raise UserError(f"'{name}': the value {error}") from None
            feed["answers"] = feed["answers"].copy()
            feed["answers"][0, self._places[name]] = value
            return feed, f"{answer.flag}:{name}" if flagged else None
        columns = {key: np.array([value], object) for key, value in given.items()}
        for text in self._coder.texts:
            question = self._coder.questions[text.question]
            if name in question["columns"]:
                note = text.code(join_fields(question, columns, 1)[0])
                feed[f"{text.name}_ids"], feed[f"{text.name}_counts"] = pad([note])
                flag = f"cut:{text.question}" if note.cut else flag
        return feed, flag

    def _decoded(self, name: str) -> NDArray[np.float32]:
        if name not in self._engine.description["decoded"]:
            raise UserError(f"the model has no answer decoder for '{name}'")
        start, stop = self._engine.description["decoded"][name]
        return self._results()[2][0, start:stop]

    def _results(self) -> list[NDArray[np.float32]]:
        if self._outputs is None:
            self._outputs = self._run(self._feed)
        return self._outputs

    def _run(self, feed: Feed) -> list[NDArray[np.float32]]:
        return self._engine.run(None, feed)

    def _by_label(self, values: NDArray[np.float32]) -> dict[str, float]:
        return dict(zip(self._engine.labels, values.tolist(), strict=True))
