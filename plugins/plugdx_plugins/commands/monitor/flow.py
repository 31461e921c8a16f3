"""``monitor``: whether new records are still like those that a model learned from."""

import os
import warnings
from datetime import date
from pathlib import Path
from typing import Any

from pandas import DataFrame

from plugdx.data import write_files
from plugdx.models import ModelSource, Source, StoredModel, open_model
from plugdx.outcomes import Keys
from plugdx.tracking import reopened
from plugdx_runtime import DataWarning

from .._reports import check_writable, render, strict_json
from .blocks import has_labels
from .expected import expected
from .periods import Periods
from .results import Monitored, results
from .trend import draw_trends
from .watch import Watch


def monitor(
    model: ModelSource,
    data: Source,
    out: str | os.PathLike[str],
    *,
    by: str | None = None,
    reference: Source | None = None,
    **reading: Any,
) -> Monitored:
    """Write ``metrics.json`` and ``report.html`` to a folder, and return the metrics.

    Their list ``alarms`` names each column or score at fault.

    Args:
        model: A ``Model``, its folder, or its MLflow address.
        data: New records, with or without labels, as a DataFrame or a file's path.
        out: The report's folder.
        by: A column of dates, to check each period and draw the trend.
        reference: Records to compare with, in place of the figures that the model keeps.
        reading: How to read both files, as under ``data`` in a config, such as ``sheet``.

    >>> visits = pd.read_csv("visits.csv", dtype={"rdt": str})
    >>> in_fahrenheit = visits.assign(temp=visits.temp * 1.8 + 32)
    >>> plugdx.monitor("fever", in_fahrenheit, "watch")["alarms"][0]
    'temp'
    """
    check_writable(Path(out))
    stored = open_model(model)
    metrics = watched(stored, data, by, reference, reading)
    for caution in metrics["warnings"]:
        warnings.warn(caution, DataWarning, stacklevel=2)
    figure = draw_trends(metrics["trends"]) if len(metrics["periods"]) > 1 else None
    page = render("monitoring.html", m=metrics, figure=figure)
    files = {"metrics.json": strict_json(metrics), "report.html": page}
    write_files(Path(out), files)
    _log(stored, metrics, files)
    return metrics


def watched(
    model: StoredModel, data: Source, by: str | None, reference: Source | None, reading: Keys
) -> Monitored:
    figures = expected(model, reference, reading)
    periods = None if by is None else Periods(model.blocks(data, reading), by)
    watch = Watch(model, figures, periods)
    for block in model.blocks(data, reading):
        if has_labels(block, model.schema):
            model.require_outcome()
        watch.add(block)
    if reference is None:
        return results(watch, "its training records")
    return results(
        watch, "a DataFrame" if isinstance(reference, DataFrame) else Path(reference).name
    )


def _log(model: StoredModel, metrics: Monitored, files: dict[str, str]) -> None:
    """Each check adds a step to the same metrics, so MLflow draws their course."""
    values: dict[str, float] = {"alarms": len(metrics["alarms"]), "records": metrics["records"]}
    if followed := metrics["certificate"]:
        values["certificate/evidence"] = followed["evidence"]
        if followed["observed_error"] is not None:
            values["certificate/error"] = followed["observed_error"]
    with reopened(model.manifest) as run:
        if run:
            today = date.today()
            run.log({f"monitoring/{k}": v for k, v in values.items()}, int(f"{today:%Y%m%d}"))
            run.tag({"monitoring.alarms": ", ".join(metrics["alarms"])[:1000]})
            run.log_report(f"monitoring/{today}", files)
