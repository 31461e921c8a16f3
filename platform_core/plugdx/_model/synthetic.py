"""Synthetic records for checking a model where no patient's may be used."""

import random
from collections.abc import Iterator
from typing import Any

from plugdx_runtime import Model
from plugdx_runtime.internal import Coder, engine_of


def synthetic_records(model: Model, count: int, seed: int = 0) -> list[dict[str, Any]]:
    """Random answers and notes that the model can read. The first record is empty.

    Args:
        model: The model, as the runtime opens it.
        count: How many records.
        seed: The same seed gives the same records.

    >>> empty, full = plugdx.exporting.synthetic_records(plugdx_runtime.load("coder"), 2)
    >>> empty, list(full)
    ({}, ['text'])
    """
    return make_records(engine_of(model).coder, count, seed)


def make_records(coder: Coder, count: int, seed: int, words: int = 24) -> list[dict[str, Any]]:
    chance = random.Random(seed)
    return [
        {name: value for name, value in answers(coder, chance, words) if chance.random() < share}
        for share in (0, 1, 1, *(chance.uniform(0.5, 1.5) for _ in range(count)))[:count]
    ]


def answers(coder: Coder, chance: random.Random, words: int) -> Iterator[tuple[str, Any]]:
    """A random answer to every question; a note has from ``words`` to twice as many words."""
    for name, question in coder.questions.items():
        if question["kind"] == "categorical":
            yield name, chance.choice(question["categories"])
        elif question["kind"] == "numeric":
            low, high = question["quantiles"][0], question["quantiles"][-1]
            yield name, float(f"{chance.uniform(low, high):.4g}")
        else:
            known = [w for text in coder.texts if text.question == name for w in text.common_words]
            note = chance.choices([*known, "synthetic"], k=chance.randint(words, 2 * words))
            yield question["columns"][0], " ".join(note)
