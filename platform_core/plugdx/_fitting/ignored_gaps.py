"""Fits the ``ignored`` reading of gaps, on consultations simulated from held-out records."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from scipy.optimize import minimize
from torch import Tensor

from plugdx_runtime.internal import AskingOrder, Coder, asked

from .._network.blueprint import Setting
from .._network.examples import Examples, coder_for
from .._network.ignored_gaps import IgnoredGaps
from .._network.latent_classes import LatentClasses
from .._records.schema import ThresholdRule
from .._statistics.calibration import Array
from .._statistics.outcome import Outcome
from .._statistics.selection import Mask, Sources, completed, selection_strength
from .latent_classes import PARTS, fit_classes
from .rules import label_thresholds

_COUNTED, _SIMULATED, _LED = 10_000, 3000, 600  # the most records for each step
_STOPS = (2, 4, 8, 16)  # questions after which a led consultation is looked at
# Precisions of the priors on a slope for all labels, a label's own part of it, and a shift.
_SHARED, _OWN, _SHIFT = 1.0, 10.0, 0.25
_STRONG = 2  # the log odds ratio of being asked from which the correction is left fully free


@dataclass(frozen=True)
class _Sample:
    """Some examples, as the small graphs see them."""

    examples: Examples
    asked: Tensor
    applies: Mask
    targets: Tensor

    @classmethod
    def of(cls, examples: Examples, coder: Coder) -> "_Sample":
        answers = asked(coder, examples.coded.feed(examples.rows))
        applies = np.ones(answers.shape, bool)
        if examples.coded.applies is not None:
            applies[:, : len(coder.answers)] = examples.coded.applies[examples.rows]
        return cls(examples, torch.from_numpy(answers), applies, examples.targets.cpu())

    @property
    def answered(self) -> Mask:
        return ~self.asked.isnan().numpy()

    def filled(self, sources: Sources) -> Tensor:
        """The first ``len(sources)`` records, with each answer taken from its source."""
        index = torch.from_numpy(sources)
        return torch.where(index < 0, torch.nan, self.asked.gather(0, index.clamp(min=0)))


@torch.no_grad()
def fit_ignored(
    setting: Setting,
    train: Examples,
    held_out: Examples,
    logits_of: Callable[[Examples], Tensor],
    rule: ThresholdRule,
    earlier: IgnoredGaps | None = None,
) -> IgnoredGaps:
    """``logits_of`` gives the network's calibrated logits, from copies that never saw the rows.

    ``earlier`` is the reading of the model that is being adapted, in this setting's terms.
    """
    chance, coder = np.random.default_rng(int(torch.randint(2**31, ()))), coder_for(setting)
    counted = _Sample.of(_some(train, _COUNTED, chance), coder)
    held = _Sample.of(_some(held_out, _SIMULATED, chance), coder)
    reading = earlier or IgnoredGaps(setting.schema)
    without = fit_classes(reading.classes, counted.asked, counted.targets)
    _weigh_questions(reading, counted, setting.outcome, earlier is not None)
    parts = np.full(1 + max(train.rows.max(), held_out.rows.max()), PARTS)
    if held_out.shares_rows_with(train):  # else it is a file of its own
        parts[counted.examples.rows] = np.arange(len(counted.examples)) % PARTS
    classes = _OutOfFold([*without, reading.classes], parts[held.examples.rows])

    whole = np.where(held.answered, np.arange(len(held.asked))[:, None], -1)
    full = _completed(held, reading.classes, chance) if reading.selective.any() else whole
    led, claimed = _led(held, full[:_LED], classes, setting.outcome)
    usual = [whole]
    if reading.selective.any():  # as full as in training, but with another record's gaps
        gaps = chance.permutation(held.applies & ~held.answered)
        usual = [np.where(gaps, -1, full), full]
    order = AskingOrder([coder.questions[name] for name in coder.order])
    wished = [*usual, *_thinned(full, reading.importance.numpy(), chance), *led]
    visits = [_in_order(each, full[: len(each)], order, chance) for each in wished]

    def network_logits(sources: Sources) -> Tensor:
        rows = held.examples.rows
        moved = np.where(sources < 0, -1, rows[sources])
        return logits_of(held.examples.take(rows[: len(sources)]).refilled(moved, coder)).cpu()

    sizes, answers = [len(sources) for sources in visits], list(map(held.filled, visits))
    logits = torch.cat(list(map(network_logits, visits)))
    terms, indicators = reading.design(
        torch.cat(answers), logits, torch.cat(list(map(classes.logits, answers)))
    )
    targets = torch.cat([held.targets[:size] for size in sizes])
    firmness = len(logits) / sizes[0]  # a record counts once, however many visits it makes
    _fit_correction(reading, logits, terms, indicators, targets, setting, firmness)

    results = [part.numpy() for part in reading.corrected(logits, terms, indicators).split(sizes)]
    probabilities, truth = setting.outcome.probabilities(results[0]), held.targets.numpy()
    thresholds = torch.from_numpy(label_thresholds(setting.schema, rule, probabilities, truth))
    known = ~held.targets.isnan().all(dim=0)  # a label that this site lacks keeps its threshold
    reading.thresholds.copy_(torch.where(known, thresholds, reading.thresholds))
    if len(led) > 1:
        losses = [_loss(setting, z, truth[: len(z)]) / len(z) for z in results[-len(led) :]]
        fullness = [float(reading.fullness(each).mean()) for each in answers[-len(led) :]]
        reading.redundancy.fill_(_redundancy(claimed, losses, fullness))
    return reading


def _some(examples: Examples, most: int, chance: np.random.Generator) -> Examples:
    return examples.take(chance.permutation(examples.rows)[:most])


def _weigh_questions(
    reading: IgnoredGaps, counted: _Sample, outcome: Outcome, inherits: bool
) -> None:
    """A question's importance is what it tells alone; a note counts like the best question."""
    nothing = torch.full_like(counted.asked[:1], torch.nan)
    reading.prior.copy_(reading.classes.logits(nothing)[0])
    prior = outcome.probabilities(reading.prior[None])
    answered = torch.from_numpy(counted.answered).float()
    told = reading.classes.information(nothing, prior, torch.ones_like(prior))[0]
    told = torch.where(
        torch.tensor([q.kind == "text" for q in reading.questions]), told.max(), told
    )
    told = (told + 0.1 * told.mean() + 1e-9) * torch.tensor(
        [q.answer_rate for q in reading.questions]
    )
    reading.importance.copy_(told / told.sum())
    usual = (answered @ reading.importance).quantile(0.05).clamp(min=1e-3)
    reading.usual.copy_(usual.maximum(reading.usual) if inherits else usual)
    # Where some gaps go with the labels, a weaker link that no test could prove is likely too.
    if (proven := np.array([bool(q.selective) for q in reading.questions])).any():
        asking = counted.answered[:, proven], counted.applies[:, proven]
        strength = min(selection_strength(*asking, counted.targets.numpy()) / _STRONG, 1)
        gaps = torch.from_numpy(counted.applies & ~counted.answered).float().mean(dim=0)
        own = strength * ((gaps > 0.01) & answered.any(dim=0))
        reading.selective.copy_(own.maximum(reading.selective))


