"""The figures of scores against questions asked, and of one patient's consultation."""

from collections.abc import Mapping
from itertools import islice

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from plugdx.drawing import BLUE, GREY, ORANGE, as_svg, panels, sheet, short
from plugdx.outcomes import Heading, Scores

from .._reports import titles


@as_svg
def draw_questions_asked(asked: Scores, headings: Mapping[str, Heading]) -> Figure:
    shown, done = dict(islice(titles(headings).items(), 3)), asked["done"]
    figure, cells = panels(len(shown) + 1, len(shown) + 1, 3.2, left=0.45, below=0.55)
    orders = {"suggested": ("as suggested", BLUE), "telling_first": ("one fixed order", ORANGE)}
    *curves, lengths = cells
    for axes, (key, title) in zip(curves, shown.items(), strict=True):
        for order, (name, colour) in {**orders, "random": ("at random", GREY)}.items():
            *values, whole = np.array(asked[order][key], float)
            axes.plot(asked["asked"][:-1], values, "o-", color=colour, markersize=3, label=name)
        axes.axhline(whole, color="black", linestyle=":", linewidth=1, label="every question")
        axes.plot(done["mean_asked"], np.float64(done[key]), "k*", markersize=9, label="at done")
        axes.set(title=title)
        if headings[key].better == "lower":  # so that noise looks like noise
            axes.set_ylim(0, max(1.05 * axes.get_ylim()[1], 0.1))
    lengths.bar(range(len(done["asked"])), done["asked"], color=BLUE)
    lengths.set(title="Consultations by length")
    for axes in figure.axes:
        axes.set(xlabel="Questions asked")
        axes.xaxis.set_major_locator(MaxNLocator(5, integer=True))
    figure.legend(*curves[0].get_legend_handles_labels(), loc="lower center", ncols=5)
    return figure


@as_svg
def draw_course(visit: Scores) -> Figure:
    """A heat map with a row for each answer, and a column for each label or number."""
    steps, labels = visit["steps"], list(visit["names"])
    values = np.array([[step["probabilities"][label] for label in labels] for step in steps])
    figure = sheet(1.6 + 0.25 * len(steps))
    axes = figure.add_subplot()
    axes.grid(visible=False)
    shades = (values - values.min()) / (np.ptp(values) or 1) if visit["numbers"] else values
    axes.pcolormesh(shades, cmap="Blues", vmin=0, vmax=1, edgecolors="white", linewidth=0.5)
    for (row, column), value in np.ndenumerate(values):
        colour = "white" if shades[row, column] > 0.55 else "black"
        axes.text(
            column + 0.5,
            row + 0.5,
            format(value, ".4g" if visit["numbers"] else ".2f"),
            ha="center",
            va="center",
            color=colour,
        )
    names = [short(name) for name in visit["names"].values()]
    axes.set_xticks(np.arange(len(labels)) + 0.5, names, rotation=30, ha="left")
    axes.set_yticks(np.arange(len(steps)) + 0.5, [short(step["step"], 48) for step in steps])
    axes.tick_params(length=0, labeltop=True, labelbottom=False)
    axes.spines[:].set_visible(False)
    axes.invert_yaxis()
    return figure
