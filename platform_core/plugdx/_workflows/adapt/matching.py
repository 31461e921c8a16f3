"""Matches a site's questions and labels to a model's, and restates the model in the site's terms.

Encoders see only standardised numbers and the places of categories, so a new name, spelling or
unit changes the schema and no weight.
"""

from collections.abc import Iterable, Mapping, Sequence, Set
from dataclasses import dataclass

from plugdx_registry.internal import unknown
from plugdx_runtime import UserError
from plugdx_runtime.internal.cells import category, category_key, fold, unit_conversion, unit_name

from ..._config.pipeline import Pipeline
from ..._records.coding import Coding
from ..._records.records import listed
from ..._records.rules import linked
from ..._records.schema import Question, Schema
from .config import Link
from .forms import from_site_form, report_changes, respelt, with_restated_rules

_DISPLACED = "{} (as received)"  # the model's name or category, once the site's has taken its place
_PRESENTATION = {"wording", "unit", "choices", "cost", "required", "danger", "min", "max"}
_BY_LABEL = ("groups", "names", "retired", "weights", "threshold_rules")


@dataclass(frozen=True)
class Match:
    received: Schema
    """The model's schema in the site's terms, with every question and label in its old place."""
    local: Schema
    """The site's schema, not yet fitted, reading each shared question as the model's kind."""
    links: Mapping[str, Link]
    """By the site's names."""


def match(model: Schema, site: Schema, mapping: Mapping[str, Link], pipeline: Pipeline) -> Match:
    by_name = {question.name: question for question in site.questions}
    links = _links(mapping, [*by_name, *site.labels])
    if not pipeline.consults:  # its one note is the site's, whatever the columns are called
        links[site.questions[0].name] = Link(to=model.questions[0].name)
    known = {fold(name): q.name for q in model.questions for name in (*q.aliases, q.name)}
    questions = _pairs(by_name, known, links, "question")
    labels = _pairs(site.labels, {fold(label): label for label in model.labels}, links, "label")
    if not questions:
        raise UserError(
            f"the site shares no question with the model, which reads "
            f"{listed(model.input_columns)}. Name the model's questions under 'mapping'"
        )
    _check_uses(links, {questions[q.name]: q.form for q in model.questions if q.name in questions})
    for old in (q for q in model.questions if q.name in questions and q.is_number):
        shared = by_name[questions[old.name]]
        links |= _between_units(old, shared, links.get(shared.name, Link()))
    taken = {fold(name) for name in (*site.input_columns, *site.labels, site.id or "")}
    restated = [
        _restated(q, by_name[own], links.get(own, Link()), taken)
        if (own := questions.get(q.name))
        else _set_aside(q, taken)
        for q in model.questions
    ]
    restated = with_restated_rules(model.questions, restated, links)
    if site.layout:
        report_changes(restated, by_name, links)
    names = [labels.get(label) or _free(label, site.labels) for label in model.labels]
    renamed = dict(zip(model.labels, names, strict=True))
    by_label = {
        key: {renamed.get(label, label): value for label, value in getattr(model, key).items()}
        for key in _BY_LABEL
    }
    received = model.model_copy(
        update={
            "questions": tuple(restated),
            "labels": tuple(names),
            **by_label,
        }
    )
    for question in (q for q in restated if q.name in by_name):
        reading = {"kind": question.kind, "options": question.options, "missing": question.missing}
        by_name[question.name] = by_name[question.name].model_copy(update=reading)
    # In the model's order, so that both schemas deal the records into the same folds.
    ordered = [label for label in dict.fromkeys([*names, *site.labels]) if label in site.labels]
    update = {"questions": tuple(by_name.values()), "labels": tuple(ordered)}
    return Match(received, site.model_copy(update=update), links)


def joined(received: Schema, local: Schema, fine_tune: bool) -> Schema:
    """The adapted model's schema, given the site's fitted one. Whatever is new comes last.

    A fine-tuned model is calibrated for how often the site asks each question, so it expects that.
    """
    own = {question.name: question for question in respelt(local.questions, received.questions)}
    taken = {"answer_rate", "apply_rate"} if fine_tune else set()
    has_form = local.layout is not None and any(q.choice_order for q in local.questions)
    old = [
        _extended(q, own.pop(q.name), has_form, taken) if q.name in own else q
        for q in received.questions
    ]
    after = 1 + max(question.level for question in old)
    new = [q.model_copy(update={"level": after + q.level}) for q in own.values()]
    read = {column for question in (*old, *new) for column in question.columns}
    ignored = dict.fromkeys((*local.ignored, *received.ignored))
    return local.model_copy(
        update={
            "questions": tuple(linked([*old, *new], by_hand=())),
            "labels": tuple(dict.fromkeys((*received.labels, *local.labels))),
            **{key: getattr(received, key) | getattr(local, key) for key in _BY_LABEL},
            "dates": received.dates | local.dates,
            "translated_names": local.translated_names or received.translated_names,
            "ignored": tuple(column for column in ignored if column not in read),
        }
    )