def _completed(held: _Sample, classes: LatentClasses, chance: np.random.Generator) -> Sources:
    """Records are alike if they share rare answers to questions that most records answer."""
    binned, owner = classes.binned(held.asked).numpy(), classes.owner.numpy()
    answered = held.answered[:, owner]
    shares = binned.sum(axis=0) / answered.sum(axis=0).clip(min=1)
    scale = answered.mean(axis=0) / np.sqrt((shares + 0.05) * classes.bins[owner])
    traits = ((binned - answered * shares) * scale).astype(np.float32)
    return completed(held.answered, held.applies, traits, held.targets.numpy(), chance)


def _thinned(full: Sources, importance: Array, chance: np.random.Generator) -> Iterator[Sources]:
    """Any share of the answers at random; and a few, of which the important ones are likelier."""
    records, questions = full.shape
    uniform = chance.random((records, 1)) * (questions + 1) - 1
    few = (questions + 1) ** chance.random((records, 1)) - 1.5
    for counts, urgency in ((uniform, 1), (few, importance)):
        turns = (chance.exponential(size=full.shape) / urgency).argsort(axis=1).argsort(axis=1)
        yield np.where(turns < counts, full, -1)


def _in_order(
    wished: Sources, full: Sources, order: AskingOrder, chance: np.random.Generator
) -> Sources:
    """As many answers, and the same where the form allows: none without what it depends on."""
    if not order:
        return wished
    draws = np.where(wished >= 0, 0, 0.9) + 0.1 * chance.random(full.shape)
    return np.where(order.turns(draws, full >= 0) < 0.5, full, -1)


