"""Each answer's share of a record's probabilities.

MoDN can leave an answer out, so the worth of some answers is simply what the model makes of them.
"""

from dataclasses import replace
from functools import partial

import numpy as np

from plugdx_runtime.internal import Coded, Coder, Engine
from plugdx_runtime.internal.tensors import ArrayCoder

from .._statistics.calibration import Array
from .._statistics.shapley import shapley


def players(coder: Coder, parts: bool) -> list[str]:
    """The questions in the schema's order. With ``parts``, an array's parts take its place."""
    apart = {array.name: array.coding["parts"] for array in coder.arrays if parts}
    return [
        player
        for name in coder.questions
        for player in [f"{name}: {part}" for part in apart.get(name, ())] or [name]
    ]


def answer_shares(engine: Engine, coded: Coded, orders: int, seed: int, parts: bool) -> Array:
    """``[record, player, label]``, for the ``players``; 0 if unanswered."""
    coder, names = engine.coder, players(engine.coder, parts)
    columns = np.array([names.index(answer.name) for answer in coder.answers], np.intp)
    answered = np.zeros((len(coded), len(names)), bool)
    answered[:, columns] = ~np.isnan(coded.answers)
    for text in coder.texts:
        written = [len(note.ids) > 0 for note in coded.texts[text.name]]
        answered[:, names.index(text.question)] |= np.array(written, bool)
    places = {}
    for array in coder.arrays:
        own = [f"{array.name}: {part}" for part in array.coding["parts"] if parts] or [array.name]
        places[array.name] = list(map(names.index, own))
        for row, each in enumerate(coded.arrays[array.name]):
            absent = np.isnan(each.features.reshape(len(own), -1)).all(axis=1)
            answered[row, places[array.name]] = ~absent

    def worth(row: int, coalitions: Array) -> Array:
        kept = np.zeros((len(coalitions), len(names)), bool)
        kept[:, answered[row]] = coalitions
        texts, arrays = {}, {}
        for text in coder.texts:
            notes = text.code(""), coded.texts[text.name][row]
            texts[text.name] = [
                notes[keep] for keep in kept[:, names.index(text.question)].tolist()
            ]
        for name, own in places.items():
            whole = coded.arrays[name][row]
            by_part, shape = whole.features.reshape(len(own), -1), whole.features.shape
            masks, index = np.unique(kept[:, own], axis=0, return_inverse=True)
            thinned = [np.where(mask[:, None], by_part, np.nan).reshape(shape) for mask in masks]
            arrays[name] = [whole._replace(features=thinned[place]) for place in index.ravel()]
        answers = np.where(kept[:, columns], coded.answers[row], np.float32(np.nan))
        return engine.shown(engine.score(Coded(answers, texts, {}, arrays=arrays))[0])

    shares = np.zeros((*answered.shape, len(engine.shown_names)))
    for row in np.flatnonzero(answered.any(axis=1)).tolist():
        count = int(answered[row].sum())
        shares[row, answered[row]] = shapley(partial(worth, row), count, orders, seed)
    return shares


def array_gain(engine: Engine, coded: Coded, array: ArrayCoder) -> float:
    """The share of the entropy that an array removes, in the records that have it."""
    if not any(given := [each.answered for each in coded.arrays[array.name]]):
        return 0
    without = replace(coded, arrays={**coded.arrays, array.name: [array.empty] * len(coded)})
    after, before = (
        engine.decision.entropy(engine.score(each)[0][given]).sum() for each in (coded, without)
    )
    return round(max(1 - float(after / max(before, 1e-9)), 0), 4)