def _links(mapping: Mapping[str, Link], names: Sequence[str]) -> dict[str, Link]:
    """The mapping, keyed by the site's own spelling."""
    spelt = {fold(name): name for name in names}
    for name in mapping:
        if fold(name) not in spelt:
            raise UserError(
                f"'mapping' goes from the site's names to the model's, and has an "
                f"{unknown('local question or label', name, names)}"
            )
    return {spelt[fold(name)]: link for name, link in mapping.items()}


def _pairs(
    names: Iterable[str], known: Mapping[str, str], links: Mapping[str, Link], what: str
) -> dict[str, str]:
    """The model's name -> the site's. A link comes before a namesake."""
    pairs: dict[str, str] = {}
    for name in sorted(names, key=lambda name: name not in links):
        if name not in links:
            if fold(name) in known:
                pairs.setdefault(known[fold(name)], name)
        elif (to := links[name].to) is not None:
            if (theirs := known.get(fold(to or name))) is None:
                missed = unknown(f"{what} of the model", to or name, set(known.values()))
                raise UserError(f"'mapping.{name}': {missed}")
            if pairs.setdefault(theirs, name) != name:
                raise UserError(
                    f"'mapping' sends both '{pairs[theirs]}' and '{name}' to '{theirs}'"
                )
    return pairs


def _check_uses(links: Mapping[str, Link], forms: Mapping[str, str]) -> None:
    for name, link in links.items():
        if link.converts and forms.get(name) != "number":
            raise UserError(f"'mapping.{name}': scale and offset need a numeric question to map to")
        if link.categories and forms.get(name) != "category":
            raise UserError(f"'mapping.{name}': categories need a categorical question to map to")


def _between_units(old: Question, own: Question, link: Link) -> dict[str, Link]:
    """The link that converts, where both state a unit and the mapping gives no factor itself."""
    if not (old.unit and own.unit) or link.model_fields_set & {"scale", "offset"}:
        return {}
    factors = unit_conversion(own.unit, old.unit)
    if factors is None and unit_name(old.unit) and unit_name(own.unit):
        raise UserError(
            f"'{own.name}' is in {own.unit} here and in {old.unit} in the model, and one cannot be "
            f"converted into the other. Give the factor as 'mapping.{own.name}.scale', or map the "
            "question to null if it measures something else"
        )
    scale, offset = factors or (1, 0)
    link = link.model_copy(update={"scale": scale, "offset": offset})
    return {own.name: link} if link.converts else {}


def _free(name: str, taken: Iterable[str]) -> str:
    return _free(_DISPLACED.format(name), taken) if fold(name) in map(fold, taken) else name


def _set_aside(question: Question, taken: Set[str]) -> Question:
    """A question that the site lacks. It must not be fed a column that means something else."""
    return question.model_copy(
        update={
            "name": _free(question.name, taken),
            "columns": tuple(_free(column, taken) for column in question.columns),
            "aliases": tuple(alias for alias in question.aliases if fold(alias) not in taken),
        }
    )


def _restated(old: Question, own: Question, link: Link, taken: Set[str]) -> Question:
    """The old name and missing codes stay valid only while old values still mean the same."""
    recoded = any(
        old.place_of(spelling) not in (None, _mapped_place(old, own.name, theirs))
        or category(spelling) in map(category, old.missing)
        for spelling, theirs in link.categories.items()
    )
    update: dict[str, object] = {"aliases": (), "missing": own.missing}
    if link.converts:
        update |= _converted(old, link)
    elif recoded:
        update |= _recoded(old, own.name, link)
    else:
        names = (old.name, *old.aliases) if len(old.columns) == len(own.columns) == 1 else ()
        spellings = {
            s: old.categories[_mapped_place(old, own.name, theirs)]
            for s, theirs in link.categories.items()
        }
        update = {
            "aliases": tuple(name for name in names if fold(name) not in taken),
            "missing": tuple(dict.fromkeys((*old.missing, *own.missing))),
            "synonyms": old.synonyms | spellings,
        }
    return old.model_copy(
        update={**update, "name": own.name, "columns": own.columns, "blank": own.blank}
        | ({"options": own.options} if own.kind == old.kind else {})
    )


