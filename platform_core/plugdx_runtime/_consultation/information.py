"""How much each answer is expected to tell about the labels."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._coding import Coded, Feed
from .._engine import Engine
from .._entries import QuestionEntry
from .._errors import UserError
from .._gaps import GAINS_GRAPH

_Array = NDArray[Any]
_MOST_CATEGORIES = 12
_BATCH_CELLS = 2**19  # bounds the memory of one run, whatever the number of questions


def gains(engine: Engine, coded: Coded, probabilities: _Array, wanted: _Array) -> _Array:
    """``[record, question]``: mutual information with the weighted labels, where ``wanted``.

    A question tells nothing unless it gets an answer, so one that seldom does counts for less.
    Free text cannot be foreseen, and gets 0. An array is expected to remove the same share of the
    uncertainty as it did in training.
    """
    coder, found = engine.coder, np.zeros(wanted.shape)
    given, entropy = engine.description["schema"]["weights"], engine.decision.entropy
    weights = np.array([given.get(label, 1) for label in engine.labels])
    if GAINS_GRAPH in engine.graphs:
        size = max(_BATCH_CELLS // (wanted.shape[1] * len(engine.labels)), 1)
        for rows in np.array_split(np.arange(len(coded)), -(-len(coded) // size)):
            feed = {"asked": coder.asked(coded.feed(rows)), "probabilities": probabilities[rows]}
            found[rows] = engine.graphs[GAINS_GRAPH](["gains"], feed)[0]
        found[:, len(coder.answers) :] = 0
    else:
        decoded = engine.description["decoded"]
        foreseen = np.array([name in decoded for name in coder.order])
        for row in range(len(coded)):
            places = np.flatnonzero(wanted[row] & foreseen)
            for place, chances, after in _tried(engine, coded.feed(np.array([row])), places):
                found[row, place] = (entropy(chances @ after) - chances @ entropy(after)) @ weights
    for array in coder.arrays:
        left = entropy(probabilities) @ weights
        found[:, coder.order.index(array.name)] = array.coding["gain"] * left
    rates = np.array([coder.questions[name]["answer_rate"] for name in coder.order])
    return np.where(wanted, found.clip(min=0) * rates, 0)


def selective_questions(engine: Engine) -> list[str]:
    """The questions whose gaps went with the labels in training."""
    return [name for name in engine.coder.order if engine.coder.questions[name]["selective"]]


def decoded_answers(engine: Engine, feed: Feed, names: list[str]) -> list[_Array]:
    """For one record, each question's part of the graph's output ``decoded``."""
    places = engine.description["decoded"]
    for name in (name for name in names if name not in places):
        raise UserError(f"the model has no answer decoder for '{name}'")
    (decoded,) = engine.reading("informative").run(["decoded"], feed)[0]
    return [decoded[slice(*places[name])] for name in names]


def likely_answers(question: QuestionEntry, decoded: _Array) -> tuple[_Array, _Array]:
    """A few graph values that stand for a question's answers, and their chances.

    A number takes its training quantiles, tilted by how the decoded bell curve differs from the
    training answers' own.
    """
    if question["form"] == "number":
        values, counts = np.unique(question["quantiles"][2::4], return_counts=True)
        usual = (values - question["mean"]) / question["scale"]
        tilt = (usual**2 - ((values - decoded[0]) / decoded[1]) ** 2) / 2
        chances = counts * np.exp(tilt - tilt.max())
    else:
        values = np.argsort(-decoded, kind="stable")[:_MOST_CATEGORIES]
        chances = decoded[values].astype(float)
    return values, chances / chances.sum()


def _tried(engine: Engine, feed: Feed, places: _Array) -> Iterator[tuple[int, _Array, _Array]]:
    """For one record and each question: its likely answers' chances, and the result of each."""
    if not len(places):
        return
    names = [engine.coder.order[place] for place in places]
    decoded = decoded_answers(engine, feed, names)
    questions = (engine.coder.questions[name] for name in names)
    values, chances = zip(*map(likely_answers, questions, decoded), strict=True)
    sizes = list(map(len, values))
    columns, answers, results = np.repeat(places, sizes), np.concatenate(values), []
    runs = -(-len(answers) * feed["answers"].size // _BATCH_CELLS)
    for part in np.array_split(np.arange(len(answers)), runs):
        tried = {key: np.repeat(value, len(part), axis=0) for key, value in feed.items()}
        tried["answers"][np.arange(len(part)), columns[part]] = answers[part]
        results += engine.run(["probabilities"], tried)
    after = np.split(np.concatenate(results).astype(float), np.cumsum(sizes)[:-1])
    yield from zip(places, chances, after, strict=True)
