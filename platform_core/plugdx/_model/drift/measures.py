"""What is measured of each record, and the bin in which a measure counts it."""

from collections.abc import Collection, Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from plugdx_runtime.internal import Coded, Coder, Column, Rows
from plugdx_runtime.internal.manifest import Measure
from plugdx_runtime.internal.tensors import ArrayCoder, join_fields
from plugdx_runtime.internal.text import TextCoder

from ..._statistics.shift import Counts

Values = NDArray[np.float32]
Observed = dict[tuple[str, str], Values]
"""A measure's kind and name -> its values, a row for each record, NaN where a record has none."""

FAR_VALUE = "far value"
"""The kind under which a tally's sample keeps the numbers that are far out."""
DAY = "day", ""
"""The key under which a tally's sample keeps each record's day, if the caller has observed it."""

INPUT_KINDS = ("answers", "gaps", "far", "pair", "length", "words")
"""The kinds of measure that are taken of the inputs."""
SCORE_KINDS = ("precision", "recall")
"""The kinds of measure that need the true labels."""
_UNKNOWN_ANSWER = -1
_EVERY = slice(None)


def of_inputs(
    coder: Coder, columns: Mapping[str, Column], coded: Coded, rows: Rows | slice = _EVERY
) -> Observed:
    observed = with_far(of_answers(coder, coded, rows), columns, coded, rows)
    for text, notes in notes_of(coder, columns, np.arange(len(coded))[rows]).items():
        observed |= of_notes(text, notes, [text.words(note) for note in notes])
    return observed


def of_answers(coder: Coder, coded: Coded, rows: Rows | slice = _EVERY) -> Observed:
    """Each question's answers, and its gaps among the records that it applies to."""
    observed = {}
    # The model itself chose the questions of a saved consultation.
    chosen = (np.zeros(len(coded), bool) if coded.saved is None else coded.saved)[rows]
    for place, answer in enumerate(coder.answers):
        values = coded.answers[rows, place].copy()
        if (unknown := coded.flags.get(f"unseen_category:{answer.name}")) is not None:
            values[unknown[rows]] = _UNKNOWN_ANSWER
        gaps = np.isnan(values).astype(np.float32)
        if coded.applies is not None:
            gaps[~coded.applies[rows, place] & np.isnan(values)] = np.nan
        gaps[chosen] = np.nan
        observed["answers", answer.name], observed["gaps", answer.name] = values, gaps
    for array in coder.arrays:
        own = [coded.arrays[array.name][row] for row in np.arange(len(coded))[rows]]
        gaps = np.array([each.is_gap for each in own], np.float32)
        figures = np.array([each.figures for each in own]).reshape(
            len(own), len(figure_names(array))
        )
        observed["gaps", array.name] = np.where(chosen, np.nan, gaps).astype(np.float32)
        for name, values in zip(figure_names(array), figures.T, strict=True):
            observed["answers", name] = values
            lacking = np.where(chosen | (gaps == 1), np.nan, np.isnan(values))
            observed["gaps", name] = lacking.astype(np.float32)
    return observed


def figure_names(array: ArrayCoder) -> list[str]:
    """Each of an array's figures is measured like a number of this name."""
    return [f"{array.name}: {figure}" for figure in array.coding["figures"]]


def with_far(
    observed: Observed, columns: Mapping[str, Column], coded: Coded, rows: Rows | slice
) -> Observed:
    """Adds whether each number is impossible or far out. An impossible one is then no gap."""
    more, none = {}, np.zeros(len(coded), bool)
    for name, cells in columns.items():
        if cells.dtype.kind != "f" or (values := observed.get(("answers", name))) is None:
            continue
        far = coded.flags.get(f"out_of_range:{name}", none)[rows]
        more["far", name] = np.where(far | ~np.isnan(values), far, np.nan).astype(np.float32)
        more[FAR_VALUE, name] = np.where(far, cells[rows], np.nan).astype(np.float32)
        gaps = observed["gaps", name]
        more["gaps", name] = np.where(far & ~np.isnan(gaps), 0, gaps).astype(np.float32)
    return observed | more


