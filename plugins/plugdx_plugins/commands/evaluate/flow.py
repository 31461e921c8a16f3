"""``evaluate``: a validation report on labelled records."""

import os
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from plugdx.data import write_files
from plugdx.models import (
    Gaps,
    ModelSource,
    Source,
    StoredModel,
    evaluation_of,
    open_model,
    read_labelled,
    recheck,
)
from plugdx.outcomes import Array, Outcome, Scored, Scores
from plugdx.records import Records
from plugdx.tracking import reopened
from plugdx_runtime import DataWarning, UserError

from .._groups import FEWEST_PATIENTS, groups_by
from .._reports import as_csv, as_template, check_writable, render, strict_json, titles
from .card import cautions, model_card
from .cohort import describe_cohort, draw_cohort
from .consultation_figures import draw_course, draw_questions_asked
from .consultations import by_questions_asked, course
from .effect_figures import draw_effects
from .effects import question_effects


def evaluate(
    model: ModelSource,
    data: Source,
    out: str | os.PathLike[str],
    *,
    by: str | Sequence[str] = (),
    patient: str | None = None,
    consultation: str | int | None = None,
    resamples: int = 1000,
    assigned: Source | None = None,
    gaps: Gaps | None = None,
    **reading: Any,
) -> Scores:
    """Write ``metrics.json`` and ``report.html`` to a folder, and return the metrics.

    Args:
        model: A ``Model``, its folder, or its MLflow address.
        data: Labelled records, as a DataFrame or a file's path.
        out: The report's folder.
        by: Columns to break the results down by.
        patient: The column that names patients, if it is not the model's own.
        consultation: The id of a record to draw answer by answer. It goes into ``report.html`` in
            ``out``, and nowhere else.
        resamples: How many the bootstrap draws; 0 for no intervals.
        assigned: A table with the id and one of its codes in each row, if ``data`` has no labels.
        gaps: The reading of gaps. By default it is ``informative`` for whole records, and
            ``ignored`` for replayed consultations where the model can.
        reading: How to read a file, as under ``data`` in a config, such as ``sheet``.

    >>> plugdx.evaluate("fever", "visits.csv", "report", resamples=0)["auroc"] > 0.8
    True
    """
    if resamples < 0:
        raise UserError(f"resamples is {resamples}; it is a count, or 0 for no intervals")
    check_writable(Path(out))
    stored = open_model(model)
    table, records = read_labelled(stored, data, reading, patient, assigned)
    missing = stored.options(reading).missing_codes
    groups = {
        column: groups_by(table, column, records.patients, missing(column))
        for column in ([by] if isinstance(by, str) else by)
    }
    in_visits = stored.in_consultations(gaps)
    visit = None if consultation is None else course(in_visits, table, records, consultation)
    whole = stored.reading_gaps(gaps, records)
    outcome = stored.outcome
    metrics = _measure(whole, outcome, in_visits, records, groups, resamples)
    for caution in metrics["warnings"]:
        warnings.warn(caution, DataWarning, stacklevel=2)
    logged = outcome.redacted(metrics, records.unseen)
    figures = {**outcome.figures(logged), **draw_cohort(logged["cohort"]), **draw_effects(logged)}
    if replayed := logged.get("questions_asked"):
        figures["questions_asked"] = draw_questions_asked(replayed, outcome.shown("consultation"))

    def files(shown: Scores, drawn: str | None = None) -> dict[str, str]:
        page = render(
            "evaluation.html",
            m=shown,
            figures=figures,
            own=[(each, as_template(each.template)) for each in outcome.sections(shown)],
            titles=titles(outcome.shown("report")),
            in_visits=outcome.shown("consultation"),
            course=drawn,
            fewest=FEWEST_PATIENTS,
        )
        tables = {f"{name}.csv": as_csv(rows) for name, rows in outcome.tables(shown).items()}
        return {"metrics.json": strict_json(shown), "report.html": page, **tables}

    write_files(Path(out), files(metrics, draw_course(visit) if visit else None))
    _log(stored, logged, files(logged) | {f"{name}.svg": svg for name, svg in figures.items()})
    return metrics


def _measure(
    model: StoredModel,
    outcome: Outcome,
    in_visits: StoredModel,
    records: Records,
    groups: Mapping[str, Mapping[str, Array]],
    resamples: int,
) -> Scores:
    known = records.take(records.known)
    scored = model.scored(known)
    used = _in_use(model, outcome, scored)

    def measured(some: Scored) -> Scores:
        return {"records": len(some.patients), **outcome.measure(some, resamples)}

    def of_group(rows: Array) -> Scores:
        return measured(some := used.take(rows)) | {"beats_chance": outcome.beats_chance(some)}

    groups = {
        column: {
            name: rows[records.known] for name, rows in each.items() if rows[records.known].any()
        }
        for column, each in groups.items()
    }
    scores, evaluation = measured(used), evaluation_of(model, known, scored, groups)
    metrics = {
        "model": model.folder.resolve().name,
        "data": Path(records.source).name,
        "digest": records.digest,
        "resamples": resamples,
        "unlabelled": len(records) - len(known),
        **scores,
        **outcome.examine(evaluation, scores),
        "by": {c: {name: of_group(rows) for name, rows in x.items()} for c, x in groups.items()},
    }
    if model.pipeline.consults:
        metrics["questions_asked"] = by_questions_asked(in_visits, outcome, known)
        metrics["gaps"] = model.gaps
        metrics["learned"] = question_effects(model, known)
    metrics["cohort"] = describe_cohort(model, known, evaluation.tokens)
    if model.manifest["certificate"]:
        metrics["certificate"] = recheck(model, records)
    metrics["warnings"] = [*cautions(model, records, metrics), *metrics.get("warnings", ())]
    return metrics | {"model_card": model_card(model, outcome)}


def _in_use(model: StoredModel, outcome: Outcome, scored: Scored) -> Scored:
    """Drop the codes that came only from a code list, unless some record has or gets them.

    They can be tens of thousands, and have no score of their own.
    """
    counts = [
        x["positives"] for name, x in model.manifest["data"].items() if name.endswith("train")
    ]
    if not (outcome.separate and model.schema.label_column and counts and all(counts)):
        return scored
    trained = {label for each in counts for label in each or ()}
    kept = np.array([label in trained for label in scored.labels])
    kept[len(model.labels) :] = True
    return scored.of_outputs(kept | (scored.targets == 1).any(axis=0) | scored.assigned.any(axis=0))


def _log(model: StoredModel, metrics: Scores, files: Mapping[str, str]) -> None:
    with reopened(model.manifest) as run:
        if run:
            name, digest = metrics["data"], metrics["digest"]
            under = run.log_report(f"evaluation/{Path(name).stem}", files)
            data = run.log_data("evaluation", name, digest, metrics["records"])
            run.log_scores(under, model.manifest, metrics, data)
