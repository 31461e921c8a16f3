"""What a model makes of some records, as arrays."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from plugdx_registry.internal import unknown
from plugdx_runtime import UserError
from plugdx_runtime.internal import Column, Engine, evidence, reading_once

from .explaining import answer_shares, players

Mask = NDArray[np.bool_]
Values = NDArray[np.float32]


class Predicted:
    """A model's results for some records, which ``StoredModel.run`` gives.

    Arrays have a row for each record, and any second axis follows the model's labels.

    >>> model = plugdx.models.open_model("fever")
    >>> predicted = model.run({"temp": np.array([39.5]), "rdt": np.array(["pos"], object)}, 1)
    >>> predicted.given[0, 0], predicted.columns(top=1)["ranking"].tolist()
    (np.True_, ['dx_malaria'])
    >>> predicted.varied({"rdt": np.nan})[0][0, 0] < predicted.probabilities[0, 0]
    np.True_
    >>> shares = predicted.shares(orders=2)
    >>> shares["rdt"][0, 0] > 0, shares["cough"][0, 0], predicted.applies("cough")
    (np.True_, np.float64(0.0), array([ True]))
    >>> note = {"text": np.array(["There is lobar pneumonia."], object)}
    >>> list(plugdx.models.open_model("coder").run(note, 1).evidence(0))
    ['pneumonia']
    """

    def __init__(self, engine: Engine, cells: Mapping[str, Column], size: int) -> None:
        self._engine, self._cells, self._size = engine, cells, size
        self._reading_once = partial(reading_once, {})
        with self._reading_once():
            self._coded = engine.code(cells, size)

    @cached_property
    def _outputs(self) -> tuple[Values, Values]:
        return self._engine.score(self._coded)

    @property
    def probabilities(self) -> Values:
        """Each label's probability."""
        return self._outputs[0]

    @property
    def usable(self) -> Mask:
        """Whether a record has any input that the model can use."""
        return self._coded.usable

    @property
    def saved(self) -> Mask:
        """Whether a record is read with its gaps ignored, because a consultation saved it."""
        return np.zeros(self._size, bool) if self._coded.saved is None else self._coded.saved

    @property
    def reached(self) -> Mask:
        """A mask of the labels that reach the model's thresholds.

        Unlike ``given``, it includes retired labels and records with no usable input, and it holds
        a saved consultation to the same thresholds as other records.
        """
        return self._engine.decision.assigned(self.probabilities, self._engine.thresholds)

    @property
    def given(self) -> Mask:
        """A mask of the labels that the model assigns, as in the column ``labels``."""
        return self._engine.given(self._coded, self.probabilities)

    @property
    def answers(self) -> dict[str, Values]:
        """Each number, or the place of each category in its list, by question. A gap is NaN."""
        names = [answer.name for answer in self._engine.coder.answers]
        return dict(zip(names, self._coded.answers.T, strict=True))

    def applies(self, question: str) -> Mask:
        """A mask of the records that meet the condition under which a question is asked.

        Args:
            question: One of those in ``answers``.
        """
        if self._coded.applies is None:
            return np.ones(self._size, bool)
        return self._coded.applies[:, list(self.answers).index(question)]

    def varied(self, answers: Mapping[str, ArrayLike]) -> tuple[Values, Mask]:
        """What ``probabilities`` and ``reached`` would be if some answers were different.

        Every other answer stays, even if a condition or a calculation ties it to one of those. To
        leave a question out as a file would, run the model again without its column.

        Args:
            answers: Values as in ``answers``: one for each record, or one for them all.
        """
        names, changed = list(self.answers), self._coded.answers.copy()
        for name, values in answers.items():
            if name not in names:
                raise UserError(unknown("question of numbers or categories", name, names))
            changed[:, (place := names.index(name))] = values
            places = [*range(len(self._engine.coder.questions[name]["categories"]))]
            if places and not np.isin(changed[~np.isnan(changed[:, place]), place], places).all():
                raise UserError(f"'{name}' takes the place of a category, from 0 to {places[-1]}")
        probabilities, _ = self._engine.score(replace(self._coded, answers=changed))
        return probabilities, self._engine.decision.assigned(probabilities, self._engine.thresholds)

    def columns(self, top: int | None = None) -> dict[str, Column]:
        """The columns that ``plugdx predict`` writes, without the id.

        Args:
            top: Give this many likeliest labels, in place of a column for each.
        """
        with self._reading_once():
            return self._engine.decided(self._coded, *self._outputs, self._cells, top)

    def shares(self, orders: int, seed: int = 0, parts: bool = False) -> dict[str, NDArray[Any]]:
        """Each question's Shapley share of each label's probability, or of the outcome's columns.

        Args:
            orders: How many orders of the answers are drawn, each with its reverse.
            seed: The seed that draws them.
            parts: Give each part of a question, such as a kind of measurement, in its place.
        """
        shares = answer_shares(self._engine, self._coded, orders, seed, parts)
        return dict(zip(players(self._engine.coder, parts), shares.swapaxes(0, 1), strict=True))

    def evidence(self, row: int, labels: Sequence[str] | None = None) -> Mapping[str, list[Any]]:
        """The spans of a note that speak for each label, strongest first.

        Args:
            row: The record's place.
            labels: By default, those that the model assigns to it.
        """
        return evidence(self._engine, {name: x[row] for name, x in self._cells.items()}, labels)
