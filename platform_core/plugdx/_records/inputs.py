"""The contract of an input plugin, and the plugin behind a question."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, ClassVar

import numpy as np
from numpy.typing import NDArray
from pydantic import PlainSerializer, PlainValidator, ValidationInfo

from plugdx_runtime import UserError
from plugdx_runtime.internal import Column, Keys

from .._plugins.catalogue import working_plugins
from .._plugins.lookup import Configured, choose, is_installed
from .._plugins.options import Plugin
from .._tables import Attached, Table
from .coding import Familiar
from .schema import Form, Question

if TYPE_CHECKING:
    from torch import nn

Summary = Mapping[str, float]
"""Counts and sums by name. The summaries of several sites are merged by adding them."""


class Input(Plugin, ABC):
    """One kind of question: how its cells are read, summarised and coded.

    A device runs no plugin. So an input chooses one of the forms that the runtime knows, and does
    the rest in its ``extractor``, which becomes a graph.

    >>> from plugdx.data import Question, read_table
    >>> from plugdx.inputs import Coding, Input
    >>> class Pair(Input):
    ...     form, encoder = "array", "dense"
    ...     def summarise(self, cells, patients, fewest):
    ...         return {"answers": len(cells)}
    ...     def fit(self, summary, false_flags):
    ...         return {"coding": Coding(shape=(2,))}
    >>> pair = Pair(Pair.Options(), Question(name="bp", kind="pair", form="array"))
    >>> table = read_table(pd.DataFrame({"bp": ["120|80"]}))
    >>> cells = pair.read(table, "bp")
    >>> summary = pair.summarise(cells, np.arange(1), 1)
    >>> pair.fit(summary, 1)["coding"].shape, pair.extractor(summary), pair.familiar([])
    ((2,), None, None)
    >>> list(pair.remarks(table, "bp", cells)), pair.mismatch(summary, None, False)
    ([], None)
    >>> pair.conversion(cells) is None
    True
    >>> Pair.recognises(["120|80"])
    False
    >>> Pair.check_answers(Path(), 2), pair.other_columns
    ((), ())
    >>> pair.join(table, "id", plugdx.inputs.Attached(Path("bp.csv")))  # doctest: +SKIP
    """

    form: ClassVar[Form]
    """What the runtime makes of a cell: ``number``, ``category``, ``tokens`` or ``array``."""
    encoder: ClassVar[str | Keys]
    """The encoder that serves its questions, unless the config names one that can."""

    def __init__(self, options: Any, question: Question) -> None:
        super().__init__(options)
        self.question = question

    @property
    def other_columns(self) -> Sequence[str]:
        """The records' columns that it reads beside its own. They do not become questions."""
        return ()

    @classmethod
    def check_answers(cls, folder: Path, count: int) -> Sequence[object]:
        """The synthetic cells that ``plugdx plugins check`` trains it on, unless it has a ``file``.

        Args:
            folder: That of the table. The plugin may write files there for the cells to name.
            count: How many cells are needed.
        """
        return ()

    @classmethod
    def recognises(cls, cells: Sequence[str]) -> bool:
        """Whether ``plugdx init`` should give a column to this input.

        Args:
            cells: Some of the column's distinct cells, none of them empty.
        """
        return False

    def read(self, table: Table, column: str) -> Column:
        """A cell for each row, as the runtime would take it in a record; None or NaN for a gap.

        A device does not call this, so it may open and check an answer, but must not alter it.

        Args:
            table: The records.
            column: One of the question's columns, as the table spells it.
        """
        return _plain_cells(self.question, table, column)

    def join(self, table: Table, id: str | None, file: Attached) -> Column:
        """Read answers that come in a file of their own, and give a cell for each row.

        Args:
            table: The records.
            id: Their column of ids, if the model has one.
            file: The input's option ``file`` in training, and later the one given by ``--with``.
        """
        raise UserError(f"the {self.question.kind} question '{self.question.name}' takes no file")

    def remarks(self, table: Table, column: str, cells: Column) -> Iterable[str]:
        """What ``init`` and ``train`` should warn of in a column of the training file.

        Args:
            table: The records.
            column: The question's column.
            cells: What ``read`` gave for it.
        """
        return ()

    @abstractmethod
    def summarise(self, cells: Column, patients: Column, fewest: int) -> Summary:
        """All that ``fit`` needs to know of the training answers, as counts and sums.

        Args:
            cells: The answers, without the gaps.
            patients: The patient of each.
            fewest: A value that fewer patients have must not be readable from the summary.
        """

    @abstractmethod
    def fit(self, summary: Summary, false_flags: float) -> Mapping[str, object]:
        """The fields of the question that its form needs, or nothing if it has too few answers.

        A number needs ``mean``, ``scale``, ``quantiles`` and ``limits``, a category needs
        ``categories``, and an array needs ``coding``.

        Args:
            summary: Of one site's answers, or the sum of several sites' summaries.
            false_flags: How many records it may flag, of a new file as long as the training file.
        """

    def extractor(self, summary: Summary) -> "nn.Module | None":
        """For an array: a frozen module from the raw tensors to ``features`` and ``figures``.

        It runs once for each answer, and encoders get its features, with NaN for those that an
        answer lacks. Without one, the raw array is the features. ``self.question`` is fitted.

        Args:
            summary: The one that ``fit`` was given.
        """
        return None

    def familiar(self, features: Sequence[NDArray[np.float32]]) -> Familiar | None:
        """For an array: how far from the training answers a new one may lie without a flag.

        Args:
            features: Those of each training answer.
        """
        return None

    def conversion(self, values: Column) -> str | None:
        """For ``monitor``: the change of unit that explains some answers, in words.

        Args:
            values: New answers that differ from those which ``self.question`` was fitted to.
        """
        return None

    def mismatch(self, summary: Summary, shift: str | None, mapped: bool) -> str | None:
        """Why another site's answers seem to mean something else, such as another unit.

        The result follows the question's name in a warning. ``self.question`` is the model's.

        Args:
            summary: Of the other site's answers.
            shift: How ``monitor``'s test says that they have shifted, if it finds a gross shift.
            mapped: Whether the site's config has an entry for the question under ``mapping``.
        """
        return None


