"""A comparison's results as one table, and its figure."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from pandas import DataFrame, Series

from plugdx.drawing import BLUE, GREY, ORANGE, as_svg, sheet, short
from plugdx.outcomes import Heading

from .protocol import Split, paired_interval

_LOOKS = {"better": (BLUE, "^"), "worse": (ORANGE, "v"), None: (GREY, "o")}
"""A difference that is beyond chance -> its colour and marker."""


def summarised(
    results: Mapping[str, DataFrame], plan: Sequence[Split], headings: Mapping[str, Heading]
) -> dict[str, Any]:
    """Model -> score -> its mean, its values by split, and its difference from the first model."""
    reference = next(iter(results.values()))

    def summary(own: DataFrame, key: str) -> dict[str, Any]:
        differences = (own[key] - reference[key]) * (np.nan if own is reference else 1)
        interval = _interval(own[key], reference[key], plan) if own is not reference else None
        return {
            "mean": _plain(own[key].mean()),
            "difference": _plain(differences.mean()),
            "interval": interval,
            "standing": _standing(headings[key], interval),
            "splits": [_plain(value) for value in own[key]],
        }

    return {
        name: {key: summary(own, key) for key in map(str, own)} for name, own in results.items()
    }


def _interval(own: Series, other: Series, plan: Sequence[Split]) -> list[float] | None:
    """The confidence interval of the difference, clipped to the values that it can take."""
    if not (interval := paired_interval((own - other).to_numpy(), plan)):
        return None
    both, base = np.append(own.dropna(), other.dropna()), other[own.notna()].mean()
    lowest = -base if both.min() >= 0 else -np.inf
    highest = 1 - base if both.min() >= 0 and both.max() <= 1 else np.inf
    return [max(interval[0], float(lowest)), min(interval[1], float(highest))]


def _standing(heading: Heading, interval: Sequence[float] | None) -> str | None:
    if not (interval and heading.better) or interval[0] <= 0 <= interval[1]:
        return None
    return "better" if (interval[0] > 0) == (heading.better == "higher") else "worse"


def verdict(
    results: Mapping[str, DataFrame],
    plan: Sequence[Split],
    key: str,
    heading: Heading,
    configs: Collection[str] = (),
) -> str:
    """Which model has the best score ``key``, and how surely. To win, it must beat them all."""
    score, sign = heading.title, 1 if heading.better == "higher" else -1
    means = {name: own[key].mean() for name, own in results.items() if own[key].notna().any()}
    if not means:
        return f"No model wins: these splits do not define a {score}."
    best, *others = sorted(means, key=lambda name: -sign * means[name])
    if not others:
        return f"Only {best} was scored, with a {score} of {means[best]:.3f}."
    leads = {name: (results[best][key] - results[name][key]).to_numpy() for name in others}
    intervals = {name: _interval(results[best][key], results[name][key], plan) for name in others}
    close = [name for name in others if _standing(heading, intervals[name]) != "better"]
    rival = (close or others)[0]
    lead, interval = leads[rival], intervals[rival]
    margin = f"{np.nanmean(lead):+.3f}"
    margin += f" (95% interval {interval[0]:+.3f} to {interval[1]:+.3f})" if interval else ""
    figures = (
        f"Its {score} is {means[best]:.3f}, against {means[rival]:.3f} for {rival}: a difference "
        f"of {margin}, and ahead on {(sign * lead > 0).sum()} of {len(plan)} splits."
    )
    if close:
        opening = (
            f"No model clearly wins: {best} leads, but is within chance of {' and '.join(close)}"
        )
    else:
        opening = f"The winner is {best}, by more than chance over every other model"
    if behind := [f"{x} ({means[x]:.3f})" for x in others if x in configs and x not in close]:
        opening += f"; {' and '.join(behind)} {'is' if len(behind) == 1 else 'are'} clearly behind"
    return f"{opening}. {figures}"


def _plain(value: float) -> float | None:
    return None if np.isnan(value) else float(value)


def as_frame(metrics: Mapping[str, Any]) -> DataFrame:
    rows: dict[str, dict[str, Any]] = {}
    for name, scores in metrics["models"].items():
        row = rows[name] = {key: score["mean"] for key, score in scores.items()}
        for key, score in scores.items():
            row[f"{key}_difference"] = score["difference"]
            row[f"{key}_low"], row[f"{key}_high"] = score["interval"] or (None, None)
    frame = DataFrame.from_dict(rows, orient="index", dtype=float).rename_axis("model")
    frame.attrs["verdict"] = metrics["verdict"]
    return frame


@as_svg
def draw_differences(metrics: Mapping[str, Any], title: str) -> Figure:
    """The main score's difference from the first model: on each split, and on average."""
    key = metrics["main_score"]
    (first, reference), *others = ((k, v[key]) for k, v in metrics["models"].items())
    figure = sheet(1 + 0.45 * len(others))
    axes = figure.add_subplot(xlabel=f"{title}, less that of {short(first)}")
    axes.axvline(0, color=GREY, linewidth=1)
    for row, (_, score) in enumerate(others):
        each = np.array(score["splits"], float) - np.array(reference["splits"], float)
        axes.plot(each, np.full(len(each), row + 0.22), "|", color=GREY)
        if score["interval"]:
            colour, marker = _LOOKS[score["standing"]]
            axes.plot(score["interval"], [row, row], color=colour)
            axes.plot(score["difference"], row, marker, color=colour, markersize=8)
    axes.set_yticks(range(len(others)), [short(name) for name, _ in others])
    axes.set_ylim(len(others) - 0.4, -0.6)
    return figure
