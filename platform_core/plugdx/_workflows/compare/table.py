"""A comparison's results as one table, and its figure."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from pandas import DataFrame

from ..reports.drawing import BLUE, GREY, as_svg, sheet, short
from .protocol import Split, paired_interval

SCORES = {
    "top1": "Top-1 accuracy",
    "top3": "Top-3 accuracy",
    "log_loss": "Log loss",
    "auroc": "Mean AUROC",
    "average_precision": "Mean avg. precision",
    "micro_f1": "Micro-F1",
    "macro_f1": "Macro-F1",
    "brier": "Mean Brier score",
    "aurc": "Risk-coverage area",
}


def summarised(results: Mapping[str, DataFrame], plan: Sequence[Split]) -> dict[str, Any]:
    """Model -> score -> its mean, its values by split, and its difference from the first model."""
    reference = next(iter(results.values()))

    def summary(own: DataFrame, key: str) -> dict[str, Any]:
        differences = (own[key] - reference[key]) * (np.nan if own is reference else 1)
        return {
            "mean": _plain(own[key].mean()),
            "difference": _plain(differences.mean()),
            "interval": paired_interval(differences.to_numpy(), plan),
            "splits": [_plain(value) for value in own[key]],
        }

    return {
        name: {key: summary(own, key) for key in map(str, own)} for name, own in results.items()
    }


def _plain(value: float) -> float | None:
    return None if np.isnan(value) else float(value)


def as_frame(metrics: Mapping[str, Any]) -> DataFrame:
    rows: dict[str, dict[str, Any]] = {}
    for name, scores in metrics["models"].items():
        row = rows[name] = {key: score["mean"] for key, score in scores.items()}
        for key, score in scores.items():
            row[f"{key}_difference"] = score["difference"]
            row[f"{key}_low"], row[f"{key}_high"] = score["interval"] or (None, None)
    return DataFrame.from_dict(rows, orient="index", dtype=float).rename_axis("model")


@as_svg
def draw_differences(metrics: Mapping[str, Any]) -> Figure:
    """The main score's difference from the first model: on each split, and on average."""
    key = metrics["main_score"]
    (first, reference), *others = ((k, v[key]) for k, v in metrics["models"].items())
    figure = sheet(1 + 0.45 * len(others))
    axes = figure.add_subplot(xlabel=f"{SCORES[key]}, less that of {short(first)}")
    axes.axvline(0, color=GREY, linewidth=1)
    for row, (_, score) in enumerate(others):
        each = np.array(score["splits"], float) - np.array(reference["splits"], float)
        axes.plot(each, np.full(len(each), row + 0.22), "|", color=GREY)
        if score["interval"]:
            axes.plot(score["interval"], [row, row], color=BLUE)
            axes.plot(score["difference"], row, "o", color=BLUE)
    axes.set_yticks(range(len(others)), [short(name) for name, _ in others])
    axes.set_ylim(len(others) - 0.4, -0.6)
    return figure
