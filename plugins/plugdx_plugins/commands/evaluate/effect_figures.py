"""The ranking of questions, and the shape of each leading one's effect."""

from itertools import islice

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from plugdx.drawing import BLUE, GREY, ORANGE, as_svg, panels, sheet, short, wrapped
from plugdx.outcomes import Array, Scores

from .effects import Effect, Learned, Level

_RANKED, _COLUMNS = 20, 3
_FLOOR = 0.2  # of a panel's height, which shows where the records lie


def draw_effects(metrics: Scores) -> dict[str, str]:
    if not (learned := metrics.get("learned")):
        return {}
    drawn = [(q["name"], q["effect"]) for q in learned["questions"].values() if q["effect"]]
    return {"ranking": _ranking(learned)} | ({"effects": _effects(drawn, learned)} if drawn else {})


def _scale(learned: Learned) -> tuple[float, str]:
    """What an effect is multiplied by, and the unit that it is then in."""
    return (1, short(learned["unit"])) if learned["unit"] else (100, "percentage points")


@as_svg
def _ranking(learned: Learned) -> Figure:
    questions = list(islice(learned["questions"].values(), _RANKED))
    figure, rows = sheet(0.9 + 0.3 * len(questions)), range(len(questions))
    several = len(questions[0]["labels"]) > 1
    scale, unit = _scale(learned)
    title = f"Mean size of the effect, in {unit}" + ", summed over labels" * several
    axes = figure.add_subplot(xlabel=title)
    totals = [scale * question["importance"] for question in questions]
    most = [max(question["labels"].items(), key=lambda pair: pair[1]) for question in questions]
    bars = axes.barh(rows, totals, 0.65, color=BLUE, alpha=0.35)
    axes.barh(rows, [scale * size for _, size in most], 0.65, color=BLUE)
    if several:
        names = [short(learned["names"][label], 28) * (size > 0) for label, size in most]
        axes.bar_label(bars, names, padding=4, color=BLUE, fontsize=8.5)
    axes.set_yticks(
        rows, [wrapped(question["name"], 60) for question in questions], linespacing=0.95
    )
    axes.set(xlim=(0, 1.35 * totals[0] or 1), ylim=(len(questions) - 0.4, -0.6))
    axes.grid(axis="y", visible=False)
    return figure


@as_svg
def _effects(drawn: list[tuple[str, Effect]], learned: Learned) -> Figure:
    figure, cells = panels(len(drawn), min(max(len(drawn), 2), _COLUMNS), 2.9, left=0.7, below=0.6)
    scale, unit = _scale(learned)
    for axes, (name, effect) in zip(cells, drawn, strict=True):
        axes.set_title(wrapped(name, 42))
        axes.set_ylabel(wrapped(learned["names"][effect["label"]], 28), color=BLUE)
        levels = [*effect["ranges"], *effect["answers"].values(), effect["unanswered"]]
        reach = [
            0,
            *(scale * x for each in levels if each for x in (each["mean"], *each["spread"])),
        ]
        low, high = min(reach), max(*reach, min(reach) + scale / 100)
        margin = 0.08 * (high - low)
        axes.set_ylim(low - margin - (high - low) * 1.3 * _FLOOR / (1 - _FLOOR), high + margin)
        ticks = MaxNLocator(5, steps=[1, 2, 5, 10]).tick_values(low, high)
        ticks = [tick for tick in ticks if low - margin <= tick <= high + margin]
        axes.set_yticks(ticks, [f"{tick:+g}".replace("-", "−") if tick else "0" for tick in ticks])
        axes.axhline(0, color=GREY, linewidth=1)
        axes.grid(axis="x", visible=False)
        (_ranges if effect["ranges"] else _answers)(axes, effect, scale)
    figure.supylabel(f"Effect on the prediction, in {unit}", x=0.005)
    return figure


def _ranges(axes: Axes, effect: Effect, scale: float) -> None:
    edges, levels = np.array(effect["edges"]), effect["ranges"]
    low, high = scale * np.array([level["spread"] for level in levels]).T
    axes.stairs(high, edges, baseline=low, fill=True, color=BLUE, alpha=0.2, linewidth=0)
    means = [scale * level["mean"] for level in levels]
    axes.stairs(means, edges, baseline=None, color=BLUE, linewidth=1.6)
    widths, span = np.diff(edges), np.ptp(edges)
    _floor(axes, edges[:-1] + widths / 2, [x["records"] for x in levels] / widths, widths)
    ticks = MaxNLocator(5, steps=[1, 2, 5, 10]).tick_values(edges[0], edges[-1])
    ticks = [tick for tick in ticks if edges[0] <= tick <= edges[-1]]
    names = [f"{tick:g}".replace("-", "−") for tick in ticks]
    if unanswered := effect["unanswered"]:
        ticks, names = (
            [*ticks, edges[-1] + 0.22 * span],
            [*names, f"no answer\n({unanswered['records']:,})"],
        )
        _point(axes, ticks[-1], unanswered, ORANGE, scale)
    axes.set_xticks(ticks, names)
    axes.set_xlim(edges[0] - 0.03 * span, edges[-1] + (0.36 if unanswered else 0.03) * span)


def _answers(axes: Axes, effect: Effect, scale: float) -> None:
    levels = [(name, level, BLUE) for name, level in effect["answers"].items()]
    levels += [("no answer", effect["unanswered"], ORANGE)] if effect["unanswered"] else []
    for place, (_, level, colour) in enumerate(levels):
        _point(axes, place, level, colour, scale)
    places, counts = np.arange(len(levels)), np.array([x["records"] for _, x, _ in levels])
    _floor(axes, places, counts, 0.6)
    room = max(38 // len(levels), 6)
    axes.set_xticks(places, [wrapped(name, room) for name, _, _ in levels], fontsize=8.5)
    axes.set_xlim(-0.6, len(levels) - 0.4)


def _point(axes: Axes, place: float, level: Level, colour: str, scale: float) -> None:
    axes.vlines(place, *np.multiply(scale, level["spread"]), color=colour, alpha=0.3, linewidth=6)
    axes.plot(place, scale * level["mean"], "o", color=colour, markersize=5)


def _floor(axes: Axes, middles: Array, heights: Array, widths: Array | float) -> None:
    """Grey bars along the foot of the panel."""
    heights, along = _FLOOR * heights / heights.max(), axes.get_xaxis_transform()
    axes.bar(middles, heights, widths, transform=along, color=GREY, alpha=0.35, ec="white", lw=0.5)
