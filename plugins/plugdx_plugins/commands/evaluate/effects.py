"""What a questionnaire's model learned: which answers move its probabilities, and how."""

from typing import TypedDict

import numpy as np

from plugdx.data import Question
from plugdx.models import StoredModel
from plugdx.outcomes import Array
from plugdx.records import Records

from .aggregates import binned, enough, numbered
from .wording import MOST_LABELS, answer_name, question_name

_ORDERS, _CHUNK = 2, 20  # each chunk of records has other orders, so that their errors cancel
_ANSWERS = 25_000  # explained in all; a note or array counts for more
_NOTE = 100
_RECORDS_FOR_PARTS = 200
_FEWEST_RECORDS, _MOST_RECORDS = 100, 1000
_DRAWN, _LEADING, _BINS, _MOST_ANSWERS = 12, 3, 24, 6


class Level(TypedDict):
    """The effect of one answer, or of a range of numbers, in probability."""

    records: int
    mean: float
    spread: list[float]
    """The 10th and 90th percentiles."""


class Effect(TypedDict):
    """A question's effect on the label that it moves most. Rare answers are left out."""

    label: str
    answers: dict[str, Level]
    unanswered: Level | None
    edges: list[float]
    """For a number, the edges of its ranges."""
    ranges: list[Level]
    """The effect within each of those ranges."""


class Ranked(TypedDict):
    name: str
    importance: float
    """The mean size of its effect, summed over the labels."""
    labels: dict[str, float]
    """The mean size of its effect on each label."""
    effect: Effect | None


class Learned(TypedDict):
    records: int
    names: dict[str, str]
    """What the report calls each label or column."""
    unit: str | None
    """The unit of the effects, if they are not probabilities."""
    questions: dict[str, Ranked]
    """From the most important."""
    leading: dict[str, list[str]]
    """Label -> the questions that move it most."""
    parts: dict[str, float]
    """The mean size of the effect of each part of a question, from the most important."""


def question_effects(model: StoredModel, records: Records) -> Learned | None:
    """Each question's effect on predictions, from the Shapley values of a sample.

    An effect is a Shapley value minus its mean over the sample.

    Without that centring, a question that everyone answers would rank high for being there.
    """
    questions = model.schema.questions
    cost = sum(q.answer_rate * q.apply_rate * (1 if q.is_scalar else _NOTE) for q in questions)
    size = int(np.clip(_ANSWERS / max(cost, 1), _FEWEST_RECORDS, _MOST_RECORDS))
    sample = records.take(np.random.default_rng(0).permutation(len(records))[:size])
    if not enough(patients := numbered(sample.patients)):
        return None
    names, unit = {x: model.schema.names.get(x, x) for x in model.labels}, None
    places = np.sort(np.argsort(-(records.targets == 1).sum(axis=0), kind="stable")[:MOST_LABELS])
    if columns := model.manifest["outcome"]["columns"]:
        places = np.argmax([column["main"] for column in columns], keepdims=True)
        main = columns[places[0]]
        names = {main["name"]: main["title"]}
        unit = main["unit"] or "its own unit" if main["kind"] == "number" else None
    shown = model.runtime.labels or model.runtime.columns
    labels, shares, answers = [shown[place] for place in places], [], []
    for start in range(0, len(sample), _CHUNK):
        chunk = sample.take(np.arange(start, min(start + _CHUNK, len(sample))))
        predicted = model.run(chunk.columns, len(chunk))
        shares.append(np.stack([*predicted.shares(_ORDERS, start).values()], axis=1)[..., places])
        answers.append(predicted.answers)
    effects = np.concatenate(shares)
    effects -= effects.mean(axis=0)
    sizes = np.abs(effects).mean(axis=0)
    given = {name: np.concatenate([each[name] for each in answers]) for name in answers[0]}
    ranked: dict[str, Ranked] = {}
    for place in np.argsort(-sizes.sum(axis=1), kind="stable").tolist():
        question, most, effect = questions[place], sizes[place].argmax(), None
        if len(ranked) < _DRAWN and question.name in given and sizes[place].any():
            own = effects[:, place, most]
            effect = _effect(question, labels[most], given[question.name], own, patients)
        ranked[question.name] = {
            "name": question_name(question),
            "importance": float(sizes[place].sum()),
            "labels": dict(zip(labels, sizes[place].tolist(), strict=True)),
            "effect": effect,
        }
    leading = {
        label: [questions[x].name for x in np.argsort(-own, kind="stable")[:_LEADING] if own[x]]
        for label, own in zip(labels, sizes.T, strict=True)
    }
    return {
        "records": len(sample),
        "names": {label: names[label] for label in labels},
        "unit": unit,
        "questions": ranked,
        "leading": leading,
        "parts": _part_effects(model, sample, places),
    }


def _part_effects(model: StoredModel, sample: Records, labels: Array) -> dict[str, float]:
    """The size of the effect of each part of an array, such as each kind of measurement."""
    questions = {question.name: question for question in model.schema.questions}
    if not any(question.coding and question.coding.parts for question in questions.values()):
        return {}
    some = sample.take(np.arange(min(len(sample), _RECORDS_FOR_PARTS)))
    shares = model.run(some.columns, len(some)).shares(_ORDERS, parts=True)
    sizes = [
        (float(np.abs(own - own.mean(axis=0))[:, labels].mean(axis=0).sum()), name)
        for name, own in shares.items()
        if name not in questions
    ]
    return {name: size for size, name in sorted(sizes, reverse=True)}


def _effect(
    question: Question, label: str, answers: Array, effects: Array, patients: Array
) -> Effect | None:
    def level(rows: Array) -> Level:
        spread = np.quantile(effects[rows], [0.1, 0.9]).tolist()
        return {
            "records": len(effects[rows]),
            "mean": float(effects[rows].mean()),
            "spread": spread,
        }

    given = ~np.isnan(answers)
    unanswered = level(~given) if enough(patients[~given]) else None
    effect = Effect(label=label, answers={}, unanswered=unanswered, edges=[], ranges=[])
    values, counts = np.unique(answers[given], return_counts=True)
    if question.is_number and len(values) > _MOST_ANSWERS:
        if enough(patients[given]):
            effect["edges"], bins = binned(answers[given], patients[given], _BINS)
            rows = np.flatnonzero(given)
            effect["ranges"] = [level(rows[bins == each]) for each in range(bins.max() + 1)]
    else:
        for value in np.sort(values[np.argsort(-counts, kind="stable")[:_MOST_ANSWERS]]):
            if enough(patients[answers == value]):
                effect["answers"][answer_name(question, value)] = level(answers == value)
    return effect if effect["answers"] or effect["ranges"] else None
