"""What a model reads and predicts. The schema travels in the manifest."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, Literal, Self, cast

from pydantic import (
    Field,
    GetPydanticSchema,
    SkipValidation,
    computed_field,
    field_serializer,
    model_validator,
)

from plugdx_runtime.internal.cells import Categorical, category_key, fold, unit_factors
from plugdx_runtime.internal.manifest import Description, Layout, QuestionEntry, Questionnaire, Tree

from .._plugins.lookup import plugin_class
from .._plugins.options import Options
from .._tables import ReadOptions, matching
from .codes import Code
from .coding import Coding

Form = Literal["number", "category", "tokens", "array"]
MIN_GAIN = 0.008
# Before Python 3.12, pydantic refuses the standard library's TypedDict.
_AS_DICT = GetPydanticSchema(lambda _, handler: handler(dict[str, object] | None))
Danger = list[str] | dict[Literal["below", "above"], float]
"""The answers that raise an alert: categories, or the bounds of a number."""


class Sensitivity(Options):
    sensitivity: Annotated[float, Field(gt=0, le=1)]


ThresholdRule = Literal["f1", "micro_f1"] | Annotated[float, Field(gt=0, lt=1)] | Sensitivity


class Translation(Options):
    """A question's words in another language. What is absent stays as it is."""

    wording: str | None = None
    choices: dict[str, str] = {}
    choice_name: str | None = None
    hint: str | None = None
    group: str | None = None
    message: str | None = None


class Multiple(Options):
    """The multiple choice that a yes/no question is one tick of."""

    name: str
    choice: str
    wording: str | None = None
    choice_name: str | None = None
    translations: dict[str, Translation] = {}
    constraint: Tree = None
    """What the chosen choices must satisfy together. Its ``answer`` leaves are their codes."""
    message: str | None = None
    """What people are told if they do not."""


