"""Fits the ``ignored`` reading of gaps, on consultations simulated from held-out records."""

from collections.abc import Callable

import numpy as np
import torch
from scipy.optimize import minimize
from torch import Tensor

from plugdx_runtime.internal import AskingOrder

from .._network.blueprint import Setting
from .._network.examples import Examples, coder_for
from .._network.ignored_gaps import STAGES, Design, IgnoredGaps
from .._records.schema import ThresholdRule
from .._statistics.calibration import Array
from .._statistics.outcome import Outcome
from .._statistics.selection import log_odds_of_asking
from .latent_classes import PARTS, fit_classes
from .rules import label_thresholds
from .simulation import Cohort, OutOfFold, in_order, led, thinned

_COUNTED, _SIMULATED, _LED = 10_000, 3000, 400  # the most records for each step
# Deviations of the priors: on a slope for all labels, a label's own part of it, a stage's shift,
# and the shift of a question whose gaps do not go with the label.
_SHARED, _OWN, _STAGE, _UNRELATED = 1.0, 0.3, 2.0, 0.1
_STRONG = 2  # the log odds ratio of being asked from which the correction is left fully free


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
    counted = Cohort.of(train.take(chance.permutation(train.rows)[:_COUNTED]), coder)
    reading, outcome = earlier or IgnoredGaps(setting.schema), setting.outcome
    copies = [*fit_classes(reading.classes, counted.asked, counted.targets), reading.classes]
    parts = np.full(1 + max(train.rows.max(), held_out.rows.max()), PARTS)
    if held_out.shares_rows_with(train):  # else it is a file of its own
        parts[counted.examples.rows] = np.arange(len(counted.examples)) % PARTS
    rows = chance.permutation(held_out.rows)[:_SIMULATED]
    rows = rows[parts[rows].argsort(kind="stable")]  # so that the first few need few copies
    held, classes = Cohort.of(held_out.take(rows), coder), OutOfFold(copies, parts[rows])
    rates = np.array([question.answer_rate for question in reading.questions], np.float32)
    _weigh_questions(reading, counted, outcome, rates)
    leeway = _free_selective(reading, counted)

    full, usual = held.as_recorded, [held.as_recorded]
    if reading.selective.any():  # as full as in training, but with another record's gaps
        full = held.completed(reading.classes, chance)
        usual = [np.where(chance.permutation(held.gaps), -1, full), full]
    stops, claimed = led(held, full[:_LED], classes, outcome, rates)
    order = AskingOrder([coder.questions[name] for name in coder.order])
    wished = [*usual, *thinned(full, reading.importance.numpy(), chance), *stops]
    visits = [in_order(each, full[: len(each)], order, chance) for each in wished]

    sizes, answers = list(map(len, visits)), list(map(held.answers, visits))
    logits = torch.cat([logits_of(held.refilled(each, coder)).cpu() for each in visits])
    counted_logits = torch.cat(list(map(classes.logits, answers)))
    design = reading.design(torch.cat(answers), logits, counted_logits)
    targets = torch.cat([held.targets[:size] for size in sizes]).numpy()
    _fit_correction(reading, design, targets, setting, leeway, len(logits) / sizes[0])

    corrected = design.corrected(reading.slopes, reading.shifts)
    results = [outcome.probabilities(each).numpy() for each in corrected.split(sizes)]
    thresholds = label_thresholds(setting.schema, rule, results[0], held.targets.numpy())
    known = ~held.targets.isnan().all(dim=0)  # a label that this site lacks keeps its threshold
    reading.thresholds[known] = torch.from_numpy(thresholds).float()[known]
    if len(stops) > 1:
        left = [outcome.entropy(p).sum(axis=1).mean() for p in results[-len(stops) :]]
        fullness = [float(reading.fullness(each).mean()) for each in answers[-len(stops) :]]
        reading.redundancy.fill_(_redundancy(claimed, left, fullness))
    return reading


