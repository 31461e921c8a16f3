"""Which part stands where in a member. It is stored in the manifest, to build the member again."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from plugdx_registry.internal import Kind
from plugdx_runtime.internal import Decision, Keys, decision_for
from plugdx_runtime.internal.manifest import TextEntry
from plugdx_runtime.internal.text import entries_by_id

from .._config.pipeline import Pipeline
from .._plugins.lookup import Configured, choose
from .._records.asking_order import AskingOrder
from .._records.outcomes import outcome_of
from .._records.outcomes.contract import Outcome
from .._records.schema import Question, Schema, entry_of
from .._statistics.links import Link
from ..parts import Part, Slot


@dataclass(frozen=True)
class Placement:
    """A part, and the questions, text input or labels that it serves."""

    part: Configured[Part]
    questions: tuple[str, ...] = ()
    categories: Mapping[str, tuple[int, int]] = field(default_factory=dict)
    """Categorical question -> the range of its categories that this part knows."""
    text: str | None = None
    labels: tuple[str, ...] = ()

    @classmethod
    def serving(cls, part: Configured[Part], questions: Sequence[Question]) -> "Placement":
        ranges = {q.name: (0, len(q.categories)) for q in questions if q.form == "category"}
        return cls(part, tuple(question.name for question in questions), ranges)

    @property
    def stored(self) -> Keys:
        return {
            "part": self.part.stored,
            "questions": self.questions,
            "categories": self.categories,
            "text": self.text,
            "labels": self.labels,
        }

    @classmethod
    def restored(cls, kind: Kind, stored: Keys) -> "Placement":
        return cls(
            choose(kind, stored["part"]),
            tuple(stored["questions"]),
            {name: tuple(span) for name, span in stored["categories"].items()},
            stored["text"],
            tuple(stored["labels"]),
        )


@dataclass(frozen=True)
class Blueprint:
    """One member. Its decoders or estimator serve the labels, or in an adapted model some of them.

    A member with neither serves its answer decoders alone, and has no share in the blend.
    """

    member: int
    """Its place in the config's members."""
    width: int
    """MoDN's key ``state``. DeepTag has no use for it, nor for ``steps`` and ``thinned``."""
    steps: str
    thinned: float
    encoders: tuple[Placement, ...]
    decoders: tuple[Placement, ...]
    answer_decoders: tuple[Placement, ...] = ()
    estimators: tuple[Placement, ...] = ()
    """At most one, in place of all the other parts."""

    def __iter__(self) -> Iterator[Placement]:
        return iter((*self.encoders, *self.decoders, *self.answer_decoders, *self.estimators))

    @property
    def stored(self) -> Keys:
        return {name: getattr(self, name) for name in _SIZES} | {
            role: [placed.stored for placed in getattr(self, role)] for role in _ROLES
        }

    @classmethod
    def restored(cls, stored: Keys) -> "Blueprint":
        parts: dict[str, Any] = {
            role: tuple(Placement.restored(kind, placed) for placed in stored[role])
            for role, kind in _ROLES.items()
        }
        return cls(**{name: stored[name] for name in _SIZES}, **parts)


_SIZES = ("member", "width", "steps", "thinned")
_ROLES: dict[str, Kind] = {
    "encoders": "encoder",
    "decoders": "decoder",
    "answer_decoders": "decoder",
    "estimators": "estimator",
}


@dataclass(frozen=True)
class Setting:
    """What every member of a model shares."""

    pipeline: Pipeline
    schema: Schema
    texts: Mapping[str, TextEntry]
    """The manifest's entry for each text input, by name."""
    vocabularies: Mapping[str, object]
    """The content of each one's vocabulary file."""

    @cached_property
    def table_questions(self) -> tuple[Question, ...]:
        """The columns of the graph's input ``answers``."""
        return tuple(question for question in self.schema.questions if question.is_scalar)

    @cached_property
    def asked_questions(self) -> tuple[Question, ...]:
        """The columns of the small graphs' input ``asked``: those of ``answers``, then the rest."""
        tabled = {question.name for question in self.table_questions}
        return tuple(sorted(self.schema.questions, key=lambda q: q.name not in tabled))

    @cached_property
    def arrays(self) -> dict[str, str]:
        """The graph's input for each array question -> that question."""
        names = (question.name for question in self.schema.questions if question.coding)
        return {f"array{place}": name for place, name in enumerate(names)}

    @cached_property
    def asking_order(self) -> AskingOrder:
        return AskingOrder([entry_of(question) for question in self.table_questions])

    @cached_property
    def outcome(self) -> Outcome:
        return outcome_of(self.schema)

    @cached_property
    def link(self) -> Link:
        return self.outcome.link

    @cached_property
    def decision(self) -> Decision:
        return decision_for(self.link.exclusive)

    def slot(self, placed: Placement, width: int, text: str | None = None) -> Slot:
        """``text`` names the input behind the state, for a part that reads none itself."""
        by_name = {question.name: question for question in self.schema.questions}
        questions = []
        for question in (by_name[name] for name in placed.questions):
            known = question.categories[slice(*placed.categories.get(question.name, (0, 0)))]
            questions.append(question.model_copy(update={"categories": known}))
        text = placed.text or text
        vocabulary = entries_by_id(self.vocabularies[text]) if text else ()
        return replace(
            self.whole_slot(width),
            questions=tuple(questions),
            labels=placed.labels or self.schema.labels,
            vocabulary=vocabulary,
        )

    def whole_slot(self, width: int, records: int = 0) -> Slot:
        """For a loss or abstention, which see every question and label."""
        return Slot(
            width=width,
            questions=self.table_questions,
            labels=self.schema.labels,
            groups=self.schema.groups,
            codes=self.schema.codes,
            records=records,
            exclusive=self.link.exclusive,
        )
