"""Says a change in a sentence. No share in it stands for only a few records."""

import math

import numpy as np

from plugdx_runtime.internal.forms import impossible
from plugdx_runtime.internal.manifest import Measure

from ..._plugins.lookup import is_installed
from ..._records.inputs import input_of
from ..._records.schema import Question, Schema, entry_of
from ..._statistics.shift import FEWEST
from .measures import INPUT_KINDS, bins_of
from .tally import FEWEST_COMPARED, Change

_MIDDLE = 0.4, 0.6
_UNITS = {"length": "characters", "words": "of the words known", "labels": "a record"}
_BEFORE_A_SHARE = {
    "gaps": "unanswered in",
    "far": "impossible or far out in",
    "pair": "agrees with another question in",
    "label": "given to",
    "abstain": "accepted without review in",
    "sure": "some label is sure in",
    "precision": "precision",
    "recall": "sensitivity",
}


class Wording:
    """The words for a change.

    >>> from plugdx.drift import Tally, Wording, observe, reference_for
    >>> model = plugdx.models.open_model("fever")
    >>> tally = Tally(reference_for(model))
    >>> tally.add(observe(model.run({}, 50)), np.linspace(0, 1, 50))
    >>> [Wording(x, model.schema).title for x in tally.changes(0.01) if x.key[1] == "temp"]
    ['unanswered']
    """

    def __init__(self, change: Change, schema: Schema) -> None:
        self._change, self._schema = change, schema

    def __str__(self) -> str:
        return f"{self.subject}: {self.finding}{self.cause}"

    @property
    def subject(self) -> str:
        """The question or label, as people know it."""
        kind, name = self._change.key
        if kind in INPUT_KINDS:
            return _question(self._schema, name).wording or name
        if kind == "label" or (kind == "recall" and name):
            return self._schema.names.get(name, name)
        subjects = {
            "labels": "Labels given",
            "column": f"The predicted {name}",
            "outcome": "Outcomes",
        }
        return subjects.get(kind, "Predictions")

    @property
    def finding(self) -> str:
        """What it is now, and what it was."""
        change, schema = self._change, self._schema
        kind = change.measure["kind"]
        if kind == "far":
            return _of_far(change, _question(schema, change.measure["name"]))
        if "edges" in change.measure:
            return _of_numbers(change, _unit(change.measure, schema))
        shares = _shares(change, slice(place := self.bin, place + 1))
        if kind == "pair":
            other = _question(schema, list(change.measure["sides"])[1])
            doubt = ", so the codes of one may be swapped" * change.alarm
            return f"agrees with {other.wording or other.name} in {shares}{doubt}"
        return f"{_counted(change.measure, place, schema)} {shares}"

    @property
    def cause(self) -> str:
        """A further sentence, if the question's input plugin knows of a likely change of unit."""
        kind, name = self._change.key
        if (
            not self._change.alarm
            or kind not in ("answers", "far")
            or len(self._change.values) < FEWEST_COMPARED
        ):
            return ""
        question = _question(self._schema, name)
        known = question.is_number and is_installed("input", question.kind)
        found = input_of(question).conversion(self._change.values) if known else None
        return f". That looks like {found}" if found else ""

    @property
    def bin(self) -> int:
        """The bin that is spoken of. Of a question's answers, it is the one that gained most."""
        change = self._change
        if "categories" not in change.measure:
            return 1
        return int(np.argmax(change.now / change.now.sum() - change.before / change.before.sum()))

    @property
    def title(self) -> str:
        """What a trend of the measure shows."""
        measure = self._change.measure
        if "edges" not in measure:
            return _counted(measure, self.bin, self._schema).removesuffix(" in").removesuffix(" to")
        unit = _unit(measure, self._schema)
        return f"median ({unit})" if unit else "median"