def _weigh_questions(reading: IgnoredGaps, cohort: Cohort, outcome: Outcome, rates: Array) -> None:
    """A question's importance is what it tells alone; a note counts like the best question."""
    nothing = torch.full_like(cohort.asked[:1], torch.nan)
    reading.prior.copy_(reading.classes.logits(nothing)[0])
    prior = outcome.probabilities(reading.prior[None])
    told = reading.classes.information(nothing, prior, torch.ones_like(prior))[0]
    told[[question.kind == "text" for question in reading.questions]] = told.max()
    told = (told + 0.1 * told.mean() + 1e-9) * torch.from_numpy(rates)
    reading.importance.copy_(told / told.sum())
    usual = reading.fullness(cohort.asked).quantile(0.05).clamp(min=1e-3)
    reading.usual.copy_(usual.maximum(reading.usual))


def _free_selective(reading: IgnoredGaps, cohort: Cohort) -> Array:
    """Mark the questions to correct for. Returns how far each of the ``shifts`` may move.

    Where some gaps go with the labels, a weaker link that no test could prove is likely too.
    """
    odds, errors = log_odds_of_asking(cohort.answered, cohort.applies, cohort.targets.numpy())
    gappy = (cohort.gaps.mean(axis=0) > 0.01) & cohort.answered.any(axis=0)
    proven = gappy & [bool(question.selective) for question in reading.questions]
    strength = np.sqrt((odds**2 - (3 * errors) ** 2)[proven].max(initial=0))
    own = torch.from_numpy(gappy * min(strength / _STRONG, 1))
    reading.selective.copy_(own.maximum(reading.selective))
    related = np.sqrt((odds**2 - errors**2).clip(min=0)) * gappy[:, None]
    leeway = _UNRELATED + 1.5 * related + reading.shifts[STAGES:].abs().numpy()
    return np.vstack([np.full((STAGES, leeway.shape[1]), _STAGE), leeway])


def _redundancy(claimed: list[float], left: list[float], fullness: list[float]) -> float:
    """The r at which ``claimed / (1 + r * fullness)`` best matches how uncertainty really fell."""
    tried = np.append(0, np.geomspace(0.25, 16, 25))
    midway = np.convolve(fullness, [0.5, 0.5], "valid")
    errors = np.diff(claimed) / (1 + tried[:, None] * midway) + np.diff(left)
    return float(tried[np.square(errors).sum(axis=1).argmin()])


def _fit_correction(
    reading: IgnoredGaps,
    design: Design,
    targets: Array,
    setting: Setting,
    leeway: Array,
    visits: float,
) -> None:
    """Move its slopes and shifts to where the loss is least, under priors at where they stand.

    A record counts once, however many ``visits`` it makes.
    """
    (labels, width), outcome = reading.slopes.shape, setting.outcome
    known = int((targets == 1 if setting.schema.exclusive else np.isfinite(targets)).sum())
    sizes = [width, labels * width, leeway.size]
    precision = visits / np.append(np.repeat([_SHARED, _OWN], sizes[:2]), leeway) ** 2
    terms = torch.cat([x.square().T @ design.gates.square() for x in (design.own, design.other)], 1)
    marks = torch.cat([design.gates[:, :STAGES], design.chosen], dim=1).square().sum(dim=0)
    curvature = torch.cat([terms.sum(dim=0), terms.flatten(), marks.repeat_interleave(labels)])
    unit = (precision + 0.1 * curvature.numpy()) ** -0.5  # evens out the directions

    def moved(changes: Tensor) -> tuple[Tensor, Tensor]:
        shared, apart, shifts = changes.split(sizes)
        slopes = reading.slopes + shared + apart.view_as(reading.slopes)
        return slopes, reading.shifts + shifts.view_as(reading.shifts)

    @torch.enable_grad()
    def cost(steps: Array) -> tuple[float, Array]:
        changes = torch.tensor(steps * unit, dtype=torch.float32, requires_grad=True)
        logits = design.corrected(*moved(changes))
        errors = (outcome.probabilities(logits.detach()) - torch.from_numpy(targets)).nan_to_num(0)
        (slope,) = torch.autograd.grad((logits * errors).sum(), changes)  # as for either link
        pull = precision * steps * unit
        loss = known * outcome.loss(logits.detach().numpy(), targets) + pull @ (steps * unit) / 2
        return loss, (slope.numpy() + pull) * unit

    options = {"maxiter": 40, "ftol": 2e-5}
    best = minimize(cost, np.zeros(len(unit)), jac=True, method="L-BFGS-B", options=options)
    reading.slopes, reading.shifts = moved(torch.from_numpy(best.x * unit).float())
