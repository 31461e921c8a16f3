"""``certify``: a cut-off with a promised error rate, and the certificate that says so."""

import os
import shutil
import warnings
from pathlib import Path
from typing import Any

import numpy as np

from plugdx_runtime import DataWarning, UserError
from plugdx_runtime.internal import GRAPH

from ..._config.pipeline import Pipeline
from ..._model.folder import WEIGHTS, check_replaceable, replacing, write_manifest
from ..._model.labelled import learned_from, read_labelled
from ..._model.model import Model, ModelSource, load, open_model
from ..._model.predictor import Source, StoredModel
from ..._model.scoring import predict_records
from ..._records.records import Records
from ..._statistics.coverage import Array, Error, record_errors
from ..._statistics.risk_control import Promise
from ..._tracking import Run, check_tracking


def certify(
    model: ModelSource,
    data: Source,
    out: str | os.PathLike[str],
    *,
    risk: float,
    confidence: float = 0.95,
    error: Error = "record",
    patient: str | None = None,
    register: str | None = None,
    assigned: Source | None = None,
    **reading: Any,
) -> Model:
    """Write a copy of the model that abstains enough to keep a promised error rate.

    Args:
        model: A ``Model``, its folder, or its MLflow address.
        data: Labelled records that the model has not seen, as a DataFrame or a file's path.
        out: The folder to write, which may be the model's own.
        risk: The highest error rate among accepted records.
        confidence: The chance that the promise holds.
        error: With ``record``, a record is wrong if any of its labels is; with ``label``, by the
            share of its labels that are.
        patient: The column that names patients, if it is not the model's own.
        register: ``NAME`` or ``NAME@ALIAS`` in MLflow's registry.
        assigned: A table with the id and one of its codes in each row, if ``data`` has no labels.
        reading: How to read a file, as under ``data`` in a config, such as ``sheet``.

    >>> plugdx.certify("coder", "notes.csv", "certified", risk=0.1).manifest["certificate"]["risk"]
    0.1
    """
    promise = _checked(risk, confidence, error)
    check_replaceable(Path(out))
    if register is not None:
        check_tracking(register)
    stored, _, records = read_labelled(model, data, patient, reading, assigned)
    if split := learned_from(stored, records):
        raise UserError(
            f"{records.source} was used in training, as the model's '{split}' data. "
            "A certificate takes records that the model has not seen"
        )
    names = _own_files(stored, Path(out))
    certificate = _certificate(stored, records, promise)
    with replacing(Path(out)) as folder:
        for name in names:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(stored.folder / name, folder / name)
        changes = {"cutoff": certificate["cutoff"], "certificate": certificate}
        write_manifest(folder, {**stored.manifest, **changes})
    certified = load(out)
    if register is not None:
        _register(open_model(certified), register)
    return certified


def _checked(risk: float, confidence: float, error: Error) -> Promise:
    for name, value, example in (("risk", risk, 0.1), ("confidence", confidence, 0.95)):
        if not 0 < value < 1:
            raise UserError(
                f"{name} is {value:g}; it lies between 0 and 1, as {example} for {example:.0%}"
            )
    if error not in ("record", "label"):
        raise UserError(f"error is '{error}'; it is 'record' or 'label'")
    return Promise(float(risk), float(confidence), error)


def _own_files(model: StoredModel, out: Path) -> set[str]:
    """Without those that an export adds: its page or test vectors hold the old cut-off."""
    files = model.manifest["files"].keys()
    own = files & {GRAPH, WEIGHTS, *(text["vocabulary"] for text in model.manifest["texts"])}
    if files - own:
        if out.resolve() == model.folder.resolve():
            raise UserError(
                f"{out} is an export, which cannot be certified in place. "
                "Name another folder for the output, and export that"
            )
        message = (
            f"{model.folder} is an export, and {out} gets only its model: export that to ship it"
        )
        warnings.warn(message, DataWarning, stacklevel=3)
    return own


