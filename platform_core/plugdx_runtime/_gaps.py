"""The two readings of a gap: it tells something about the patient, or it is ignored."""

from collections.abc import Callable, Mapping, Sequence
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from ._cells import category
from ._coding import Coder, Feed
from ._questions.answers import Column, distinct_cells

Gaps = Literal["informative", "ignored"]
RunGraph = Callable[[Sequence[str] | None, Feed], list[NDArray[np.float32]]]
"""Gives the named outputs of a graph for its inputs; None names them all."""

IGNORED_GRAPH, GAINS_GRAPH = "ignored.onnx", "gains.onnx"
GAPS_COLUMN = "plugdx_gaps"
"""The column in which a saved consultation says how its gaps were read."""


def saved_records(columns: Mapping[str, Column]) -> NDArray[np.bool_] | None:
    """Which records were saved from consultations that ignored gaps; None if no record was."""
    if GAPS_COLUMN not in columns:
        return None
    cells, index = distinct_cells(columns[GAPS_COLUMN])
    saved = np.array([category(cell) == "ignored" for cell in cells], bool)[index]
    return saved if saved.any() else None


def ignoring_gaps(coder: Coder, informative: RunGraph, ignored: RunGraph) -> RunGraph:
    """The model's own graph, followed by the one that takes out what the gaps told it."""

    def run(outputs: Sequence[str] | None, feed: Feed) -> list[NDArray[np.float32]]:
        (summary,) = informative(["summary"], feed)
        return ignored(outputs, {"asked": coder.asked(feed), "summary": summary})

    return run