class Question(Options):
    """One input. A dataset gives the first fields; the rest are fitted on the training split."""

    name: str
    kind: str
    """The name of its input plugin, such as ``numeric``, ``categorical`` or ``text``."""
    options: dict[str, Any] = {}
    """That plugin's options."""
    form: Form = "number"
    """What the runtime makes of its cells. Unless it is given, it is the plugin's."""
    columns: tuple[str, ...] = ()
    """Where it is read from: the column of its own name, or the fields of a note."""
    missing: tuple[str, ...] = ()
    """Codes that mean no answer."""
    aliases: tuple[str, ...] = ()
    """Other names for its column, and other spellings of its categories."""
    synonyms: dict[str, str] = {}
    blank: str | None = None
    """The answer that an empty cell of a file stands for, as in tick-box data."""

    # From the config's `questions` and `levels`.
    wording: str | None = None
    unit: str | None = None
    choices: dict[str, str] = {}
    cost: float = 1
    level: int = 0

    # From a form.
    hint: str | None = None
    group: str | None = None
    """The title of the part of the form that it stands in."""
    whole: bool = False
    """Whether a consultation takes only whole numbers."""
    entered_codes: tuple[str, ...] = ()
    """Those of ``missing`` that conditions and calculations see as they were entered."""
    choice_lists: tuple[dict[str, Any], ...] = ()
    """Lists of ``choices``, with ``translations``, each to be offered after ``given`` answers."""
    choice_order: tuple[str, ...] = ()
    translations: dict[str, Translation] = {}
    multiple: Multiple | None = None
    when: Tree = None
    """The condition under which it is asked, from ``parse_expression``."""
    calculation: Tree = None
    apply_rate: float = 1
    """The share of the training records that it applies to, which ``answer_rate`` is among."""
    required: bool | None = None
    """Whether a consultation must ask it. By default it must if it has a danger answer."""
    danger: Danger = []
    min: float | None = None
    """A number outside ``min`` and ``max`` cannot be: it is flagged, and counts as no answer."""
    max: float | None = None

    answer_rate: float = 1
    """The share of the training records that answer it."""
    selective: bool = False
    """Whether its gaps went with the labels in training."""
    categories: tuple[str, ...] = ()
    """Encoders get a category as its place in this list."""
    yes_no: bool = False
    mean: float = 0
    """Encoders get a number as ``(value - mean) / scale``."""
    scale: float = 1
    quantiles: tuple[float, ...] = ()
    """Evenly spaced quantiles of the training answers, from least to greatest, in the user's
    unit."""
    limits: tuple[float, float] = (0, 0)
    """A number beyond these counts as the limit that it passed."""
    usual: tuple[float, float] | None = None
    """A number beyond these is flagged; without them, one beyond the limits is."""
    coding: Coding | None = None
    """For an array: how its cells become tensors."""
    extractor: bytes = Field(b"", exclude=True, repr=False)
    """The content of the file ``coding.graph``, while a model is being trained."""

    @model_validator(mode="before")
    @classmethod
    def _completed(cls, values: Any) -> Any:
        if not isinstance(values, dict):
            return values
        values = {key: value for key, value in values.items() if key != "unit_factors"}
        return _with_form(values) | {"columns": values.get("columns") or (values.get("name"),)}

    @computed_field  # type: ignore[prop-decorator]
    @property
    def unit_factors(self) -> dict[str, tuple[float, float]]:
        """For each unit that converts to the question's own, its scale and its offset."""
        return unit_factors(self.unit)

    @field_serializer("options", when_used="json")
    def _without_folders(self, options: dict[str, Any]) -> dict[str, Any]:
        return {key: x.name if isinstance(x, Path) else x for key, x in options.items()}

    def model_copy(self, *, update: Mapping[str, Any] | None = None, deep: bool = False) -> Self:
        """A changed copy. With another ``kind``, it has that plugin's form.

        Args:
            update: The fields to change.
            deep: Whether the fields' values are copied too.

        >>> grade = plugdx.data.Question(name="grade", kind="numeric")
        >>> grade.model_copy(update={"kind": "categorical"}).form
        'category'
        """
        return super().model_copy(update=_with_form(update or {}), deep=deep)

    @property
    def is_number(self) -> bool:
        return self.form == "number"

    @property
    def is_scalar(self) -> bool:
        """Whether it is a number or a category, and so a column of the graph's ``answers``."""
        return self.form in ("number", "category")

    def place_of(self, cell: object) -> int | None:
        """Which of the categories a model takes a cell for, or None if it knows none such.

        Args:
            cell: An answer, in any spelling.

        >>> rdt = plugdx.data.Question(name="rdt", kind="categorical", categories=["neg", "pos"])
        >>> rdt.place_of("POS"), rdt.place_of("invalid")
        (1, None)
        """
        place, _ = Categorical(entry_of(self)).code(cell)
        return int(place) if place >= 0 else None

    def worded(self, answer: str) -> str | None:
        """The words of the choice that an answer stands for, if the question has such a choice.

        Args:
            answer: A code, in any spelling.

        >>> sex = plugdx.data.Question(name="sex", kind="categorical", choices={"2": "Female"})
        >>> sex.worded("2.0"), sex.worded("9")
        ('Female', None)
        """
        key = category_key(self.yes_no)
        return {key(code): text for code, text in self.choices.items()}.get(key(answer))


def _with_form(fields: Mapping[str, Any]) -> dict[str, Any]:
    if "kind" in fields and "form" not in fields:
        return {**fields, "form": plugin_class("input", fields["kind"]).form}
    return dict(fields)