def _mapped_place(old: Question, name: str, theirs: str) -> int:
    if (place := old.place_of(theirs)) is None:
        missed = unknown("category of the model", theirs, old.categories)
        raise UserError(f"'mapping.{name}.categories': {missed}")
    return place


def _converted(old: Question, link: Link) -> dict[str, object]:
    def local(value: float) -> float:
        return (value - link.offset) / link.scale

    bounds = old.danger.items() if isinstance(old.danger, dict) else ()
    return {
        "danger": {side: local(bound) for side, bound in bounds} or [],
        "min": None if old.min is None else local(old.min),
        "max": None if old.max is None else local(old.max),
        "mean": local(old.mean),
        "scale": old.scale / link.scale,
        "quantiles": tuple(map(local, old.quantiles)),
        "limits": tuple(map(local, old.limits)),
        "usual": old.usual and tuple(map(local, old.usual)),
        "unit": None,
        "whole": False,
    }


def _recoded(old: Question, name: str, link: Link) -> dict[str, object]:
    """The site uses one of the model's spellings for another category, so its own replace them."""
    places = {own: _mapped_place(old, name, theirs) for own, theirs in link.categories.items()}
    first = {place: own for own, place in reversed(places.items())}
    key = category_key(old.yes_no)
    used = set(map(key, places))
    categories = tuple(
        first.get(place) or (_DISPLACED.format(was) if key(was) in used else was)
        for place, was in enumerate(old.categories)
    )
    shown = {category(was): text for was, text in old.choices.items()}
    renamed = list(zip(categories, map(category, old.categories), strict=True))
    unseen = {x: text for x, text in old.choices.items() if old.place_of(x) is None}
    dangers = {old.place_of(answer) for answer in old.danger}
    if any(key(answer) in used for answer in old.danger if answer in unseen):
        raise UserError(f"'mapping.{name}.categories' gives a danger answer another meaning")
    return {
        "danger": [
            *(now for place, now in enumerate(categories) if place in dangers),
            *(answer for answer in old.danger if old.place_of(answer) is None),
        ],
        "categories": categories,
        "synonyms": {own: categories[at] for own, at in places.items() if own != first[at]},
        "choices": {now: shown[was] for now, was in renamed if was in shown}
        | {answer: text for answer, text in unseen.items() if key(answer) not in used},
        "yes_no": False,
        "choice_order": (),
        "translations": {},
    }


def _extended(old: Question, own: Question, has_form: bool, taken: set[str]) -> Question:
    """With the site's further categories, its wording, and its fields that are ``taken``."""
    key = category_key(old.yes_no)
    new = {key(name): name for name in own.categories if old.place_of(name) is None}
    worded = own.model_dump(include=_PRESENTATION, exclude_defaults=True)
    if old.usual and own.usual:  # what is usual at either site, as far as the graph follows
        ends = (*old.usual, *own.usual)
        worded["usual"] = max(min(ends), old.limits[0]), min(max(ends), old.limits[1])
    fitted: dict[str, object] = {
        "categories": (*old.categories, *new.values()),
        "selective": own.selective or old.selective,
        **own.model_dump(include=taken),
    }
    if old.coding and own.coding:
        fitted["coding"] = _with_site_time(old.name, old.coding, own.coding)
    return old.model_copy(update=worded | from_site_form(own, has_form) | fitted)


def _with_site_time(name: str, old: Coding, own: Coding) -> Coding:
    """A device must cut off the future where training did, and by the site's own column."""
    if (bool(old.at), old.until) != (bool(own.at), own.until):
        until = "no `until`" if old.until is None else f"`until: {old.until:g}`"
        raise UserError(
            f"the model reads '{name}' with {'an' if old.at else 'no'} `at` and {until}. Give the "
            "site's input the same, or map it to null under 'mapping', and it is learned anew"
        )
    span = old.span and own.span and (min(*old.span, *own.span), max(*old.span, *own.span))
    return old.model_copy(update={"at": own.at, "span": span})
