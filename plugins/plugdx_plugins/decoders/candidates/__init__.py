"""A decoder that shares what it learns across codes."""

from collections.abc import Callable, Iterable
from typing import ClassVar

import numpy as np
import torch
from pydantic import PositiveInt
from torch import Tensor

from plugdx.parts import Batch, Decoder, Slot, State

from ._features import FEATURES, Finder
from ._notes import Array, Entries, Notes, cells_of
from ._scorer import Scorer

_FOLDS = 5
_ENOUGH_NOTES = 1000  # for the scorer, which has about a thousand weights
_WEAK_CANDIDATES = 4000  # of one fold, that stand for the rest
_BY_NAME_ALONE = 100, 5  # notes that are also read as if no code had been seen, and their weight
_CATEGORY = 3  # characters that siblings share in ICD, ATC and their like

_Examples = tuple[Tensor, Tensor, Tensor]


class Candidates(Decoder):
    """Phrases propose codes, and one network scores them all. It needs no epochs."""

    class Options(Decoder.Options):
        hidden: PositiveInt = 32
        """The units of the network."""
        steps: PositiveInt = 800
        """The most batches of candidates that it learns from."""

    needs = frozenset({"sparse"})
    shares = True
    defaults: ClassVar = {"copies": 1, "refit": True}

    bias: Tensor  # [label + 1]: the logit of a label that no phrase of the note proposes

    def __init__(self, options: Options, slot: Slot) -> None:
        super().__init__(options, slot)
        self.finder, self.scorer = Finder(slot), Scorer(FEATURES, options.hidden)
        self.register_buffer("bias", torch.zeros(len(slot.labels) + 1))

    def forward(self, state: State) -> Tensor:
        assert state.terms is not None
        at = ((state.values > 0) & (state.terms > 0)).flatten().nonzero()[:, 0]
        rows = at.div(state.terms.shape[1], rounding_mode="trunc")
        found = self.finder(rows, state.terms.flatten()[at], state.values.flatten()[at])
        logits = torch.zeros_like(state.values[:, :1]) + self.bias
        places = found.rows * len(self.bias) + found.labels
        scored = logits.flatten().scatter(0, places, self.scorer(found.features))
        return scored.view_as(logits)[:, :-1]

    def solve(self, batches: Iterable[tuple[State, Batch]]) -> None:
        """The scorer learns from each fold of the notes as the other folds' counts describe it.

        Counts that held the note, or left out only that note, would give its labels away. So
        would another note of the same patient.
        """
        entries = Entries.of(self.slot)
        notes = Notes.of(batches, self.slot, entries)
        count = self._counter(notes, entries)
        turns = torch.randperm(int(notes.patients.max()) + 1).argsort().numpy()[notes.patients]
        order = np.argsort(turns, kind="stable")
        folds, examples = turns[order] % _FOLDS, []
        missed, exposed = np.zeros((2, len(self.slot.labels)))
        for fold in np.unique(folds)[: -(-_FOLDS * _ENOUGH_NOTES // len(notes))]:
            held, rate = notes.take(order[folds == fold]), count(order[folds != fold])
            found, labels, truth = self._examples(held)
            examples.append(found)
            proposed, right = (np.bincount(labels, weight, len(rate)) for weight in (None, truth))
            missed += (held.carried.sum(axis=0) - right) * (rate > 0)
            exposed += (len(held) - held.unknown.sum(axis=0) - proposed) * rate
        if entries.names.nnz:  # few notes may hold no example of a code that is new to the counts
            count(order[:0])
            size, weight = _BY_NAME_ALONE
            features, truths, weights = self._examples(notes.take(order[:size]))[0]
            examples.append((features, truths, weights * weight / min(size, len(notes))))
        rate = count(order)
        features, truths, weights = (
            torch.cat(x).to(self.bias) for x in zip(*examples, strict=True)
        )
        if len(truths):
            self.scorer.fit(features, truths, weights, self.options.steps)
        share = (missed.sum() + 0.5) / (exposed.sum() + 1)  # of a label's rate, when unproposed
        chance = share * (missed + 2) / (share * exposed + 2) * (rate + 0.2 / len(notes))
        self.bias[:-1] = torch.from_numpy(chance).logit(1e-7).clamp(max=4).to(self.bias)

    def _counter(self, notes: Notes, entries: Entries) -> Callable[[Array], Array]:
        """A function that fills the finder's tables from some rows, and gives each label's rate."""
        parents = {code.label: code.parent for code in self.slot.codes}
        families = [_family(label, parents.get(label)) for label in self.slot.labels]
        numbers = np.unique(families, return_inverse=True)[1]
        single = ~entries.loose & (entries.lengths == 1)
        having = np.bincount(notes.values.indices, minlength=len(single)) * single
        of_word = entries.words.multiply(having[:, None]).max(axis=0).toarray().ravel()
        rarity = entries.words @ np.log((len(notes) + 1) / (of_word + 1))

        def count(rows: Array) -> Array:
            counted = notes.take(rows)
            self.finder.count(counted, entries, numbers, rarity)
            known = len(counted) - counted.unknown.sum(axis=0)
            return counted.carried.sum(axis=0) / known.clip(min=1)

        return count

    def _examples(self, notes: Notes) -> tuple[_Examples, Array, Array]:
        """Features, truth and weights; then every candidate's label and truth.

        Most candidates are weak and wrong, so a few of those stand for the rest.
        """
        rows, labels, features = self.finder.in_notes(notes.values)
        cells = rows.numpy().copy(), labels.numpy().copy()  # scipy sets their flags
        truth, known = cells_of(notes.carried, *cells), cells_of(notes.unknown, *cells) == 0
        target = torch.from_numpy(truth)
        least = min(_WEAK_CANDIDATES / max(len(truth), 1), 1)
        chance = torch.maximum((2 * features[:, 0]).square().clamp(least, 1), target)
        drawn = (torch.rand(len(chance)) < chance) & torch.from_numpy(known)
        return (features[drawn], target[drawn], 1 / chance[drawn]), cells[1][known], truth[known]


def _family(label: str, parent: str | None) -> str:
    """Its category if codes spell that out, and otherwise its parent in the code list."""
    return label[:_CATEGORY] if not parent or label.startswith(parent[:_CATEGORY]) else parent
