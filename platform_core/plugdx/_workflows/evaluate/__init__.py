"""``evaluate``: a validation report on labelled records."""

import os
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import fields, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from plugdx_runtime import DataWarning, UserError

from ..._model.labelled import ModelSource, read_labelled
from ..._model.model import Model, Source
from ..._model.scoring import Scored, predict_records
from ..._records.records import Records
from ..._statistics.bootstrap import scores_with_intervals
from ..._statistics.coverage import Array
from ..._statistics.curves import calibration_curve, decision_curve, risk_coverage_curve
from ..._tracking import reopened
from ..groups import FEWEST_PATIENTS, groups_by
from ..reports import check_writable, render, strict_json, write_files
from .audit import ALMOST_PERFECT, audit
from .card import cautions, model_card
from .consultations import by_questions_asked, course
from .figures import draw_course, draw_figures


def evaluate(
    model: ModelSource,
    data: Source,
    out: str | os.PathLike[str],
    *,
    by: str | Sequence[str] = (),
    patient: str | None = None,
    consultation: str | int | None = None,
    resamples: int = 1000,
    **reading: Any,
) -> dict[str, Any]:
    """Write ``metrics.json`` and ``report.html`` to the folder ``out``, and return the metrics.

    ``by`` names columns to break the results down by. ``consultation`` is the id of a record to
    draw answer by answer; it goes into ``report.html`` in ``out``, and nowhere else.
    """
    if resamples < 0:
        raise UserError(f"resamples is {resamples}; it is a count, or 0 for no intervals")
    check_writable(Path(out))
    model, table, records = read_labelled(model, data, patient, reading)
    missing = model._options(reading).missing_codes
    groups = {
        column: groups_by(table, column, records.patients, missing(column))
        for column in ([by] if isinstance(by, str) else by)
    }
    visit = None if consultation is None else course(model, table, records, consultation)
    metrics = _measure(model, records, groups, resamples)
    for caution in metrics["warnings"]:
        warnings.warn(caution, DataWarning, stacklevel=2)
    figures = draw_figures(metrics)

    def page(drawn: str | None) -> str:
        extras = {"course": drawn, "fewest": FEWEST_PATIENTS, "almost_perfect": ALMOST_PERFECT}
        return render("evaluation.html", m=metrics, figures=figures, **extras)

    files = {"metrics.json": strict_json(metrics), "report.html": page(None)}
    write_files(Path(out), files | ({"report.html": page(draw_course(visit))} if visit else {}))
    _log(model, metrics, files | {f"{name}.svg": svg for name, svg in figures.items()})
    return metrics


def _measure(
    model: Model, records: Records, groups: Mapping[str, Mapping[str, Array]], resamples: int
) -> dict[str, Any]:
    scored, unseen = predict_records(model._runtime, records), len(records.unseen)

    def scores(rows: Array) -> dict[str, Any]:
        arrays = {
            f.name: getattr(scored, f.name)[rows] for f in fields(Scored) if f.name != "labels"
        }
        some = replace(scored, **arrays)
        return scores_with_intervals(some, records.patients[rows], resamples, unseen)

    judged = np.isfinite(records.targets).sum(axis=1) > 0
    metrics = {
        "model": model.folder.resolve().name,
        "data": Path(records.source).name,
        "digest": records.digest,
        "resamples": resamples,
        "unlabelled": int((~judged).sum()),
        **scores(judged),
        "risk_coverage": risk_coverage_curve(scored, unseen),
        "by": {
            column: {
                name: scores(rows & judged) for name, rows in each.items() if judged[rows].any()
            }
            for column, each in groups.items()
        },
    }
    for place, label in enumerate(model.labels):
        pair = scored.targets[:, place], scored.probabilities[:, place]
        metrics["labels"][label] |= {
            "threshold": model.manifest["thresholds"][place],
            "calibration_curve": calibration_curve(*pair),
            "decision_curve": decision_curve(*pair),
        }
    known, coded = records.take(judged), None
    if model.manifest["pipeline"] == "modn":
        coded = model._runtime._code(known.columns, len(known))
        metrics["questions_asked"] = by_questions_asked(model, known)
    metrics["audit"] = audit(model._schema, known, coded)
    metrics["warnings"] = list(cautions(model, records, metrics))
    return metrics | {"model_card": model_card(model)}


def _log(model: Model, metrics: Mapping[str, Any], files: Mapping[str, str]) -> None:
    under = f"evaluation/{Path(metrics['data']).stem}"
    extras = {
        "aurc": metrics["risk_coverage"]["area"],
        "missingness_auroc": metrics["audit"]["missingness_auroc"],
    }
    with reopened(model.manifest) as run, TemporaryDirectory() as scratch:
        if run is None:
            message = "the model's run is not in this MLflow store, so nothing was logged to it"
            warnings.warn(message, DataWarning, stacklevel=3)
            return
        run.log_scores(under, {**metrics, **extras})
        write_files(Path(scratch), files)
        for name in files:
            run.log_file(Path(scratch, name), under)
