"""The look that all figures share, and how they become SVG."""

import io
import warnings
from collections.abc import Callable
from functools import wraps
from typing import Any, ParamSpec

import matplotlib.style
from matplotlib.figure import Figure

BLUE, ORANGE, GREY = "#1f5fa8", "#c8611a", "#7b8592"
WIDTH = 10  # inches, which the page scales to its column

_Arguments = ParamSpec("_Arguments")
_STYLE: dict[str, Any] = {
    "axes.edgecolor": GREY,
    "axes.grid": True,
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlesize": 10,
    "figure.constrained_layout.hspace": 0.08,
    "figure.labelsize": 10,
    "font.sans-serif": ["Arial", "Helvetica", "Liberation Sans", "DejaVu Sans"],
    "font.size": 9.5,
    "grid.color": "#e8ebef",
    "legend.frameon": False,
    "svg.fonttype": "none",  # the browser sets the text, so any alphabet shows
    "svg.hashsalt": "plugdx",
    "text.parse_math": False,  # a label may hold dollar signs
}


def as_svg(draw: Callable[_Arguments, Figure]) -> Callable[_Arguments, str]:
    """Make a function that draws a figure return its SVG, whatever the user's matplotlib style."""

    @wraps(draw)
    def drawn(*arguments: _Arguments.args, **keywords: _Arguments.kwargs) -> str:
        text = io.StringIO()
        with matplotlib.style.context(["default", _STYLE]), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing from font")
            figure = draw(*arguments, **keywords)
            figure.savefig(text, format="svg", metadata={"Date": None, "Creator": None})
        return text.getvalue()

    return drawn


def sheet(height: float) -> Figure:
    return Figure(figsize=(WIDTH, height), layout="constrained")


def short(text: str, most: int = 32) -> str:
    """A user's text as one line that fits a figure, cut in the middle."""
    text = "".join(character if character.isprintable() else " " for character in text)
    return text if len(text) <= most else f"{text[: most - 11]}…{text[-10:]}"
