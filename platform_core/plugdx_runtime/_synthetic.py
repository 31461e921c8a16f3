"""Synthetic records, made of a model's own questions, categories and words."""

import random
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from ._coding import Coder, Feed
from ._entries import Record


class Synthetic:
    """The same seed gives the same records."""

    def __init__(self, coder: Coder, seed: int = 0) -> None:
        self._coder, self._chance = coder, random.Random(seed)

    def records(self, count: int, words: int = 24) -> list[dict[str, Any]]:
        """The first is empty, the next two are full, and the others have some gaps."""
        chance = self._chance
        return [
            {name: value for name, value in self.answers(words) if chance.random() < share}
            for share in (0, 1, 1, *(chance.uniform(0.5, 1.5) for _ in range(count)))[:count]
        ]

    def answers(self, words: int) -> Iterator[tuple[str, Any]]:
        """A random answer to every question; a note has from ``words`` to twice as many words."""
        coder, chance = self._coder, self._chance
        arrays = {array.name: array for array in coder.arrays}
        for name, question in coder.questions.items():
            if name in arrays:
                yield name, arrays[name].layout.synthetic(chance)
            elif question["form"] == "category":
                yield name, chance.choice(question["categories"])
            elif question["form"] == "number":
                low, high = question["quantiles"][0], question["quantiles"][-1]
                yield name, float(f"{chance.uniform(low, high):.4g}")
            else:
                known = [
                    w for text in coder.texts if text.question == name for w in text.common_words
                ]
                note = chance.choices([*known, "synthetic"], k=chance.randint(words, 2 * words))
                yield question["columns"][0], " ".join(note)

    def feed(self, records: Sequence[Record]) -> Feed:
        """The graph's inputs for synthetic records, as one batch."""
        names = {name for record in records for name in record}
        columns = {
            name: np.fromiter((record.get(name) for record in records), object) for name in names
        }
        return self._coder.code_as_given(columns, len(records)).feed(np.arange(len(records)))

    def probe(self) -> Feed:
        """Empty, full and partly answered records, which put the learned weights to work."""
        return self.feed(self.records(16))