def notes_of(coder: Coder, columns: Mapping[str, Column], rows: Rows) -> dict[TextCoder, list[str]]:
    """Each text question's notes, under the one of its inputs that knows most about words."""
    ranked = sorted(coder.texts, key=lambda text: text.kind in ("terms", "tokens"))
    found = {}
    for name, text in {text.question: text for text in ranked}.items():
        question = coder.questions[name]
        fields = {x: columns[x][rows] for x in question["columns"] if x in columns}
        found[text] = join_fields(question, fields, len(rows))
    return found


def of_notes(
    text: TextCoder, notes: Sequence[str], words: Sequence[set[str]], without: Collection[str] = ()
) -> Observed:
    """A note's characters, and the share of its distinct ``words`` that the model knows."""
    known = set(filter(text.knows, set().union(*words))).difference(without)
    lengths = np.array([len(note) or np.nan for note in notes], np.float32)
    shares = np.array([len(own & known) / max(len(own), 1) for own in words], np.float32)
    return {
        ("gaps", text.question): np.isnan(lengths).astype(np.float32),
        ("length", text.question): lengths,
        ("words", text.question): np.where(np.isnan(lengths), lengths, shares),
    }


def of_labels(
    labels: Sequence[str], assigned: NDArray[np.bool_], named: Collection[str]
) -> Observed:
    """How many labels each record gets, and whether it gets each of the named ones."""
    each = {
        ("label", label): assigned[:, place].astype(np.float32)
        for place, label in enumerate(labels)
        if label in named
    }
    return {("labels", "labels"): assigned.sum(axis=1).astype(np.float32), **each}


def of_outcome(columns: Mapping[str, Values], truths: Mapping[str, Values]) -> Observed:
    """An outcome's own columns, and what it says is true or false of each record."""
    kinds = {"column": columns, "outcome": truths}
    return {(kind, k): v.astype(np.float32) for kind, own in kinds.items() for k, v in own.items()}


def values_of(measure: Measure, observed: Observed) -> Values | None:
    """Each record's value of the measure, or None if the measure was not observed.

    For a pair of questions, the value is 1 where both answers are on the same side.
    """
    if measure["kind"] != "pair":
        return observed.get((measure["kind"], measure["name"]))
    first, second = (
        side_of(observed["answers", name], *side) for name, side in measure["sides"].items()
    )
    return 1 - np.abs(first - second)


def side_of(answers: Values, low: float, high: float) -> Values:
    """1 for an answer from ``low`` to ``high``, 0 for another, and NaN for none."""
    within = (answers >= np.float32(low)) & (answers <= np.float32(high))
    return np.where(np.isnan(answers), np.nan, within).astype(np.float32)


def bins_of(measure: Measure, values: Values) -> NDArray[np.intp]:
    """Below the first edge, up to each edge, and above; or each category, and any other."""
    if "edges" in measure:
        edges = np.array(measure["edges"], np.float32)
        return np.searchsorted(edges, values) + (values >= edges[0])
    if "categories" in measure:
        common = np.array(measure["categories"], np.float32)
        return np.where(np.isin(values, common), np.searchsorted(common, values), len(common))
    return values.astype(np.intp)


def binned(measure: Measure, observed: Observed) -> tuple[Rows, Rows]:
    """The record and the bin of each of a measure's values.

    Args:
        measure: One of a reference's.
        observed: Some records' values, from ``observe``.

    >>> gaps = {"kind": "gaps", "name": "temp", "counts": [90, 10]}
    >>> plugdx.drift.binned(gaps, {("gaps", "temp"): np.array([1, np.nan, 0])})
    (array([0, 2]), array([1, 0]))
    """
    if (values := values_of(measure, observed)) is None:
        return np.empty(0, np.intp), np.empty(0, np.intp)
    cells = np.nonzero(~np.isnan(values))
    return cells[0], bins_of(measure, values[cells])


def counts_of(measure: Measure, values: Values) -> Counts:
    bins = bins_of(measure, values[~np.isnan(values)])
    return np.bincount(bins, minlength=len(measure["counts"])).astype(float)
