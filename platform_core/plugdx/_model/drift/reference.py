"""Works out the reference figures: counts in bins, with the small ones suppressed."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from plugdx_runtime.internal import Coded, Coder, Column, Rows
from plugdx_runtime.internal.manifest import Measure, Reference
from plugdx_runtime.internal.text import TextCoder

from ..._records.outcomes.contract import Outcome
from ..._records.outcomes.scoring import Scored
from ..._statistics.quantiles import shared_quantiles
from ..._statistics.shift import FEWEST, design_effect, suppressed
from .measures import (
    FAR_VALUE,
    Observed,
    Values,
    counts_of,
    notes_of,
    of_answers,
    of_labels,
    of_notes,
    of_outcome,
    side_of,
    values_of,
    with_far,
)

MOST_LABELS = 100
_MOST_BINS = 20
_LEAST = -3.4e38  # of the 32-bit numbers
_MOST_RECORDS, _MOST_NOTES, _MOST_PAIRED = 10_000, 2_000, 5_000
_EVEN = 0.7  # below this share for its commonest answer, a question's counts may hide a swap
_CLEAR = 5.0  # standard errors, for the strongest of many correlations


def reference_of(
    coder: Coder,
    columns: Mapping[str, Column],
    coded: Coded,
    patients: Column,
    predictions: Iterable[Measure],
    inherited: Sequence[TextCoder] = (),
) -> Reference:
    """The figures that new records are compared with. Many records are sampled first.

    A word counts as known only where it would be without that note, as a new note's is, unless an
    ``inherited`` vocabulary has it: one that was not learned from these records.
    """
    rows = np.random.default_rng(0).permutation(len(coded))[:_MOST_RECORDS]
    observed = with_far(of_answers(coder, coded, rows), columns, coded, rows)
    observed = {key: x for key, x in observed.items() if _is_stored(key[0], x)}
    for text, notes in notes_of(coder, columns, np.arange(len(coded))).items():
        words = {row: text.words(notes[row]) for row in rows[:_MOST_NOTES].tolist()}
        every = (words.get(row) or text.words(note) for row, note in enumerate(notes))
        without = _barely_known(text, every, [x for x in inherited if x.name == text.name])
        observed |= of_notes(text, [notes[row] for row in words], [*words.values()], without)
    chosen = {name for name, question in coder.questions.items() if question["categories"]}
    people = np.unique(patients[rows], return_inverse=True)[1]
    measures = [
        _binned(kind, name, values, people, categorical=kind == "answers" and name in chosen)
        for (kind, name), values in observed.items()
    ]
    return Reference(
        measures=[*_counted([*measures, *_pairs(observed, measures)], observed), *predictions],
        repeats=round(design_effect(patients[rows]), 1),
        absent=sorted(set(coder.columns.values()) - columns.keys()),
    )


def prediction_measures(outcome: Outcome, held_out: Scored) -> list[Measure]:
    """The figures of a model's out-of-fold predictions."""
    if not outcome.columns:
        return label_measures(held_out.labels, held_out.assigned)
    main = {x.name: held_out.columns[x.name] for x in outcome.columns if x.main}
    return measures_of(of_outcome(main, outcome.monitored(held_out)))


def measures_of(observed: Observed) -> list[Measure]:
    binned = [_binned(*key, values, np.arange(len(values))) for key, values in observed.items()]
    return _counted(binned, observed)


def label_measures(labels: Sequence[str], assigned: NDArray[np.bool_]) -> list[Measure]:
    """``assigned`` holds the ``labels`` given to records that the model did not learn from."""
    given = assigned.sum(axis=0)
    common = {labels[i] for i in np.argsort(-given)[:MOST_LABELS] if given[i] >= FEWEST}
    return measures_of(of_labels(labels, assigned, common))


def _is_stored(kind: str, values: Values) -> bool:
    """Numbers that are far out are usually next to none, which ``completed`` takes as read."""
    return kind != FAR_VALUE and (kind != "far" or bool(np.nansum(values) >= FEWEST))


