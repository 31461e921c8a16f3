"""The coordinator agrees on one schema from what the sites say of their records."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations
from typing import Any

import numpy as np

from plugdx_runtime import UserError
from plugdx_runtime.internal import Keys
from plugdx_runtime.internal.cells import fold

from ..._config.keys import Config
from ..._fitting.questions import FALSE_FLAGS
from ..._fitting.rules import as_configured, with_checked_rules, with_diagnoses
from ..._plugins.lookup import checked, choose
from ..._records.inputs import Summary, input_of
from ..._records.outcomes import configured_outcome, fitted_to
from ..._records.rules import RULES, without
from ..._records.schema import Question, Schema
from ..adapt.forms import refuse_moved_codes
from .terms import label_words

_FEWEST_IN_A_PAIR = 25  # answers at each of two sites, for them to be compared alone

Said = Mapping[str, Keys]
"""Each site's reply to a step, by the site's name."""


def outline(described: Said, outcome: Keys | None) -> Schema:
    """The outcome, its labels, and the kind of each question, before any answer is summarised.

    ``outcome`` holds the options that the coordinator's own config gives.
    """
    layouts = {
        site: checked(Schema, said["layout"], f"the site '{site}'")
        for site, said in described.items()
    }
    titles = {site: configured_outcome(layout).plugin.title for site, layout in layouts.items()}
    if len(set(titles.values())) > 1:
        listed = ", ".join(f"'{site}' has {title}" for site, title in titles.items())
        raise UserError(f"the sites must predict one kind of outcome, but {listed}")
    first, *others = layouts.values()
    alike = {key: x for key, x in first if all(getattr(other, key) == x for other in others)}
    labels = {fold(x): x for layout in reversed(layouts.values()) for x in layout.labels}
    in_order = dict.fromkeys(labels[fold(x)] for layout in layouts.values() for x in layout.labels)
    own: dict[str, Any] = {"label_column": first.label_column, "separator": first.separator}
    own |= _merged_words([*layouts.values()], labels)
    schema = Schema(**alike | own | {"questions": _kinds(described), "labels": tuple(in_order)})
    if first.outcome is None:
        if len(schema.labels) < 1 + schema.exclusive:
            raise UserError("too few labels have five patients at any one site to learn from")
        return schema
    summary = Counter[tuple[float, ...]]()
    for said in described.values():
        summary.update({tuple(truth): count for truth, count in said["outcomes"]})
    options = choose("outcome", {**first.outcome, **(outcome or {})}).stored
    return fitted_to(schema.model_copy(update={"outcome": options}), summary, "the sites")


def _merged_words(layouts: Sequence[Schema], labels: Mapping[str, str]) -> dict[str, Any]:
    """Each label's group, name and translations, from the first site that gives them."""
    merged: dict[str, Any] = {"groups": {}, "names": {}, "translated_names": {}}
    for layout in reversed(layouts):
        words = label_words(layout, {label: labels[fold(label)] for label in layout.labels})
        for language, names in words.pop("translated_names").items():
            merged["translated_names"].setdefault(language, {}).update(names)
        for key, own in words.items():
            merged[key] |= own
    return merged


def _kinds(described: Said) -> tuple[Question, ...]:
    """Few answers can pass for another kind, so the site that has the most decides."""
    best: dict[str, Keys] = {}
    for question in (question for said in described.values() for question in said["questions"]):
        if question["answers"] >= best.setdefault(fold(question["name"]), question)["answers"] + 1:
            best[fold(question["name"])] = question
    return tuple(
        Question(name=x["name"], kind=x["kind"], options=x["options"]) for x in best.values()
    )


def agreed(schema: Schema, summarised: Said, config: Config) -> tuple[Schema, dict[str, Summary]]:
    """The outline with its questions fitted on the merged summaries, which are returned too."""
    offers: dict[str, dict[str, Keys]] = defaultdict(dict)
    for site, said in summarised.items():
        for offer in said["questions"]:
            offers[fold(offer["question"]["name"])][site] = offer
    records = sum(said["records"] for said in summarised.values())
    asked = [_worded(q, offers[fold(q.name)]) for q in schema.questions if fold(q.name) in offers]
    false_flags, fitted, summaries = FALSE_FLAGS * records / max(len(asked), 1), {}, {}
    for question in as_configured(asked, config.questions):
        own = offers[fold(question.name)]
        _require_one_unit(question, own)
        summary = _merged([offer["summary"] for offer in own.values()])
        if found := _fitted(question, summary, false_flags):
            _require_one_meaning(question, own)
            answers = sum(offer["answers"] for offer in own.values())
            due = records - sum(offer["not_due"] for offer in own.values())
            rates = {"answer_rate": min(answers / max(due, 1), 1), "apply_rate": due / records}
            selective = any(offer["selective"] for offer in own.values())
            fitted[question.name] = with_checked_rules(
                found.model_copy(update={**rates, "selective": selective})
            )
            summaries[question.name] = summary
        elif question.danger or any(offer["danger"] for offer in own.values()):
            raise UserError(
                f"too few patients answer '{question.name}' at any one site, so the model would "
                "lose it and its danger rule"
            )
    if not fitted:
        raise UserError("no question has the same answer from five patients at any one site")
    every = [fitted.get(question.name, question) for question in schema.questions]
    questions = tuple(without(every, gone={question.name for question in every} - fitted.keys()))
    schema = schema.model_copy(update={"questions": questions, "min_gain": config.min_gain})
    return with_diagnoses(schema, config.diagnoses), summaries


