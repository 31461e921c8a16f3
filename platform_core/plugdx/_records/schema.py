"""What a model reads and predicts. The schema travels in the manifest."""

from typing import Any, Literal, cast

from pydantic import model_validator

from plugdx_runtime.internal import Description, QuestionEntry

from .._plugins.options import Options
from .._tables import ReadOptions

QuestionKind = Literal["numeric", "categorical", "text"]


class Question(Options):
    """One input. A dataset gives the first fields; the core fits the rest on the training split."""

    name: str
    kind: QuestionKind
    #: Where it is read from: the column of its own name, or the fields of a note.
    columns: tuple[str, ...] = ()
    #: Codes that mean no answer.
    missing: tuple[str, ...] = ()
    #: Other names for its column, and other spellings of its categories.
    aliases: tuple[str, ...] = ()
    synonyms: dict[str, str] = {}

    # From the config's `questions` and `levels`.
    wording: str | None = None
    unit: str | None = None
    choices: dict[str, str] = {}
    cost: float = 1
    level: int = 0

    #: The share of the training records that answer it.
    answer_rate: float = 1
    #: Encoders get a category as its place in this list.
    categories: tuple[str, ...] = ()
    yes_no: bool = False
    #: Encoders get a number as ``(value - mean) / scale``.
    mean: float = 0
    scale: float = 1
    #: Evenly spaced quantiles of the training answers, from least to greatest, in the user's unit.
    quantiles: tuple[float, ...] = ()
    #: A number beyond these is flagged, and counts as the limit that it passed.
    limits: tuple[float, float] = (0, 0)

    @model_validator(mode="before")
    @classmethod
    def _own_column(cls, values: Any) -> Any:
        if isinstance(values, dict) and not values.get("columns"):
            return {**values, "columns": (values.get("name"),)}
        return values


class Schema(Options):
    """The questions and labels of a data set, and how its files are laid out."""

    questions: tuple[Question, ...]
    labels: tuple[str, ...]
    #: The column of joined labels. Without one, each label is a yes/no column of its own name.
    label_column: str | None = None
    separator: str = "|"
    #: The config's patterns for yes/no label columns, so that evaluation can report new ones.
    label_patterns: tuple[str, ...] = ()
    #: Label -> its group in the hierarchy.
    groups: dict[str, str] = {}
    #: Label -> what people see.
    names: dict[str, str] = {}
    #: Whether each record has exactly one of the labels: its diagnosis.
    exclusive: bool = False
    id: str | None = None
    patient: str | None = None
    #: Columns of the training file that are knowingly left out.
    ignored: tuple[str, ...] = ()
    reading: ReadOptions = ReadOptions()

    @property
    def input_columns(self) -> list[str]:
        return [column for question in self.questions for column in question.columns]

    @property
    def label_columns(self) -> list[str]:
        return [self.label_column] if self.label_column else list(self.labels)


def entry_of(question: Question) -> QuestionEntry:
    """As the runtime takes it."""
    return cast(QuestionEntry, question.model_dump())


def schema_of(description: Description) -> Schema:
    return Schema.model_validate(description["schema"])