def completed(reference: Reference) -> Reference:
    """The reference, with a measure of outliers added for each number that lacks one."""
    measures = reference["measures"]
    stored = {x["name"] for x in measures if x["kind"] == "far"}
    more = [
        Measure(kind="far", name=x["name"], counts=[sum(filter(None, x["counts"])), None])
        for x in measures
        if x["kind"] == "answers" and "edges" in x and x["name"] not in stored
    ]
    return reference | {"measures": [*measures, *more]}


def _counted(measures: Sequence[Measure], observed: Observed) -> list[Measure]:
    for measure in measures:
        values = values_of(measure, observed)
        assert values is not None
        measure["counts"] = suppressed(counts_of(measure, values))
    return [measure for measure in measures if any(measure["counts"])]


def _barely_known(
    text: TextCoder, notes: Iterable[set[str]], inherited: Sequence[TextCoder]
) -> set[str]:
    """The words that the vocabulary would lack if one note fewer had them."""
    if not text.min_count or text in inherited:
        return set()
    counts = Counter(chain.from_iterable(notes))
    return {
        word
        for word, count in counts.items()
        if max(count, counts[text.plain(word)]) == text.min_count
        if not any(other.knows(word) for other in inherited)
    }


def _binned(
    kind: str, name: str, values: Values, patients: Rows, categorical: bool = False
) -> Measure:
    """A measure with bins but no counts yet. ``values`` may cover only the first patients."""
    patients = patients[: len(values)][~np.isnan(values)]
    values, measure = values[~np.isnan(values)], Measure(kind=kind, name=name, counts=[0, 0])
    if kind in ("gaps", "far", "label", "outcome") or not len(values):
        return measure
    if categorical:
        places, counts = np.unique(values[values >= 0], return_counts=True)
        measure["categories"] = places[counts >= FEWEST].astype(int).tolist()
        measure["counts"] = [0] * (len(measure["categories"]) + 1)
        return measure
    bins = int(np.clip(len(values) // (2 * FEWEST), 2, _MOST_BINS))
    measure["edges"] = sorted({*shared_quantiles(values, np.arange(1, bins) / bins, patients)})
    [measure["median"]] = shared_quantiles(values, [0.5], patients)
    measure["counts"] = [0] * (len(measure["edges"]) + 2)
    return measure


def _pairs(observed: Observed, measures: Sequence[Measure]) -> Iterator[Measure]:
    """Swapping two codes that are equally common changes no count, but turns a correlation round.

    So a question with such codes is paired with the one that it goes with most clearly.
    """
    sides, even = {}, []
    medians = {x["name"]: x["median"] for x in measures if x["kind"] == "answers" and "median" in x}
    for (kind, name), values in observed.items():
        if kind != "answers" or len(values := values[~np.isnan(values)]) < 2 * FEWEST:
            continue
        if name in medians:
            sides[name] = [_LEAST, medians[name]]
            continue
        places, counts = np.unique(values, return_counts=True)
        sides[name] = [float(places[counts.argmax()])] * 2
        even += [name] * int(FEWEST <= counts.max() < _EVEN * len(values))
    if not even:
        return
    split = np.stack([side_of(observed["answers", x][:_MOST_PAIRED], *sides[x]) for x in sides])
    answered, on, names = np.isfinite(split).astype(np.float32), np.nan_to_num(split), list(sides)
    for name in even:
        own = names.index(name)
        both, first, second = answered @ answered[own], answered @ on[own], on @ answered[own]
        first, second, joint = (x / np.maximum(both, 1) for x in (first, second, on @ on[own]))
        spread = np.sqrt(first * (1 - first) * second * (1 - second))
        clear = np.abs(joint - first * second) * np.sqrt(both) / np.maximum(spread, 1e-3)
        # A swap turns the share that agree into the share that do not.
        turned = np.abs(1 - 2 * (first + second - 2 * joint)) * np.sqrt(both) * (clear > _CLEAR)
        turned[own] = 0
        if turned.any():
            partner = names[int(turned.argmax())]
            chosen = {name: sides[name], partner: sides[partner]}
            yield Measure(kind="pair", name=name, sides=chosen, counts=[0, 0])