def _certificate(model: StoredModel, records: Records, promise: Promise) -> dict[str, Any]:
    sample = _one_for_each_patient(records)
    scored = predict_records(model.engine, sample)
    errors = record_errors(scored, len(sample.unseen), promise.error)
    evidence = scored.risk[scored.usable], errors[scored.usable]  # the rest always abstain
    if (cutoff := promise.cutoff(*evidence)) is None:
        reason = _too_little(promise, *evidence)
        raise UserError(f"{records.source} is too little evidence for {_terms(promise)}: {reason}")
    accepted = scored.usable & (scored.risk <= np.float32(cutoff))
    earlier = model.manifest.get("certificate")
    return {
        "statement": _statement(promise, model.pipeline),
        "assumption": _assumption(records, sample),
        "risk": promise.risk,
        "confidence": promise.confidence,
        "error": promise.error,
        "cutoff": cutoff,
        "previous_cutoff": earlier["previous_cutoff"] if earlier else model.manifest["cutoff"],
        "records": len(sample),
        "accepted": int(accepted.sum()),
        "coverage": float(accepted.mean()),
        "observed_error": float(errors[accepted].mean()),
        "digest": records.digest,
    }


def _one_for_each_patient(records: Records) -> Records:
    """In random order, and without the records whose labels are all unknown."""
    rows = np.flatnonzero(~np.isnan(records.targets).all(axis=1))
    if unknown := len(records) - len(rows):
        message = f"{records.source}: left out {unknown} records whose labels are all unknown"
        warnings.warn(message, DataWarning, stacklevel=4)
    chance = np.random.default_rng(0)
    rows = chance.permutation(rows)
    _, firsts = np.unique(records.patients[rows], return_index=True)
    # Shuffled again: a patient with many records tends to come early in the first order.
    return records.take(chance.permutation(rows[np.sort(firsts)]))


def _percent(share: float) -> str:
    return f"{100 * share:.10g}%"


def _terms(promise: Promise) -> str:
    return f"a risk of {_percent(promise.risk)} with {_percent(promise.confidence)} confidence"


def _statement(promise: Promise, pipeline: Pipeline) -> str:
    what = pipeline.accepted
    if promise.error == "label":
        what = f"label decisions on the {what}"
    return (
        f"At most {_percent(promise.risk)} of the {what} are wrong, "
        f"with {_percent(promise.confidence)} confidence."
    )


def _assumption(records: Records, sample: Records) -> str:
    sentences = [
        "New records come from the same source as those used to certify, and are as complete."
    ]
    if len(np.unique(records.patients)) < len(records):
        sentences.append("The rate is for one record of each patient.")
    if np.isnan(sample.targets).any():
        sentences.append("Some labels were unknown, and errors in such labels are not counted.")
    return " ".join(sentences)


def _too_little(promise: Promise, risks: Array, errors: Array) -> str:
    have = f"it has {len(risks)} usable records, counting one for each patient"
    floor = f"at least {promise.fewest()} accepted records, with not one of them wrong"
    if len(risks) < promise.fewest():
        return f"{have}. It would take {floor}, and more if some are"
    if needed := promise.records_needed(risks, errors):
        return (
            f"{have}. At the error rates seen in them it would take about {needed} records. "
            "Label more, or raise --risk"
        )
    return (
        f"{have}. It would take {floor}, but here even the least risky records are wrong too "
        "often for more of them to help. Raise --risk, or improve the model"
    )


def _register(model: StoredModel, name: str) -> None:
    """A run of its own, so that the training run keeps the model that it made."""
    certificate = model.manifest["certificate"]
    with Run(model.manifest["config"]["experiment"], f"{model.folder.name} certified") as run:
        run.tag({"certificate": certificate["statement"], "trained_in": str(model.manifest["run"])})
        run.log({f"certificate/{k}": v for k, v in certificate.items() if isinstance(v, float)})
        run.log_model(model.runtime, name)