def _worded(question: Question, offers: Mapping[str, Keys]) -> Question:
    """The question in the first site's wording, with only the rules that all sites share."""
    each = {
        site: checked(Question, x["question"], f"the site '{site}'") for site, x in offers.items()
    }
    for (_, first), (site, later) in combinations(each.items(), 2):
        try:
            refuse_moved_codes(first, later)
        except UserError as error:
            raise UserError(f"at the site '{site}', {error}") from None
    details: dict[str, Any] = {}
    for own in reversed(each.values()):
        details |= own.model_dump(exclude_defaults=True, exclude={"name", "columns", "kind"})
    for key in (*RULES, "blank"):
        if any(getattr(own, key) != details.get(key) for own in each.values()):
            details.pop(key, None)
    details["missing"] = tuple(dict.fromkeys(x for own in each.values() for x in own.missing))
    return Question(**details | {"name": question.name, "kind": question.kind})


def _merged(summaries: Sequence[Summary]) -> Summary:
    total = Counter[str]()
    for summary in summaries:
        total.update(summary)
    return dict(total)


def _fitted(question: Question, summary: Summary, false_flags: float) -> Question | None:
    found = input_of(question).fit(summary, false_flags) if summary else None
    return question.model_copy(update=found) if found else None


def _require_one_unit(question: Question, offers: Mapping[str, Keys]) -> None:
    """The question has the first site's unit, unless the coordinator's config gives one."""
    for site, offer in offers.items():
        if (unit := offer["question"].get("unit")) and fold(unit) != fold(question.unit or unit):
            raise UserError(
                f"the site '{site}' gives '{question.name}' in {unit}, and another config in "
                f"{question.unit}. Convert it with a scale under 'mapping' in a site's config"
            )


def _require_one_meaning(question: Question, offers: Mapping[str, Keys]) -> None:
    """A site that has confirmed its answers is passed over. The smallest site is named first."""
    by_size = sorted(offers, key=lambda site: offers[site]["answers"])
    summaries = {site: offers[site]["summary"] for site in by_size if not offers[site]["confirmed"]}
    for site, problem in _mismatches(question, summaries):
        raise UserError(
            f"at the site '{site}', '{question.name}' {problem}. If its answers are right as "
            f"they are, put '{question.name}: {{}}' under 'mapping' in that site's config"
        )


def _mismatches(question: Question, summaries: Mapping[str, Summary]) -> Iterator[tuple[str, str]]:
    """Each site is held against all the others together, and then against each of them.

    Together they hide a unit that two sites share. Between two, only a known conversion counts.
    """
    fitted = {site: own for site, x in summaries.items() if (own := _fitted(question, x, 1))}
    compared = [
        (site, _fitted(question, others, 1), "the other sites")
        for site in fitted
        for others in [_merged([x for name, x in summaries.items() if name != site])]
    ]
    large = [site for site in fitted if sum(summaries[site].values()) >= _FEWEST_IN_A_PAIR]
    compared += [
        (site, fitted[other], f"the site '{other}'")
        for site, other in combinations(large, 2)
        if question.is_number
        if input_of(fitted[other]).conversion(np.array(fitted[site].quantiles))
    ]
    for site, rest, where in compared:
        shift = rest and _shift(fitted[site], summaries[site], rest, where)
        if rest and shift and (problem := input_of(rest).mismatch(summaries[site], shift, False)):
            yield site, problem


def _shift(own: Question, summary: Summary, rest: Question, where: str) -> str | None:
    """How a site's answers lie apart from the others', if most of them do."""
    if not own.is_number:
        unknown = sum(count for answer, count in summary.items() if rest.place_of(answer) is None)
        return "no other site has most of them" if unknown > sum(summary.values()) / 2 else None
    (low, median, high), (least, usual, most) = (
        [x.quantiles[round(share * (len(x.quantiles) - 1))] for share in (0.2, 0.5, 0.8)]
        for x in (own, rest)
    )
    apart = low > most or high < least
    return f"its median is {median:.4g}, against {usual:.4g} at {where}" if apart else None
