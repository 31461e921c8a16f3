"""How one site's names, spellings and units relate to those that the sites agree on."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from plugdx_registry.internal import unknown
from plugdx_runtime import UserError
from plugdx_runtime.internal import Column, Keys
from plugdx_runtime.internal.cells import category, fold

from ..._config.pipeline import Pipeline
from ..._records.rules import RULES, without
from ..._records.schema import Question, Schema
from ..adapt.config import Link
from ..adapt.forms import respelt
from ..adapt.matching import match

CODING = {"kind", "form", "options", "categories", "synonyms", "yes_no", "mean", "scale"}
"""The fields of a question that every site must share, for the same weights to fit them all."""
CODING |= {"quantiles", "limits", "usual", "level"}
_BY_LABEL = ("labels", "weights", "threshold_rules", "min_gain")


@dataclass(frozen=True)
class Terms:
    site: str
    _links: Mapping[str, Link]
    """By the site's own spelling of a question or label."""

    @classmethod
    def of(cls, site: str, mapping: Mapping[str, Link], schema: Schema) -> "Terms":
        names = [*(question.name for question in schema.questions), *schema.labels]
        spelt = {fold(name): name for name in names}
        for name in (name for name in mapping if fold(name) not in spelt):
            raise UserError(f"'mapping' has an {unknown('local question or label', name, names)}")
        terms = cls(site, {spelt[fold(name)]: link for name, link in mapping.items()})
        seen: dict[str, str] = {}
        for name in names:
            if (other := seen.setdefault(fold(terms.name(name)), name)) != name:
                raise UserError(f"'mapping' sends both '{other}' and '{name}' to one name")
        return terms

    def name(self, own: str) -> str:
        """What the other sites call it. One that is mapped to null is this site's alone."""
        to = self._links.get(own, Link()).to
        return f"{own} ({self.site})" if to is None else to or own

    def is_confirmed(self, own: str) -> bool:
        """Whether an entry that changes no value says that the answers are right as they are."""
        link = self._links.get(own)
        return link is not None and link.to == "" and not (link.converts or link.categories)

    def offered(self, question: Question) -> Keys:
        """How the site asks a question, without anything that was fitted on its records."""
        link, name = self._links.get(question.name, Link()), self.name(question.name)
        if link.converts or link.categories:  # its limits, choices and rules are in other terms
            return {"name": name, "kind": question.kind, "options": question.options}
        fitted = CODING - {"kind", "options", "synonyms"} | {
            "answer_rate",
            "apply_rate",
            "selective",
        }
        hidden = {*fitted, "columns", *(RULES if self._links else ())}
        return question.model_dump(mode="json", exclude=hidden) | {"name": name}

    def converted(self, question: Question, cells: Column) -> Column:
        """Answers, without gaps, in the agreed unit or spelling."""
        link = self._links.get(question.name, Link())
        if link.converts and not question.is_number:
            raise UserError(f"'mapping.{question.name}': scale and offset need a numeric question")
        if link.converts:
            return cells * link.scale + link.offset
        spellings = {category(own): theirs for own, theirs in link.categories.items()}
        if not spellings:
            return cells
        return np.array([spellings.get(category(cell), cell) for cell in cells], object)

    def restated(self, agreed: Schema, local: Schema, pipeline: Pipeline) -> Schema:
        """The agreed questions and labels in their places, as this site's files have them."""
        known = {fold(q.name): q for q in agreed.questions}
        links = {x: Link(to=self.name(x)) for x in local.labels if _is_among(self.name(x), agreed)}
        for own in local.questions:
            if theirs := known.get(fold(self.name(own.name))):
                link = self._links.get(own.name, Link())
                kept = {a: b for a, b in link.categories.items() if theirs.place_of(b) is not None}
                links[own.name] = link.model_copy(update={"to": theirs.name, "categories": kept})
        names = (*(question.name for question in local.questions), *local.labels)
        received = match(
            agreed, local, dict.fromkeys(names, Link(to=None)) | links, pipeline
        ).received
        shared = without(local.questions, gone={*names} - links.keys())
        asked = {q.name: q for q in respelt(shared, received.questions)}
        questions = tuple(_as_asked(q, asked.get(q.name)) for q in received.questions)
        update: dict[str, Any] = {key: getattr(received, key) for key in _BY_LABEL}
        update |= label_words(agreed, dict(zip(agreed.labels, received.labels, strict=True)))
        left_out = [q.name for q in local.questions if q.name not in asked]
        return local.model_copy(
            update={**update, "questions": questions, "ignored": (*local.ignored, *left_out)}
        )


def label_words(schema: Schema, renamed: Mapping[str, str]) -> dict[str, Any]:
    """The groups, names and translations of some labels, under what those are renamed to."""

    def moved(words: Mapping[str, str]) -> dict[str, str]:
        return {renamed[label]: text for label, text in words.items() if label in renamed}

    translated = {language: moved(x) for language, x in schema.translated_names.items()}
    words = {"groups": moved(schema.groups), "names": moved(schema.names)}
    return {**words, "translated_names": translated}


def _is_among(label: str, schema: Schema) -> bool:
    return fold(label) in map(fold, schema.labels)


def _as_asked(agreed: Question, own: Question | None) -> Question:
    """The agreed coding, with what the site's form or config says of the question."""
    if own is None:  # its rules might name questions that this site calls something else
        return agreed.model_copy(
            update={**dict.fromkeys(RULES), "answer_rate": 0, "required": False}
        )
    stated = own.model_dump(exclude_defaults=True).keys() - CODING
    always = {"missing", "answer_rate", "apply_rate", "selective", *RULES}
    return agreed.model_copy(update={key: getattr(own, key) for key in stated | always})