def _counted(measure: Measure, place: int, schema: Schema) -> str:
    """The words before the share of one bin."""
    kind, name = measure["kind"], measure["name"]
    if kind == "answers":
        if place == len(common := measure["categories"]):
            return "an answer that was rare or unknown in"
        question = _question(schema, name)
        code = question.categories[common[place]]
        return f"'{question.choices.get(code, code)}' in"
    return f"{name} in" if kind == "outcome" else _BEFORE_A_SHARE[kind]


def _unit(measure: Measure, schema: Schema) -> str | None:
    own = measure["kind"] == "answers"
    return _question(schema, measure["name"]).unit if own else _UNITS.get(measure["kind"])


def _share(part: float, whole: float) -> str:
    """A share of the new records, or a bound on it where it would stand for only a few."""
    if whole < FEWEST:
        return f"{'most' if 2 * part > whole else 'under half'} of a few records"
    if 0 < min(part, whole - part) < FEWEST:
        return _bound(part < whole - part, whole)
    return _percent(part / whole)


def _question(schema: Schema, name: str) -> Question:
    """The question of that name, or a stand-in numeric one if it names an array's figure."""
    figure = Question(name=name, kind="", form="number")
    return next((question for question in schema.questions if question.name == name), figure)


def _of_far(change: Change, question: Question) -> str:
    """Such as ``38% are over 45; their median is 100.6``."""
    values, after = change.values, f" {question.unit}" if question.unit else ""
    cannot_be = 2 * impossible(entry_of(question), values).sum() > len(values)
    low, high = (question.min, question.max) if cannot_be else question.usual or question.limits
    sides = [
        f"{word} {_spelt(bound, 6 if cannot_be else 3)}{after}"
        for word, bound, sign in (("under", low, -1), ("over", high, 1))
        if bound is not None and (sign * (values - bound) > 0).any()
    ]
    where = " or ".join(sides) or "far out"
    said = f"{_share(change.now[1], change.now.sum())} are {where}"
    said += ", which is impossible" * bool(cannot_be)
    if change.median is None:
        return said
    median, usual = _spelt(change.median), _spelt(np.median(question.quantiles), 3)
    if not cannot_be and not change.now[0]:
        return f"median {median}{after}, was {usual}; {said}"
    return f"{said}; their median is {median}, where the usual one is {usual}"


def _spelt(value: float | np.floating, digits: int = 4) -> str:
    return np.format_float_positional(value, digits, fractional=False, trim="-")


def _of_numbers(change: Change, unit: str | None) -> str:
    measure, place = change.measure, change.shift.place

    def spelt(value: float) -> str:
        return f"{value:.0%}" if measure["kind"] == "words" else _spelt(value)

    after = f" {unit}" if unit else ""
    side, edge = ("over", place - 1) if place else ("at least", 0)
    tail = f"{side} {spelt(measure['edges'][edge])}"
    shares = _shares(change, slice(place + 1, None))
    if change.median is None:
        return f"{tail}{after} in {shares}"
    medians = f"median {spelt(change.median)}{after}, was {spelt(measure['median'])}"
    own = int(bins_of(measure, np.array([change.median], np.float32))[0])
    below, up_to = (change.before[:end].sum() / change.before.sum() for end in (own, own + 1))
    says_all = up_to < _MIDDLE[0] or below > _MIDDLE[1] or not change.alarm
    return medians if says_all else f"{medians}; {tail} in {shares}"


def _shares(change: Change, bins: slice) -> str:
    stored = np.nan_to_num(np.array(change.measure["counts"], float))
    part, whole = stored[bins].sum(), stored.sum()
    was = _percent(part / whole) if 0 < part < whole else _bound(not part, whole)
    return f"{_share(change.now[bins].sum(), change.now.sum())}, was {was}"


def _bound(few: bool, whole: float) -> str:
    most = min(math.ceil(100 * FEWEST / whole), 100)
    return f"under {most}%" if few else f"over {100 - most}%"


def _percent(value: float) -> str:
    return f"{value:.0%}" if value in (0, 1) or 0.01 <= value <= 0.99 else f"{value:.1%}"