class Schema(Options):
    """The questions and labels of a data set, and how its files are laid out."""

    questions: tuple[Question, ...]
    labels: tuple[str, ...] = ()
    """With an ``outcome``, leave them out: the core fills in the names of its outputs."""
    outcome: dict[str, Any] | None = None
    """An outcome plugin, as ``{type: name, option: ...}``. None predicts the labels."""
    target_columns: tuple[str, ...] = ()
    """The columns that the ``outcome`` reads."""
    label_column: str | None = None
    """The column of joined labels. Without one, each label is a yes/no column of its own name."""
    separator: str = "|"
    label_patterns: tuple[str, ...] = ()
    """The config's patterns for yes/no label columns, so that evaluation can report new ones."""
    groups: dict[str, str] = {}
    """Label -> its group in the hierarchy."""
    names: dict[str, str] = {}
    """Label -> what people see."""
    weights: dict[str, float] = {}
    """Label -> how much it counts in the choice of questions, if not 1."""
    threshold_rules: dict[str, ThresholdRule] = {}
    """Label -> how its threshold is chosen, if not as the config's ``threshold`` says."""
    codes: SkipValidation[tuple[Code, ...]] = Field((), exclude=True, repr=False)
    """The whole code list, for parts to learn from. It is not stored with the model."""
    retired: dict[str, list[str]] = {}
    """A label that a later code list has retired -> the codes that it was split into."""
    cues: dict[str, list[str]] | None = None
    """The phrases by which a note's mentions are marked as denied and the like, by their role."""
    min_gain: float = MIN_GAIN
    """The share of the first uncertainty that a question of cost 1 must be expected to remove."""
    exclusive: bool = False
    """Whether each record has exactly one of the labels: its diagnosis."""
    id: str | None = None
    patient: str | None = None
    patient_inferred: bool = False
    """Whether that column was found and not named, so that a later file may lack it."""
    ignored: tuple[str, ...] = ()
    """Columns of the training file that are knowingly left out."""
    reading: ReadOptions = ReadOptions()
    language: str | None = None
    """That of the questions' own wording."""
    layout: Annotated[Layout | None, _AS_DICT] = None
    """How later exports of a form are brought to the questions' names and codes."""
    translated_names: dict[str, dict[str, str]] = {}
    """Language -> the labels' ``names`` in it."""
    dates: dict[str, dict[str, Any]] = {}
    """The dates that rules read, with their words. They are no questions, and none is stored."""
    questionnaire: Annotated[Questionnaire | None, _AS_DICT] = None
    """The FHIR Questionnaire that the questions come from."""

    @property
    def input_columns(self) -> list[str]:
        return [column for question in self.questions for column in question.columns]

    @property
    def label_columns(self) -> list[str]:
        return (
            [self.label_column] if self.label_column else list(self.target_columns or self.labels)
        )

    def with_labels(self, more: Iterable[str]) -> "Schema":
        """A copy with more labels, which take their names and groups from the code list.

        Args:
            more: Labels of ``codes``. Any that the schema has already keep their place.

        >>> from plugdx.data import Code, Question, Schema
        >>> note, cough = Question(name="text", kind="text"), Code("R05", "Cough")
        >>> Schema(questions=[note], labels=["I10"], codes=(cough,)).with_labels(["R05"]).names
        {'R05': 'Cough'}
        """
        labels = dict.fromkeys((*self.labels, *more))
        listed = [code for code in self.codes if code.label in labels]
        names = {code.label: code.name for code in listed if code.name} | self.names
        groups = {code.label: code.parent for code in listed if code.parent} | self.groups
        return self.model_copy(update={"labels": tuple(labels), "names": names, "groups": groups})


def entry_of(question: Question) -> QuestionEntry:
    """The question as a manifest's entry, which is what the runtime takes."""
    return cast(QuestionEntry, question.model_dump())


def schema_of(description: Description) -> Schema:
    return Schema.model_validate(description["schema"])


def questions_matching(pattern: str, questions: Sequence[Question]) -> list[str]:
    """The questions that match a name or pattern. A multiple choice gives its tick boxes."""
    ticks = [q.name for q in questions if q.multiple and fold(q.multiple.name) == fold(pattern)]
    return ticks or matching(pattern, [question.name for question in questions])