@dataclass(frozen=True)
class _OutOfFold:
    """Latent classes that have not counted the held-out record which they are asked about."""

    copies: Sequence[LatentClasses]
    parts: Array

    def each(self, answers: Tensor, compute: Callable[[LatentClasses, Tensor], Tensor]) -> Tensor:
        parts = self.parts[: len(answers)]
        found = [compute(self.copies[part], answers[parts == part]) for part in np.unique(parts)]
        return torch.cat(found)[parts.argsort(kind="stable").argsort()]

    def logits(self, answers: Tensor) -> Tensor:
        return self.each(answers, LatentClasses.logits)


def _led(
    held: _Sample, full: Sources, classes: _OutOfFold, outcome: Outcome
) -> tuple[list[Sources], list[float]]:
    """Consultations that take the most telling question each time, and the gain claimed so far."""

    def information(own: LatentClasses, answers: Tensor) -> Tensor:
        probabilities = outcome.probabilities(own.logits(answers))
        return own.information(answers, probabilities, torch.ones_like(probabilities[0]))

    sources, total, visits, claimed = np.full_like(full, -1), 0.0, [], []
    rows = np.arange(len(full))
    for step in range(1, min(_STOPS[-1], full.shape[1]) + 1):
        gains = classes.each(held.filled(sources), information).numpy()
        gains[(sources >= 0) | (full < 0)] = -1e-9
        best = gains.argmax(axis=1)
        sources[rows, best] = full[rows, best]
        total += float(gains[rows, best].mean())
        if step in _STOPS:
            visits.append(sources.copy())
            claimed.append(total)
    return visits, claimed


def _redundancy(claimed: list[float], losses: list[float], fullness: list[float]) -> float:
    """The r at which ``claimed / (1 + r * fullness)`` best matches how the loss really fell."""
    tried = np.append(0, np.geomspace(0.25, 16, 25))
    midway = np.convolve(fullness, [0.5, 0.5], "valid")
    errors = np.diff(claimed) / (1 + tried[:, None] * midway) + np.diff(losses)
    return float(tried[np.square(errors).sum(axis=1).argmin()])


def _loss(setting: Setting, logits: Array, targets: Array) -> float:
    """The cross-entropy summed over records and labels."""
    known = (targets == 1 if setting.schema.exclusive else np.isfinite(targets)).sum()
    return setting.outcome.loss(logits, targets) * int(known)


def _fit_correction(
    reading: IgnoredGaps,
    logits: Tensor,
    terms: Tensor,
    indicators: Tensor,
    targets: Tensor,
    setting: Setting,
    firmness: float,
) -> None:
    """Move its slopes and shifts to where the loss is least, under priors at where they stand."""
    used = indicators.any(dim=0)
    start, truth = reading.corrected(logits, terms, indicators).numpy(), targets.numpy()
    own, shifted = terms.transpose(0, 1).contiguous().numpy(), indicators[:, used].numpy()
    (labels, _, width), squares = own.shape, np.square(own).sum(axis=1)
    ends = [width, width + labels * width]
    precision = firmness * np.repeat(
        [_SHARED, _OWN, _SHIFT], [width, labels * width, shifted.shape[1] * labels]
    )
    curvature = [
        squares.sum(axis=0),
        squares.ravel(),
        np.square(shifted).sum(axis=0).repeat(labels),
    ]
    unit = (precision + 0.1 * np.concatenate(curvature)) ** -0.5  # evens out the directions

    def unpacked(steps: Array) -> tuple[Array, Array]:
        shared, apart, shifts = np.split((steps * unit).astype(np.float32), ends)
        return shared + apart.reshape(labels, width), shifts.reshape(-1, labels)

    def cost(steps: Array) -> tuple[float, Array]:
        slopes, shifts = unpacked(steps)
        moved = start + (own @ slopes[..., None])[..., 0].T + shifted @ shifts
        errors = np.nan_to_num(setting.outcome.probabilities(moved) - truth, copy=False)
        by_slope = (errors.T[:, None] @ own)[:, 0]
        slope = np.concatenate(
            [by_slope.sum(axis=0), by_slope.ravel(), (shifted.T @ errors).ravel()]
        )
        pull = precision * steps * unit
        return _loss(setting, moved, truth) + pull @ (steps * unit) / 2, (slope + pull) * unit

    options = {"maxiter": 60, "ftol": 1e-5}
    best = minimize(cost, np.zeros(len(unit)), jac=True, method="L-BFGS-B", options=options)
    slopes, shifts = map(torch.from_numpy, unpacked(best.x))
    reading.slopes += slopes
    reading.shifts[used] += shifts
