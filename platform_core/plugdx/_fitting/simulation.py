"""Simulates consultations on recorded answers, in ways that have nothing to do with the labels."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from plugdx_runtime.internal import AskingOrder, Coder, asked

from .._network.examples import Examples
from .._network.latent_classes import LatentClasses
from .._statistics.calibration import Array
from .._statistics.outcome import Outcome
from .._statistics.selection import Mask, Sources, completed

_THINNED = 3600  # a smaller cohort is thinned several times
_STOPS = (2, 4, 8, 16)  # questions after which a led consultation is looked at


@dataclass(frozen=True)
class Cohort:
    """Some examples, as the small graphs see them."""

    examples: Examples
    asked: Tensor
    applies: Mask
    targets: Tensor

    @classmethod
    def of(cls, examples: Examples, coder: Coder) -> "Cohort":
        answers = asked(coder, examples.coded.feed(examples.rows))
        applies = np.ones(answers.shape, bool)
        if examples.coded.applies is not None:
            applies[:, : len(coder.answers)] = examples.coded.applies[examples.rows]
        return cls(examples, torch.from_numpy(answers), applies, examples.targets.cpu())

    @property
    def answered(self) -> Mask:
        return ~self.asked.isnan().numpy()

    @property
    def gaps(self) -> Mask:
        return self.applies & ~self.answered

    @property
    def as_recorded(self) -> Sources:
        return np.where(self.answered, np.arange(len(self.asked))[:, None], -1)

    def completed(self, classes: LatentClasses, chance: np.random.Generator) -> Sources:
        """Records are alike if they share rare answers to questions that most records answer."""
        binned, owner = classes.binned(self.asked).numpy(), classes.owner.numpy()
        answered = self.answered[:, owner]
        shares = binned.sum(axis=0) / answered.sum(axis=0).clip(min=1)
        scale = answered.mean(axis=0) / np.sqrt((shares + 0.05) * classes.bins[owner])
        traits = (binned - answered * shares.astype(np.float32)) * scale.astype(np.float32)
        return completed(self.answered, self.applies, traits, self.targets.numpy(), chance)

    def answers(self, sources: Sources) -> Tensor:
        """The first ``len(sources)`` records, with each answer taken from its source."""
        index = torch.from_numpy(sources)
        return torch.where(index < 0, torch.nan, self.asked.gather(0, index.clamp(min=0)))

    def refilled(self, sources: Sources, coder: Coder) -> Examples:
        """The same, as a network takes them."""
        rows = self.examples.rows
        moved = np.where(sources < 0, -1, rows[sources])
        return self.examples.take(rows[: len(sources)]).refilled(moved, coder)


@dataclass(frozen=True)
class OutOfFold:
    """Latent classes that have not counted the record of a cohort which they are asked about."""

    copies: Sequence[LatentClasses]
    parts: Array

    def each(self, answers: Tensor, compute: Callable[[LatentClasses, Tensor], Tensor]) -> Tensor:
        parts = self.parts[: len(answers)]
        found = [compute(self.copies[part], answers[parts == part]) for part in np.unique(parts)]
        return torch.cat(found)[parts.argsort(kind="stable").argsort()]

    def logits(self, answers: Tensor) -> Tensor:
        return self.each(answers, LatentClasses.logits)


def thinned(full: Sources, importance: Array, chance: np.random.Generator) -> Iterator[Sources]:
    """Any share of the answers at random; and a few, of which the important ones are likelier."""
    records, questions = full.shape
    for _ in range(np.clip(_THINNED // records, 1, 4)):
        uniform = chance.random((records, 1)) * (questions + 1) - 1
        few = (questions + 1) ** chance.random((records, 1)) - 1.5
        for counts, urgency in ((uniform, 1), (few, importance)):
            turns = (chance.exponential(size=full.shape) / urgency).argsort(axis=1).argsort(axis=1)
            yield np.where(turns < counts, full, -1)


def led(
    cohort: Cohort, full: Sources, classes: OutOfFold, outcome: Outcome, rates: Array
) -> tuple[list[Sources], list[float]]:
    """Consultations that take the most telling question each time, and the gain claimed so far."""

    def information(own: LatentClasses, answers: Tensor) -> Tensor:
        probabilities = outcome.probabilities(own.logits(answers))
        return own.information(answers, probabilities, torch.ones_like(probabilities[0]))

    sources, rows, total = np.full_like(full, -1), np.arange(len(full)), 0.0
    visits, claimed, step = [], [], 0
    for stop in (stop for stop in _STOPS if stop <= full.shape[1]):
        while step < stop:
            gains = classes.each(cohort.answers(sources), information).numpy()
            gains[(sources >= 0) | (full < 0)] = -1e-9
            best = (gains * rates).argmax(axis=1)
            sources[rows, best] = full[rows, best]
            total, step = total + float(gains[rows, best].mean()), step + 1
        visits.append(sources.copy())
        claimed.append(total)
    return visits, claimed


def in_order(
    wished: Sources, full: Sources, order: AskingOrder, chance: np.random.Generator
) -> Sources:
    """As many answers, and the same where the form allows: none without what it depends on."""
    if not order:
        return wished
    draws = np.where(wished >= 0, 0, 0.9) + 0.1 * chance.random(full.shape)
    return np.where(order.turns(draws, full >= 0) < 0.5, full, -1)
