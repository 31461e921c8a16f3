"""Signs that a shared question means something else at the site: another unit, or coding."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np
import torch

from plugdx_runtime.internal import Categorical, fold

from ..._network.examples import Examples
from ..._network.network import Network
from ..._records.records import Records, listed
from ..._records.schema import Question, entry_of
from ...parts import Answers
from .config import Link
from .mixture import Array
from .site import Site, in_terms_of

#: A value in the second unit is one in the first times the scale, plus the offset.
_CONVERSIONS = {
    ("Fahrenheit", "Celsius"): (5 / 9, -160 / 9),
    ("pounds", "kilograms"): (0.45359237, 0),
    ("inches", "centimetres"): (2.54, 0),
    ("years", "months"): (12, 0),
    ("weeks", "days"): (7, 0),
    ("months", "days"): (30.4375, 0),
    ("years", "days"): (365.25, 0),
    ("kPa", "mmHg"): (7.50062, 0),
    ("mmol/L of glucose", "mg/dL"): (18.016, 0),
    ("mmol/L of cholesterol", "mg/dL"): (38.67, 0),
    ("mg/dL of creatinine", "µmol/L"): (88.42, 0),
    **{
        (f"a unit {n} times as large", f"a unit {n} times as small"): (n, 0)
        for n in (10, 100, 1000)
    },
}
_ENOUGH = 10  # answers; with fewer, only a wild difference is remarked on
# Distances between two sites' quantiles, in the first site's standard deviations.
_FAR, _NOTABLE = 2.0, 0.4
# A conversion explains a distance if it shrinks it this many times, and leaves the two spreads
# no more than as many times apart.
_CLOSER = 4
_CONTRARY = -3.0  # the score at which answers point the wrong way beyond chance
_MOST_RECORDS = 2000


def doubts(site: Site, parent: Network, mapping: Mapping[str, Link]) -> Iterator[str]:
    """At most one message for each question."""
    local, mapped = {q.name: q for q in site.local.questions}, set(map(fold, mapping))
    scores = _agreement(site, parent)
    for old in site.received.questions:
        if old.name not in local:
            if fold(old.name) in map(fold, site.local.ignored):
                yield (
                    f"'{old.name}' is not learned from here, but the model keeps that question "
                    "and reads it from any file that has the column"
                )
            continue
        doubt = None
        if old.kind == "numeric":
            doubt = _other_unit(old, site.train.columns[old.name], fold(old.name) in mapped)
        elif old.kind == "categorical":
            doubt = _other_coding(old, local[old.name], site.train)
        if not doubt and scores.get(old.name, 0) < _CONTRARY:
            doubt = (
                "points the opposite way here from what the model learned. If its codes are "
                "swapped, say so under 'mapping'"
            )
        if doubt:
            yield f"'{old.name}' {doubt}"


def _other_unit(old: Question, column: Array, mapped: bool) -> str | None:
    values, levels = column[~np.isnan(column)], np.linspace(0.1, 0.9, 9)
    ours, theirs = np.quantile(values, levels), np.quantile(old.quantiles, levels)

    def distance(scale: float, offset: float) -> float:
        return float(np.abs(ours * scale + offset - theirs).mean() / old.scale)

    conversions = _CONVERSIONS | {
        (second, first): (1 / scale, -offset / scale)
        for (first, second), (scale, offset) in _CONVERSIONS.items()
    }
    units = min(conversions, key=lambda units: distance(*conversions[units]))
    gap = distance(1, 0) * min(len(values) / _ENOUGH, 1) ** 0.5
    narrow, wide = sorted([np.ptp(ours) * conversions[units][0], np.ptp(theirs)])
    closer = gap > max(_NOTABLE, _CLOSER * distance(*conversions[units]))
    explained = closer and wide <= _CLOSER * narrow
    low, high = old.limits
    beyond = len(values) >= _ENOUGH and (ours[0] < low or ours[-1] > high)
    if not (explained or beyond or gap >= _FAR):
        return None
    seen = (
        f"is mostly {ours[0]:.4g} to {ours[-1]:.4g} here, and was {theirs[0]:.4g} to "
        f"{theirs[-1]:.4g} where the model was trained"
    )
    if mapped and not explained:
        return f"{seen}. Check its entry under 'mapping'"
    if not explained:
        return (
            f"{seen}; beyond {low:.4g} to {high:.4g}, it counts as the nearer of those. If its "
            "unit differs, give a scale and offset under 'mapping'. If the patients do, map it "
            "to null there, and it is learned as a new question"
        )
    scale, offset = conversions[units]
    link = f"scale: {scale:.8g}" + (f", offset: {offset:.8g}" if offset else "")
    there = "" if units[0].startswith("a unit") else f" for {units[1]}"
    remedy = "check its entry" if mapped else f"put {old.name}: {{{link}}}"
    return f"{seen}. That looks like {units[0]}{there}: if so, {remedy} under 'mapping'"


def _other_coding(old: Question, own: Question, records: Records) -> str | None:
    """Many answers are new, or some are while an old category has gone: it may have a new name."""
    coder = Categorical(entry_of(old))
    places, unseen = coder.code_column(records.columns[old.name])
    share = unseen.sum() / max((unseen | ~np.isnan(places)).sum(), 1)
    gone = [name for place, name in enumerate(old.categories) if place not in places]
    if share <= (0.1 if gone else 0.5):
        return None
    new = [name for name in own.categories if coder.code(name)[1]]
    return (
        f"has {listed(new)} in {share:.0%} of its answers here, where the model knows "
        f"{listed(list(old.categories))}. They are learned as new categories; if they are other "
        "spellings of the old ones, list them under 'mapping'"
    )


@torch.no_grad()
def _agreement(site: Site, parent: Network) -> dict[str, float]:
    """For each shared question, a score test: do its answers move the model toward the truth?

    It is the covariance between the move and the error without that answer, over its standard
    error. Both are centred, so a label that is merely commoner here does not count.
    """
    records = in_terms_of(site.train, site.adapted, site.received)
    records = records.take(np.random.default_rng(0).permutation(len(records))[:_MOST_RECORDS])
    questions = parent.setting.table_questions
    if not questions:
        return {}
    inputs, _ = Examples.of(records, parent.setting, torch.device("cpu")).batch(
        np.arange(len(records))
    )
    values, answered = inputs.answers.values, inputs.answers.answered

    def logits(kept: torch.Tensor) -> Array:
        blended = parent.blended(replace(inputs, answers=Answers(values * kept, kept)))
        return parent.calibrated(blended).numpy()

    whole, scores = logits(answered), {}
    for place, question in enumerate(questions):
        if (rows := answered[:, place].numpy()).sum() < _ENOUGH:
            continue
        without = logits(answered & (torch.arange(len(questions)) != place))[rows]
        errors = np.ma.masked_invalid(
            records.targets[rows] - parent.setting.outcome.probabilities(without)
        )
        moves = whole[rows] - without
        each = ((moves - moves.mean(axis=0)) * (errors - errors.mean(axis=0))).filled(0).sum(axis=1)
        scores[question.name] = float(each.sum() / max(np.linalg.norm(each), 1e-3))
    return scores
