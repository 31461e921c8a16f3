"""The config's rules for questions and diagnoses, checked against the training records."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from plugdx_registry.internal import unknown
from plugdx_runtime import UserError
from plugdx_runtime.internal.cells import boolean, category_key, fold
from plugdx_runtime.internal.forms import language_tag

from .._config.keys import DiagnosisConfig, QuestionConfig
from .._records.outcomes import outcome_of
from .._records.rules import RULES
from .._records.schema import (
    Question,
    Schema,
    ThresholdRule,
    Translation,
    questions_matching,
)
from .._statistics.calibration import Array
from .._tables import matching


def named(pattern: str, names: Sequence[str], key: str, kind: str = "question") -> list[str]:
    """The names that a pattern under a config's ``key`` stands for; at least one."""
    if not (found := matching(pattern, list(names))):
        raise UserError(f"'{key}': {unknown(kind, pattern, names)}")
    return found


def as_configured(
    questions: Sequence[Question], config: Mapping[str, QuestionConfig]
) -> list[Question]:
    """The questions with the config's keys applied, except conditions and calculations.

    Where two patterns match a question, the later one wins.
    """
    found = {question.name: question for question in questions}
    for pattern, given in config.items():
        keys = given.model_dump(exclude={*RULES}, exclude_unset=True)
        for name in questions_matching(pattern, questions) or named(pattern, [*found], "questions"):
            multiple = found[name].multiple
            is_tick = multiple is not None and fold(multiple.name) == fold(pattern)
            found[name] = (_as_tick if is_tick else _with_keys)(found[name], keys)
    return list(found.values())


def _with_keys(question: Question, keys: Mapping[str, Any]) -> Question:
    """The config's choices and translations add to the form's."""
    choices = question.choices | keys.get("choices", {})
    order = {"choice_order": tuple(choices)} if choices.keys() - question.choices.keys() else {}
    translations = _translated(question.translations, keys.get("translations", {}))
    return question.model_copy(
        update={**keys, **order, "choices": choices, "translations": translations}
    )


def _as_tick(question: Question, keys: Mapping[str, Any]) -> Question:
    """Apply keys that were given for a whole multiple choice to one of its tick boxes."""
    multiple = question.multiple
    assert multiple is not None

    def words(given: Mapping[str, Any]) -> dict[str, str]:
        name = given.get("choices", {}).get(multiple.choice)
        own = {"wording": given.get("wording"), "choice_name": name}
        return {key: text for key, text in own.items() if text is not None}

    translations = keys.get("translations", {})
    translated = _translated(multiple.translations, {k: words(x) for k, x in translations.items()})
    whole = multiple.model_copy(update={**words(keys), "translations": translated})
    hints = {k: {"hint": x["hint"]} for k, x in translations.items() if "hint" in x}
    rest = {key: value for key, value in keys.items() if key not in ("wording", "choices")}
    return _with_keys(question, {**rest, "translations": hints, "multiple": whole})


def _translated(
    old: Mapping[str, Translation], given: Mapping[str, Mapping[str, Any]]
) -> dict[str, Translation]:
    merged = dict(old)
    for spelling, words in given.items():
        language = _language_among(merged, spelling)
        own = merged.get(language, Translation())
        choices = own.choices | words.get("choices", {})
        merged[language] = own.model_copy(update={**words, "choices": choices})
    return merged


def _language_among(known: Iterable[str], language: str) -> str:
    """The name that a language already has. A config's ``fr`` is a form's ``Français (fr)``."""
    return next((name for name in known if language_tag(name) == language_tag(language)), language)


def with_checked_rules(question: Question) -> Question:
    """A rule that could never fire is refused. A danger answer is always among the choices."""
    place, danger = f"'questions.{question.name}'", question.danger
    bounded = isinstance(danger, dict) or (question.min, question.max) != (None, None)
    if bounded and not question.is_number:
        raise UserError(f"{place}: min, max, below and above need a numeric question")
    if isinstance(danger, dict) or not danger:
        return question
    if question.form != "category":
        raise UserError(f"{place}: a number's danger is written as {{below: 90}} or {{above: 40}}")
    key, known = category_key(question.yes_no), [*question.categories, *question.choices]
    new = [answer for answer in danger if key(answer) not in map(key, known)]
    for answer in (x for x in new if not question.yes_no or boolean(x) is None):
        raise UserError(
            f"{place}: under danger, {unknown('answer', answer, set(known))}. If training never "
            "saw it, list it under 'choices' too"
        )
    return question.model_copy(update={"choices": question.choices | {x: x for x in new}})


def with_diagnoses(schema: Schema, diagnoses: Mapping[str, DiagnosisConfig]) -> Schema:
    """The schema with each label's name, weight and threshold rule. Later patterns win."""
    names, weights, rules = dict(schema.names), dict(schema.weights), dict(schema.threshold_rules)
    translated = dict(schema.translated_names)
    for pattern, given in diagnoses.items():
        labels = named(pattern, schema.labels, "diagnoses", "label")
        if given.threshold is not None and not (outcome := outcome_of(schema)).separate:
            raise UserError(
                f"'diagnoses.{pattern}.threshold': a model of {outcome.title} has no thresholds"
            )
        if given.name is not None:
            names |= dict.fromkeys(labels, given.name)
        for spelling, name in given.translations.items():
            language = _language_among(translated, spelling)
            translated[language] = translated.get(language, {}) | dict.fromkeys(labels, name)
        if given.weight is not None:
            weights |= dict.fromkeys(labels, given.weight)
        if given.threshold is not None:
            rules |= dict.fromkeys(labels, given.threshold)
    words = {"names": names, "translated_names": translated}
    return schema.model_copy(update={**words, "weights": weights, "threshold_rules": rules})


def label_thresholds(
    schema: Schema, rule: ThresholdRule, probabilities: Array, targets: Array
) -> Array:
    """Each label's threshold: by its own rule, or else by ``rule``."""
    outcome = outcome_of(schema)
    thresholds = np.array(outcome.thresholds(rule, probabilities, targets))
    for own in set(schema.threshold_rules.values()):
        follows = np.array([schema.threshold_rules.get(label) == own for label in schema.labels])
        thresholds[follows] = outcome.thresholds(own, probabilities, targets)[follows]
    return thresholds
