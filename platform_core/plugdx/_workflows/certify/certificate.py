"""Proves a promise on a sample and writes its certificate, or holds one against new records."""

import numpy as np

from plugdx_runtime import UserError
from plugdx_runtime.internal import Keys, Scores

from ..._statistics.guarantees.testing import fewest_records, records_needed
from .kinds import made_by
from .promise import Promise, Prover, percent, share_of
from .sample import Sample

_BEYOND_CHANCE = 1.96
"""Standard errors."""


def issue(promise: Promise, sample: Sample, source: str) -> tuple[Keys, Keys]:
    """The keys of the manifest that keep the promise, and its certificate."""
    claim, prove = promise.claim(sample.model), promise.prover(sample)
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


def recheck(sample: Sample) -> Scores:
    """What a certified model's promise comes to on a sample. ``broken`` is beyond chance."""
    manifest = sample.model.manifest
    promise = made_by(manifest["certificate"])
    errors, covered = promise.errors(sample, manifest)
    excess = errors - promise.allowed * covered
    return {
        **_observed(promise, sample, manifest),
        "allowed_error": promise.allowed,
        "broken": bool(excess.sum() > _BEYOND_CHANCE * np.linalg.norm(excess)),
    }


def _observed(promise: Promise, sample: Sample, settings: Keys) -> Keys:
    return {
        "records": len(sample),
        "observed_error": share_of(*promise.errors(sample, settings)),
        **promise.figures(sample, settings),
    }


def _too_little(promise: Promise, prove: Prover, sample: Sample) -> str:
    usable = int((~sample.flagged).sum())
    fewest = fewest_records(promise.allowed, promise.confidence)
    have = f"it has {usable} usable records, counting one for each patient"
    if flagged := len(sample) - usable:
        have += f", and {flagged} that are flagged"
    floor = f"at least {fewest} accepted records, with not one of them wrong"
    easier = f"{promise.easier} --{promise.name}"
    if usable < fewest:
        return f"{have}. It would take {floor}, and more if some are"
    if needed := records_needed(len(sample), lambda rows: prove(rows) is not None):
        return (
            f"{have}. At the error rates seen in them it would take about {needed} records. "
            f"Label more, or {easier}"
        )
    return (
        f"{have}. It would take {floor}, but here even the surest answers are wrong too "
        f"often for more of them to help. Improve the model, or {easier}"
    )
