"""How much a change in one question matters to the model."""

import numpy as np

from plugdx.drift import FAR_VALUE, Change, Measure, Tally
from plugdx.models import StoredModel
from plugdx.outcomes import Array

_RECORDS = 300
_NOTABLE = 0.05  # a change in probability, for an outcome that assigns no labels


def effect(model: StoredModel, tally: Tally, change: Change) -> float:
    """The share of the records whose labels the change may alter.

    That is the share that it moved, times the share whose labels differ once the question's
    answers are drawn anew from the reference. A note cannot be drawn, so it counts in full.
    """
    questions = {q.name: q for q in model.schema.questions if q.is_scalar}
    if (name := change.measure["name"]) not in questions or not len(tally.sample["answers", name]):
        return change.shift.moved
    answers = {other: tally.sample["answers", other][:_RECORDS].copy() for other in questions}
    for other, values in answers.items():
        if not questions[other].is_number:
            values[values < 0] = np.nan
    size = len(answers[name])
    own = {m["kind"]: m for m in tally.reference["measures"] if m["name"] == name}
    drawn, gaps = _drawn(own.get("answers"), size), np.isnan(tally.sample["answers", name])
    if change.measure["kind"] == "gaps":
        more = change.now[1] / change.now.sum() > change.before[1] / change.before.sum()
        altered, drawn = (gaps if more else ~gaps)[:_RECORDS], drawn if more else drawn * np.nan
    elif change.measure["kind"] == "far":
        altered = ~np.isnan(tally.sample[FAR_VALUE, name][:_RECORDS])
    else:
        altered = ~gaps[:_RECORDS]
    empty, redrawn = model.run({}, size), {name: np.where(altered, drawn, answers[name])}
    (now, labels), (before, earlier) = empty.varied(answers), empty.varied(answers | redrawn)
    if model.runtime.labels:
        differ = (labels != earlier)[:, ~model.retired].any(axis=1)
    else:
        differ = np.abs(now - before).max(axis=1) > _NOTABLE
    among = altered.sum() if change.measure["kind"] in ("gaps", "far") else size
    return float(change.shift.moved * differ.sum() / max(among, 1))


def _drawn(measure: Measure | None, size: int) -> Array:
    if measure is None:
        return np.full(size, np.nan, np.float32)
    edges, counts = measure.get("edges"), np.nan_to_num(np.array(measure["counts"], float))
    values = [edges[0], *edges, edges[-1]] if edges else [*measure["categories"], np.nan]
    chance = np.random.default_rng(0)
    return chance.choice(np.array(values, np.float32), size, p=counts / counts.sum())
