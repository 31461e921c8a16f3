"""Signs that a shared question means something else at the site: another unit, or coding."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np
import torch

from plugdx_runtime.internal.cells import fold
from plugdx_runtime.internal.manifest import Manifest, Measure

from ..._fitting.questions import summary_of
from ..._model.drift.measures import of_answers
from ..._model.drift.sentences import Wording
from ..._model.drift.tally import Change, Tally
from ..._network.examples import Examples, coder_for
from ..._network.network import Network
from ..._records.answered import answered_by
from ..._records.inputs import input_of
from ..._records.schema import Question
from ..._statistics.shift import LARGE, design_effect
from ...parts import Answers
from .config import Link
from .mixture import Array
from .site import Site, in_terms_of

_ENOUGH = 10  # answers, to test which way they point
_CHANCE = 1e-3  # of a false alarm about a shift, over all questions
# The scores at which answers point the wrong way: against those of the other questions, and by
# themselves where the two commonest answers have also traded their shares.
_CONTRARY, _CONTRARY_IF_MIRRORED = -5.0, -3.0
_MEDIAN_SIZE, _PRIOR_SCORES = 0.674, 2  # of a standard normal score; how many such are added
# How much closer a swap brings those shares if they were traded, and may take them away by chance.
_MIRRORED, _BY_CHANCE = 0.3, 0.05
_MOST_CODES = 7  # a number with more values is a measurement
_MOST_RECORDS = 2000


def doubts(site: Site, parent: Network, manifest: Manifest) -> Iterator[str]:
    """At most one message for each question."""
    local, links = (
        {q.name: q for q in site.local.questions},
        {fold(k): v for k, v in site.links.items()},
    )
    scores, shifts = _agreement(site, parent), _shifts(site, parent, manifest, links)
    for old in site.received.questions:
        if old.name not in local:
            if fold(old.name) in map(fold, site.local.ignored):
                yield (
                    f"'{old.name}' is not learned from here, but the model keeps that question "
                    "and reads it from any file that has the column"
                )
            continue
        own, shift = local[old.name], shifts.get(old.name)
        summary = summary_of(own, site.train, answered_by(own, site.train))
        said = Wording(shift, site.received).finding if shift and shift.alarm else None
        doubt = input_of(old).mismatch(summary, said, fold(old.name) in links)
        if not doubt and _seems_swapped(old, scores, shift):
            doubt = (
                "points the opposite way here from what the model learned. If its codes are "
                "swapped, say so under 'mapping'"
            )
        if doubt:
            yield f"'{old.name}' {doubt}"


def _seems_swapped(question: Question, scores: Mapping[str, float], shift: Change | None) -> bool:
    """Whether its answers point the wrong way by more than two sites differ anyway.

    At a site with other patients and habits, many questions point somewhat the wrong way. So their
    scores set the scale, as an empirical null does (Efron, 2004), and a swap must stand out. It is
    no swap if the answers' shares fit training's better as they are.
    """
    score = scores.get(question.name, 0)
    if question.is_number and len(set(question.quantiles)) > _MOST_CODES:
        return False
    closer = _closer_if_swapped(shift) if shift else 0
    if closer > _MIRRORED:
        return score < _CONTRARY_IF_MIRRORED
    others = [-other for name, other in scores.items() if other < 0 and name != question.name]
    scale = max(float(np.median([*others, *[_MEDIAN_SIZE] * _PRIOR_SCORES])) / _MEDIAN_SIZE, 1)
    return closer > -_BY_CHANCE and score < _CONTRARY * scale


def _closer_if_swapped(shift: Change) -> float:
    """How much closer the two commonest answers' shares come to training's if they trade places."""
    was, now = (counts / counts.sum() for counts in (shift.before, shift.now))
    two = np.argsort(-was)[:2]
    return float((np.abs(was[two] - now[two]) - np.abs(was[two] - now[two[::-1]])).mean())


def _shifts(
    site: Site, parent: Network, manifest: Manifest, links: Mapping[str, Link]
) -> dict[str, Change]:
    """Each question's answers beside training's. A gross shift is an alarm, as in ``monitor``."""
    if not (reference := manifest["reference"]):
        return {}
    pairs = zip(manifest["schema"]["questions"], site.received.questions, strict=True)
    names = {was["name"]: now.name for was, now in pairs}

    def restated(measure: Measure) -> Measure:
        own = measure | {"name": names[measure["name"]]}
        if "edges" in own:
            link = links.get(fold(own["name"]), Link())
            own["edges"] = [(edge - link.offset) / link.scale for edge in own["edges"]]
            own["median"] = (own["median"] - link.offset) / link.scale
        return own

    measures = [
        restated(each)
        for each in reference["measures"]
        if each["kind"] == "answers" and each["name"] in names
    ]
    coder, records = coder_for(parent.setting), site.train
    observed = of_answers(coder, coder.code(records.columns, len(records)))
    for name in (x["name"] for x in measures if "edges" in x and x["name"] in records.columns):
        observed["answers", name] = records.columns[name]  # with those outside min and max
    tally = Tally(reference | {"measures": measures})
    tally.add(
        observed, np.random.default_rng(0).random(len(records)), design_effect(records.patients)
    )
    return {change.measure["name"]: change for change in tally.changes(_CHANCE, LARGE)}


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
            records.targets[rows] - parent.setting.link.probabilities(without)
        )
        moves = whole[rows] - without
        each = ((moves - moves.mean(axis=0)) * (errors - errors.mean(axis=0))).filled(0).sum(axis=1)
        scores[question.name] = float(each.sum() / max(np.linalg.norm(each), 1e-3))
    return scores
