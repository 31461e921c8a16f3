"""Fits each question on the training records: its categories, scale, limits and level."""

import warnings
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from plugdx_runtime import DataWarning, UserError
from plugdx_runtime.internal import (
    Column,
    boolean,
    category,
    category_key,
    distinct_cells,
    doubtful_letters,
    impossible,
    join_fields,
    spell,
)

from .._config.keys import Config
from .._records.ranges import strays, usual_range
from .._records.records import Records, listed
from .._records.rules import RULES
from .._records.schema import Question, entry_of, questions_matching
from .._statistics.selection import asked_selectively
from .branching import Applies, fit_with_rules
from .rules import named, with_checked_rules

_QUANTILES = 65
_MARGIN = 0.5  # how far past the training range the limits lie, as a share of that range
_TOGETHER = 0.9  # the overlap at which two questions count as answered together


def fit_questions(
    questions: Sequence[Question], records: Records, config: Config
) -> tuple[Question, ...]:
    """The questions that some record answers, fitted, and worded as the config says."""
    return fit_with_rules(_fit_as_given, questions, records, config)


def _fit_as_given(
    questions: Sequence[Question], records: Records, config: Config, applies: Applies
) -> tuple[Question, ...]:
    details: dict[str, dict[str, Any]] = {question.name: {} for question in questions}
    for pattern, given in config.questions.items():
        for name in questions_matching(pattern, questions) or named(
            pattern, [*details], "questions"
        ):
            details[name] |= given.model_dump(exclude={*RULES}, exclude_unset=True)
    questions = [_as_configured(question, details[question.name]) for question in questions]
    answered = {q.name: answered_by(q, records) for q in questions}
    levels, rows = _levels(config, answered), np.stack(list(answered.values()), axis=1)
    due = np.stack([applies.get(name, own | True) | own for name, own in answered.items()], axis=1)
    selective = asked_selectively(rows, due, records.targets).tolist()
    numeric = sum(question.kind == "numeric" for question in questions)
    fitted = []
    for question, own, its_due, is_selective in zip(
        questions, rows.T, due.T, selective, strict=True
    ):
        if own.any():
            rates = {
                "answer_rate": float(own[its_due].mean()),
                "apply_rate": float(its_due.mean()),
                "selective": is_selective,
            }
            found = _fitted(question, records, own, numeric) | {"level": levels[question.name]}
            fitted.append(with_checked_rules(question.model_copy(update=found | rates)))
        elif question.danger:
            raise UserError(
                f"{records.source}: no record answers '{question.name}', so the model would lose "
                "it and its danger rule. Fill it in where it is known"
            )
    _warn_of_ticks(fitted)
    _warn_of_impossible(questions, records)
    return tuple(fitted)


def _as_configured(question: Question, details: dict[str, Any]) -> Question:
    """The config's choices add to the form's."""
    choices = question.choices | details.get("choices", {})
    order = {"choice_order": tuple(choices)} if details.get("choices") else {}
    return question.model_copy(update=details | order | {"choices": choices})


def _warn_of_impossible(questions: Sequence[Question], records: Records) -> None:
    for question in (q for q in questions if q.kind == "numeric" and q.name in records.columns):
        values = records.columns[question.name].astype(np.float32)
        if count := impossible(entry_of(question), values).sum():
            message = f"{records.source}: {count} answers to '{question.name}' lie outside its "
            warnings.warn(f"{message}min and max, and count as gaps", DataWarning, stacklevel=2)


def _warn_of_ticks(questions: Sequence[Question]) -> None:
    """Where only the gaps tell anything, a reading that ignores them learns nothing."""
    if names := [q.name for q in questions if q.selective and len(q.categories) == 1]:
        message = (
            f"{listed(names)} only ever has one answer or none, so a consultation learns nothing "
            "from it. If an empty cell means no, say so under 'data.blank'"
        )
        warnings.warn(message, DataWarning, stacklevel=2)


