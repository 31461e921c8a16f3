"""Random orders of asking that a form allows, for training and for replays."""

from collections import defaultdict
from collections.abc import Sequence
from graphlib import TopologicalSorter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from plugdx_runtime.internal.forms import references
from plugdx_runtime.internal.manifest import QuestionEntry


class AskingOrder:
    """False if the questions may come in any order."""

    def __init__(self, questions: Sequence[QuestionEntry]) -> None:
        places = {question["name"]: place for place, question in enumerate(questions)}
        before = {
            place: [
                places[name]
                for name in references(["and", question["when"], question["calculation"]])
                if name in places
            ]
            for place, question in enumerate(questions)
        }
        self._at_once = np.array([q["calculation"] is not None for q in questions], bool)
        """Those that come with the answers before them, and take no turn of their own."""
        first_ticks: dict[str, int] = {}
        for place, question in enumerate(questions):
            multiple = question["multiple"]
            if multiple and (first := first_ticks.setdefault(multiple["name"], place)) != place:
                before[place], self._at_once[place] = [*before[place], first], True
        depths: dict[int, int] = {}
        levels = defaultdict(list)
        for place in TopologicalSorter(before).static_order():
            depths[place] = 1 + max((depths[other] for other in before[place]), default=-1)
            levels[depths[place]].append(place)
        self._depths = {name: depths[place] for name, place in places.items()}
        self._levels = []
        for depth in range(1, len(levels)):
            width = max(len(before[place]) for place in levels[depth])
            padded = [np.resize(before[place], width) for place in levels[depth]]
            self._levels.append((np.array(levels[depth]), np.array(padded)))

    def __bool__(self) -> bool:
        return bool(self._levels)

    def turns(self, draws: NDArray[Any], answered: NDArray[np.bool_]) -> NDArray[Any]:
        """Deal out uniform ``draws`` ``[record, question]`` again among each record's answers.

        No answer then has a lower draw than one that it depends on. So the answers below any
        share are a consultation that could have happened, and as many as before.
        """
        if not self:
            return draws
        waits = self._after(-np.log1p(-draws.astype(np.float64)) * answered, np.add)
        ranks = np.argsort(np.where(answered, waits, np.inf), axis=1, kind="stable")
        dealt = np.empty_like(draws)
        np.put_along_axis(dealt, ranks, np.sort(np.where(answered, draws, 1), axis=1), axis=1)
        return self._after(dealt * answered, np.maximum)

    def ranks(self, names: Sequence[str]) -> dict[str, tuple[float, int]]:
        """Keys that sort these questions much as they stand, but each after its openers."""
        draws = {name: (place + 1) / (len(names) + 1) for place, name in enumerate(names)}
        own = np.array([[draws.get(name, 0) for name in self._depths]])
        turns = draws | dict(zip(self._depths, self.turns(own, own > 0)[0].tolist(), strict=True))
        return {name: (turns[name], self._depths.get(name, 0)) for name in names}

    def _after(self, own: NDArray[Any], combine: np.ufunc) -> NDArray[Any]:
        for places, before in self._levels:
            latest = own[:, before].max(axis=2)
            at_once = self._at_once[places] & (latest > 0)
            own[:, places] = np.where(at_once, latest, combine(latest, own[:, places]))
        return own
