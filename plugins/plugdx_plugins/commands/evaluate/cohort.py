"""Who was evaluated, beside what the model keeps of its training data."""

import unicodedata
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from typing import TypedDict

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from plugdx.data import Question
from plugdx.drawing import BLUE, as_svg, sheet, short
from plugdx.drift import Measure, Observed, observe
from plugdx.models import StoredModel
from plugdx.outcomes import Array
from plugdx.records import Records, answered_by, notes_in

from .aggregates import binned, enough, numbered, quartiles
from .wording import answer_name, question_name

Tokens = Callable[[str], Sequence[str]]

_MOST_ANSWERS, _MOST_NOTES, _BINS = 6, 5000, 25


class Described(TypedDict, total=False):
    """One question in one set of records. What too few patients stand behind is left out."""

    gaps: float
    """The share unanswered, of the records that it applies to."""
    quartiles: list[float]
    """Of a number, or of a note's characters."""
    median: float
    answers: dict[str, float]
    """Each common answer's share of all answers."""


class QuestionRow(TypedDict):
    name: str
    kind: str
    form: str
    evaluated: Described
    training: Described


class Histogram(TypedDict):
    quartiles: list[float]
    mean: float
    edges: list[float]
    shares: list[float]


class Cohort(TypedDict):
    questions: dict[str, QuestionRow]
    words: dict[str, Histogram]
    """For each question of text, the number of words in each note."""
    codes: Histogram | None
    """The number of codes for each note."""


def describe_cohort(model: StoredModel, records: Records, tokens: Tokens) -> Cohort:
    """Summarise labelled records. ``tokens`` splits a note as the model does."""
    patients, cohort = numbered(records.patients), Cohort(questions={}, words={}, codes=None)
    if not enough(patients):
        return cohort
    consults = model.pipeline.consults
    observed = observe(model.run(records.columns, len(records))) if consults else {}
    reference = model.manifest["reference"]
    kept = {(x["kind"], x["name"]): x for x in reference["measures"]} if reference else {}
    for question in model.schema.questions:
        if question.form == "tokens":
            here, words = _notes(question, records, patients, tokens)
            cohort["words"] |= {question.name: words} if words else {}
        else:
            here = _answers(question, observed, patients)
        cohort["questions"][question.name] = {
            "name": question_name(question),
            "kind": question.kind,
            "form": question.form,
            "evaluated": here,
            "training": _in_training(question, kept),
        }
    if not consults and model.outcome.separate:
        codes = (records.targets == 1).sum(axis=1) + sum(records.unseen.values())
        cohort["codes"] = _histogram(codes, patients)
    return cohort


def _answers(question: Question, observed: Observed, patients: Array) -> Described:
    gaps = observed["gaps", question.name]
    values = observed.get(("answers", question.name), np.full(len(gaps), np.nan))
    found = Described() if np.isnan(gaps).all() else Described(gaps=float(np.nanmean(gaps)))
    if not enough(patients[given := ~np.isnan(values)]):
        return found
    if question.is_number:
        return found | {"quartiles": quartiles(values[given], patients[given])}
    # A category that the model lacks is negative. It is never named, as it could be any text.
    common = [x for x, _ in Counter(values[values >= 0].tolist()).most_common(_MOST_ANSWERS)]
    shown = [value for value in sorted(common) if enough(patients[values == value])]
    if len(question.categories) == 2:
        shown = shown[-1:]  # the other share follows from it
    shares = {answer_name(question, x): float((values[given] == x).mean()) for x in shown}
    return found | {"answers": shares}


def _notes(
    question: Question, records: Records, patients: Array, tokens: Tokens
) -> tuple[Described, Histogram | None]:
    written = answered_by(question, records)
    found = Described(gaps=float(1 - written.mean()))
    rows = np.random.default_rng(0).permutation(np.flatnonzero(written))[:_MOST_NOTES]
    if not enough(patients[rows]):
        return found, None
    notes = notes_in(question, records.take(rows))
    words = np.array([sum(map(_is_word, tokens(note))) for note in notes])
    found["quartiles"] = quartiles(np.array([len(note) for note in notes]), patients[rows])
    return found, _histogram(words, patients[rows])


def _is_word(token: str) -> bool:
    """Whether it begins with a letter, a combining mark or a digit."""
    return unicodedata.category(token[0])[0] in "LMN"


def _histogram(counts: Array, patients: Array) -> Histogram:
    edges, places = binned(counts.astype(float), patients, _BINS)
    shares = np.bincount(places, minlength=len(edges) - 1) / len(counts)
    return Histogram(
        quartiles=quartiles(counts, patients),
        mean=float(counts.mean()),
        edges=edges,
        shares=shares.tolist(),
    )


def _in_training(question: Question, kept: Mapping[tuple[str, str], Measure]) -> Described:
    found = Described(gaps=1 - question.answer_rate)
    if question.is_number:
        found["quartiles"] = quartiles(np.array(question.quantiles))
    elif length := kept.get(("length", question.name)):
        found["median"] = length["median"]
    elif answers := kept.get(("answers", question.name)):
        counts, gaps = answers["counts"], kept.get(("gaps", question.name))
        total = max(sum(filter(None, counts)), (gaps["counts"][0] or 0) if gaps else 0)
        found["answers"] = {
            answer_name(question, place): count / total
            for place, count in zip(answers["categories"], counts, strict=False)
            if count
        }
    return found


def draw_cohort(cohort: Cohort) -> dict[str, str]:
    if not (codes := cohort["codes"]):
        return {}
    panels = {f"Words in {short(name)}": words for name, words in cohort["words"].items()}
    return {"notes": _distributions(panels | {"Codes for each note": codes})}


@as_svg
def _distributions(panels: dict[str, Histogram]) -> Figure:
    figure = sheet(3)
    for place, (title, histogram) in enumerate(panels.items(), start=1):
        axes = figure.add_subplot(1, len(panels), place, xlabel=title)
        edges, widths = np.array(histogram["edges"]), np.diff(histogram["edges"])
        step = widths.min()
        heights = histogram["shares"] / widths * step
        axes.bar(edges[:-1] - 0.5, heights, widths, align="edge", color=BLUE, edgecolor="white")
        axes.set_ylabel("Share of the notes" + f", per {step:g}" * int(step > 1))
        axes.grid(axis="x", visible=False)
        axes.xaxis.set_major_locator(MaxNLocator(8, steps=[1, 2, 5, 10], integer=True))
        axes.yaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
        axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    return figure
