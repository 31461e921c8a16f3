"""``compare``: configs and baselines on the same splits."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from pandas import DataFrame
from tqdm import trange

from plugdx.data import write_files, write_table
from plugdx.models import Source
from plugdx.outcomes import Keys, Scored
from plugdx.records import Records
from plugdx.tracking import Run
from plugdx.training import shared_out
from plugdx_runtime import UserError

from .._reports import check_writable, render, strict_json, titles
from .candidates import Entrant, read_candidates
from .protocol import Split, leaving_out, repeated_folds
from .table import as_frame, draw_differences, summarised, verdict
from .trained import compare_trained

_Scores = dict[str, float | None]


class _Model(NamedTuple):
    name: str
    source: Entrant
    """Whose records it reads."""
    predict: Callable[[Records, Records | None, Records], Scored]
    settings: Keys


def compare(
    configs: Sequence[Any] | Mapping[str, Any],
    out: str | os.PathLike[str],
    *,
    splits: str | int = "5x2",
    leave_out: str | None = None,
    baselines: bool = True,
    overrides: Sequence[str] = (),
    data: Source | None = None,
    by: str | Sequence[str] = (),
    **reading: Any,
) -> DataFrame:
    """Cross-validate configs on their shared training file, or score trained models on ``data``.

    The table has a row for each model. For configs it has mean scores, and paired differences from
    the first. ``attrs["verdict"]`` says which is better.

    Args:
        configs: YAML files or dicts, as a list or by name. With ``data``, they are trained models.
        out: The folder for the table, ``metrics.json`` and ``report.html``.
        splits: ``5x2``, or a count of folds.
        leave_out: A column, such as the site, to split by instead.
        baselines: Whether standard models are compared too.
        overrides: ``KEY=VALUE`` strings for every config, as for ``--set``.
        data: Labelled records that none of the trained models has seen.
        by: Columns of ``data``, within whose groups the models are compared too.
        reading: How to read ``data``, as under ``data`` in a config, such as ``sheet``.

    >>> len(plugdx.compare(["fever.yaml"], "comparison", splits=2, baselines=False))
    1
    """
    out = Path(out)
    check_writable(out)
    configs = [configs] if isinstance(configs, str | os.PathLike) else configs
    if data is not None:
        if leave_out or overrides or splits != "5x2":
            raise UserError("splits, leave-out and set are for configs; these models are trained")
        return compare_trained(configs, data, out, by, reading)
    if by or reading:
        raise UserError(f"'{next(iter(reading), 'by')}' is for trained models, compared on a file")
    candidates = read_candidates(configs, overrides)
    first = candidates[0]
    experiment = first.settings["experiment"]
    if leave_out:
        plan = leaving_out(first.records, leave_out, *first.groups(first.data.train, leave_out))
    else:
        plan = repeated_folds(first.records, splits, first.settings["seed"])
    models = [_Model(x.name, x, x.predict, x.settings) for x in candidates]
    outcome, pipeline = first.outcome, first.pipeline
    headings = outcome.shown("comparison")
    for name, baseline in outcome.baselines(pipeline.consults).items() if baselines else ():
        predict = partial(first.predict_by, baseline)
        models.append(_Model(f"{name} (baseline)", first, predict, {"baseline": name}))
    tasks = [partial(_scores, model, split, leave_out) for model in models for split in plan]
    on_gpu = any(x.uses_gpu for x in candidates)
    results = {}
    with (
        Run(experiment, f"compare {out.name}") as parent,
        shared_out(tasks, alone=on_gpu) as scores,
    ):
        for model in models:
            with Run(experiment, model.name, parent) as run:
                run.describe(model.settings, model.source.records.digest)
                results[model.name] = _logged(scores, len(plan), run, model.name)
        main = next(key for key in (pipeline.main_score, *headings) if key in headings)
        metrics = {
            "verdict": verdict(results, plan, main, headings[main], [x.name for x in candidates]),
            "data": Path(first.records.source).name,
            "protocol": f"leaving out each {leave_out}" if leave_out else f"{splits} folds",
            "main_score": main,
            "splits": [{"name": s.name, "train": len(s.train), "test": len(s.test)} for s in plan],
            "models": summarised(results, plan, headings),
        }
        lower = [each.title for each in headings.values() if each.better == "lower"]
        figure = draw_differences(metrics, titles(headings)[main])
        page = render(
            "comparison.html", m=metrics, scores=titles(headings), lower=lower, figure=figure
        )
        files, table = (
            {"metrics.json": strict_json(metrics), "report.html": page},
            as_frame(metrics),
        )
        table.attrs["scores"] = {
            key: headings[key].title for key in headings if key in outcome.shown("summary")
        }
        write_files(out, files)
        write_table([table.reset_index()], out / "comparison.csv")
        for name in (*files, "comparison.csv"):
            parent.log_file(out / name)
    return table


def _logged(scores: Iterator[_Scores], splits: int, run: Run, name: str) -> DataFrame:
    """The next model's scores, with a row for each split."""
    rows = []
    for step in trange(splits, desc=name, unit="split", leave=False, disable=None):
        rows.append(next(scores))
        run.log({f"split/{key}": value for key, value in rows[-1].items()}, step)
    results = DataFrame(rows, dtype=float)
    run.log({str(key): value for key, value in results.mean().items()})
    return results


def _scores(model: _Model, split: Split, column: str | None) -> _Scores:
    train, valid, test = model.source.parts(split, column)
    scored = model.predict(train, valid, test)
    outcome = model.source.outcome
    found = outcome.measure(scored, resamples=0)
    return {key: found[key] for key in outcome.shown("comparison")}
