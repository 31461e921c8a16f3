"""Proves a promise on a sample and writes its certificate, or holds one against new records."""

import numpy as np

from plugdx_runtime import UserError
from plugdx_runtime.internal import Keys, Scores

from ..._model.predictor import StoredModel
from ..._model.sample import PatientSample
from ..._records.outcomes.promise import Promise, Prover, fewest_records, percent
from ..._records.records import Records

_BEYOND_CHANCE = 1.96
"""Standard errors."""


_MOST_RECORDS = 200_000


def promise_for(
    model: StoredModel, name: str, rate: float, confidence: float, error: str
) -> Promise:
    outcome = model.outcome
    kinds = {kind.name: kind for kind in outcome.promises}
    if name not in kinds:
        offered = " or ".join(f"a --{other}" for other in kinds)
        raise UserError(
            f"this model predicts {outcome.title}, for which certify cannot promise a {name}"
            + (f". Ask for {offered}" if offered else "")
        )
    return kinds[name](float(rate), float(confidence), error)


def promise_of(model: StoredModel) -> Promise:
    """The promise that a model's certificate makes.

    Args:
        model: A certified model.

    >>> certified = plugdx.certify("coder", "notes.csv", "certified", risk=0.1)
    >>> plugdx.models.promise_of(plugdx.models.open_model(certified)).allowed
    0.1
    """
    if (certificate := model.manifest["certificate"]) is None:
        raise UserError(f"{model.name} has no certificate. `plugdx certify` gives it one")
    name = certificate["promise"]
    return promise_for(
        model, name, certificate[name], certificate["confidence"], certificate["error"]
    )


def issue(promise: Promise, sample: PatientSample, source: str) -> tuple[Keys, Keys]:
    """The keys of the manifest that keep the promise, and its certificate."""
    claim, prove = promise.claim(sample), promise.prover(sample)
    settings = prove(np.arange(len(sample)))
    terms = f"a {promise.name} of {percent(promise.rate)}"
    if constant := promise.constant(sample, settings):
        raise UserError(
            f"{terms} would say nothing of the model, as a constant answer keeps it too: "
            f"in {source}, {constant}"
        )
    confidence = f"with {percent(promise.confidence)} confidence"
    if settings is None:
        reason = _too_little(promise, prove, sample)
        raise UserError(f"{source} is too little evidence for {terms} {confidence}: {reason}")
    return settings, {
        "promise": promise.name,
        promise.name: promise.rate,
        "confidence": promise.confidence,
        "statement": f"{claim}, {confidence}.",
        "assumption": " ".join(sample.assumptions),
        **_observed(promise, sample, settings),
    }


def recheck(model: StoredModel, records: Records) -> Scores:
    """What a model's promise comes to on other records. ``broken`` says if it fails beyond chance.

    Args:
        model: A certified model.
        records: Labelled records.

    >>> from plugdx.models import open_model, read_labelled, recheck
    >>> model = open_model(plugdx.certify("coder", "notes.csv", "certified", risk=0.1))
    >>> recheck(model, read_labelled(model, "notes.csv", {})[1])["broken"]
    False
    """
    promise, manifest = promise_of(model), model.manifest
    assert manifest["certificate"] is not None
    sample = PatientSample.of(model, records, manifest["certificate"]["consultations"])
    errors, covered = promise.errors(sample, manifest)
    excess = errors - promise.allowed * covered
    return {
        **_observed(promise, sample, manifest),
        "allowed_error": promise.allowed,
        "measure": promise.measure,
        "limits_error": promise.limits_error,
        "broken": bool(excess.sum() > _BEYOND_CHANCE * np.linalg.norm(excess)),
    }


def _observed(promise: Promise, sample: PatientSample, settings: Keys) -> Keys:
    errors, covered = promise.errors(sample, settings)
    return {
        "records": len(sample),
        "observed_error": float(errors.sum() / covered.sum()) if covered.any() else None,
        **promise.figures(sample, settings),
    }


def _too_little(promise: Promise, prove: Prover, sample: PatientSample) -> str:
    usable = int((~sample.flagged).sum())
    fewest = fewest_records(promise.allowed, promise.confidence)
    have = f"it has {usable} usable records, counting one for each patient"
    if flagged := len(sample) - usable:
        have += f", and {flagged} that are flagged"
    floor = f"at least {fewest} accepted records, with not one of them wrong"
    easier = f"{'raise' if promise.limits_error else 'lower'} --{promise.name}"
    if usable < fewest:
        return f"{have}. It would take {floor}, and more records if any is wrong"
    if needed := _records_needed(len(sample), prove):
        return (
            f"{have}. At the error rates seen in them it would take about {needed} records. "
            f"Label more, or {easier}"
        )
    return (
        f"{have}. It would take {floor}, but here even the surest answers are wrong too "
        f"often for more of them to help. Improve the model, or {easier}"
    )


def _records_needed(records: int, prove: Prover) -> int | None:
    """About how many records like these it would take."""
    count = records + records // 10 + 1
    while records and count <= max(_MOST_RECORDS, 4 * records):
        if prove(np.arange(count) % records) is not None:
            return count
        count += count // 5 + 1
    return None