def configured_input(question: Question) -> Configured[Input]:
    return choose("input", {**question.options, "type": question.kind})


def input_of(question: Question) -> Input:
    """The plugin behind a question, with the question's options.

    Args:
        question: Fitted or not.

    >>> plugdx.inputs.input_of(plugdx.data.Question(name="temp", kind="numeric")).form
    'number'
    """
    return configured_input(question).build(question)


def recognised_input(cells: Sequence[str]) -> str | None:
    """The name of the input plugin that ``recognises`` a column's cells, if any does.

    Args:
        cells: Some of its distinct answers.

    >>> plugdx.inputs.recognised_input(["scans/1.png", "scans/2.png"])
    'image'
    """
    plugins = working_plugins("input", Input)  # type: ignore[type-abstract]
    return next((name for name, plugin in plugins if plugin.recognises(cells)), None)


def _as_question(part: object, info: ValidationInfo) -> Question:
    if not isinstance(part, str | Mapping):
        raise ValueError("is the name of an input, or a mapping with `type` and its options")
    chosen = choose("input", part, (info.context or {}).get("folder", Path()))
    return Question(name="", kind=chosen.entry.name, options=dict(chosen.options))


InputConfig = Annotated[
    Question,
    PlainValidator(_as_question, json_schema_input_type=str | dict[str, Any]),
    PlainSerializer(lambda question: configured_input(question).stored, when_used="json"),
]
"""An option that names an input as a config does. It is read as a question that has no name yet."""


def read_attached(question: Question, table: Table, id: str | None) -> Column:
    return input_of(question).join(table, id, table.attached[question.name])


def read_column(question: Question, table: Table, column: str) -> Column:
    """Read a question's cells. If its plugin is absent, the cells must hold the answers."""
    if is_installed("input", question.kind):
        return input_of(question).read(table, column)
    return _plain_cells(question, table, column)


def _plain_cells(question: Question, table: Table, column: str) -> Column:
    if question.is_number:
        if not question.unit and len(units := table.units(column)) > 1:
            raise UserError(
                f"{table.source}: {column!r} is given in both {units[0]!r} and {units[1]!r}. State "
                "the question's `unit` in the config, and its answers are converted"
            )
        return table.numbers(column, question.missing, question.unit)
    return table.cells(column)
