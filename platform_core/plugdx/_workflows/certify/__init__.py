"""``certify``: the settings at which a model keeps a promise, and the certificate that says so."""

import os
import warnings
from pathlib import Path
from typing import Any, Literal

from plugdx_runtime import DataWarning, UserError

from ..._model.certificates import uncertified
from ..._model.copying import own_files, write_copy
from ..._model.folder import check_replaceable
from ..._model.labelled import read_labelled
from ..._model.model import Model, ModelSource, load, open_model
from ..._model.predictor import Source
from ..._model.sample import PatientSample
from ..._tracking import check_tracking
from ..registry import log_copy
from .certificate import issue, promise_for


def certify(
    model: ModelSource,
    data: Source,
    out: str | os.PathLike[str],
    *,
    risk: float | None = None,
    precision: float | None = None,
    coverage: float | None = None,
    consultations: bool = False,
    confidence: float = 0.95,
    error: Literal["record", "label"] = "record",
    patient: str | None = None,
    register: str | None = None,
    assigned: Source | None = None,
    **reading: Any,
) -> Model:
    """Write a copy of the model that keeps one promise: a risk, a precision or a coverage.

    Args:
        model: A ``Model``, its folder, or its MLflow address.
        data: Labelled records that the model has not seen, as a DataFrame or a file's path.
        out: The folder to write, which may be the model's own.
        risk: The highest error rate among accepted records.
        precision: The least share of the labels in ``sure`` that are right.
        coverage: The least share of records whose ``differential`` holds their diagnosis, or whose
            interval holds their amount.
        consultations: Make the promise for consultations that follow ``suggest()`` until they
            are ``done``, by replaying the records, and not for whole records.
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
    rates = {"risk": risk, "precision": precision, "coverage": coverage}
    if len(asked := [(name, rate) for name, rate in rates.items() if rate is not None]) != 1:
        raise UserError(f"a certificate makes one promise: give one of {', '.join(rates)}")
    check_replaceable(Path(out))
    if register is not None:
        check_tracking(register)
    promise = promise_for(stored := open_model(model), *asked[0], confidence, error)
    _, records = read_labelled(stored, data, reading, patient, assigned)
    if seen := stored.overlap(records):
        raise UserError(f"{seen}. A certificate takes records that the model has not seen")
    names = own_files(stored, Path(out), "certified")
    if unknown := int((~records.known).sum()):
        message = f"{records.source}: left out {unknown} records whose labels are all unknown"
        warnings.warn(message, DataWarning, stacklevel=2)
    if consultations and not stored.pipeline.consults:
        raise UserError("only a model of the pipeline 'modn' has consultations to certify")
    sample = PatientSample.of(stored, records, consultations)
    settings, certificate = issue(promise, sample, records.source)
    scope = "In consultations: " if consultations else ""
    earlier = stored.manifest["certificate"]
    if earlier and (name := earlier["promise"]) != promise.name:
        message = f"a model makes one promise, so this one replaces its certified {name}"
        warnings.warn(message, DataWarning, stacklevel=2)
    plain = uncertified(stored.manifest)
    certificate = {
        **certificate,
        "statement": scope + certificate["statement"],
        "error": error,
        "consultations": consultations,
        "gaps": sample.gaps,
        "cutoff": settings.get("cutoff"),
        "previous_cutoff": plain["cutoff"],
        "digest": records.digest,
    }
    write_copy(stored, names, {**plain, **settings, "certificate": certificate}, Path(out))
    certified = load(out)
    if register is not None:
        figures = {f"certificate/{k}": v for k, v in certificate.items() if isinstance(v, float)}
        log_copy(open_model(certified), "certified", register, stored.manifest, figures)
    return certified