def answered_by(question: Question, records: Records) -> NDArray[np.bool_]:
    """Which records answer a question."""
    if question.kind == "text":
        notes = join_fields(entry_of(question), records.columns, len(records))
        return np.array([bool(note) for note in notes], bool)
    if question.name not in records.columns:
        return np.zeros(len(records), bool)
    if question.kind == "numeric":
        values = records.columns[question.name]
        return ~np.isnan(values) & ~impossible(entry_of(question), values.astype(np.float32))
    cells, index = distinct_cells(records.columns[question.name])
    missing = {"", *map(category, question.missing)}
    return np.array([category(cell) not in missing for cell in cells], bool)[index]


def _fitted(
    question: Question, records: Records, answered: Column, numeric: int
) -> dict[str, object]:
    if question.kind == "text":
        return {}
    answers = records.columns[question.name][answered]
    if question.kind == "categorical":
        return _fit_categories(question, answers)
    return _fit_numbers(answers[~strays(answers)], len(records), numeric)


def _fit_numbers(values: Column, records: int, questions: int) -> dict[str, object]:
    low, high = float(values.min()), float(values.max())
    margin = _MARGIN * ((high - low) or abs(high) or 1)
    limits = max(low - margin, 0.0) if low >= 0 else low - margin, high + margin
    return {
        "mean": float(values.mean()),
        "scale": float(values.std()) if high > low else 1.0,
        "quantiles": tuple(np.quantile(values, np.linspace(0, 1, _QUANTILES)).tolist()),
        "limits": limits,
        "usual": tuple(np.clip(usual_range(values, records, questions), *limits).tolist()),
    }


def _fit_categories(question: Question, column: Column) -> dict[str, object]:
    cells, index = distinct_cells(column)
    counts = Counter[str]()
    for cell, count in zip(cells, np.bincount(index, minlength=len(cells)), strict=True):
        if question.multiple is None or boolean(cell) is not None:
            counts[spell(cell)] += int(count)
    spellings = sorted(+counts, key=lambda spelling: (-counts[spelling], spelling))
    yes_no = _is_yes_no(set(map(category, spellings)))
    synonyms = question.synonyms
    truths = [(boolean(other), boolean(to)) for other, to in synonyms.items()]
    if yes_no and any(spelt not in (None, meant) for spelt, meant in truths):
        yes_no, synonyms = False, {}  # trained on 1 = No and 2 = Yes, a bare 1 could mean either
    key = category_key(yes_no)
    commonest = {key(spelling): spelling for spelling in reversed(spellings)}
    return {
        "yes_no": yes_no,
        "categories": tuple(commonest[k] for k in sorted(commonest)),
        "synonyms": {other: to for other, to in synonyms.items() if key(to) in commonest},
    }


def _is_yes_no(answers: set[str]) -> bool:
    """Words such as ``unknown`` may stand beside yes and no. Other letters and numbers may not."""
    others = {answer for answer in answers if boolean(answer) is None}
    others |= doubtful_letters(answers)
    spelt_out = any(pair <= answers for pair in ({"yes", "no"}, {"true", "false"}))
    return not others or (spelt_out and all(len(x) > 1 and x[0].isalpha() for x in others))


def _levels(config: Config, answered: dict[str, NDArray[np.bool_]]) -> dict[str, int]:
    """Questions that the config's levels leave out come last."""
    if config.levels == "infer":
        return _inferred_levels(answered)
    levels: dict[str, int] = {}
    for level, patterns in enumerate(config.levels):
        for pattern in patterns:
            for name in named(pattern, list(answered), "levels"):
                levels.setdefault(name, level)
    return {name: levels.get(name, len(config.levels)) for name in answered}


def _inferred_levels(answered: dict[str, NDArray[np.bool_]]) -> dict[str, int]:
    """From most to least often answered, each joins the first level that is answered with it."""
    leaders: list[NDArray[np.bool_]] = []
    levels = {}
    for name in sorted(answered, key=lambda name: -answered[name].sum()):
        rows = answered[name]
        together = [(rows & lead).sum() >= _TOGETHER * (rows | lead).sum() for lead in leaders]
        levels[name] = together.index(True) if any(together) else len(leaders)
        if not any(together):
            leaders.append(rows)
    return levels
