"""A questionnaire export: one row for each visit, one column for each question or target."""

import re
import warnings
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from pydantic import field_validator

from plugdx import DataWarning, UserError
from plugdx.data import Names, Question, Table

from ._labelled import Labelled

MOST_CATEGORIES = 10_000
_NO_QUESTION = {
    "identifier": "an identifier ({}). Name it as `id` or `patient`",
    "date": "{}. Turn it into a number such as an age",
    "text": "free text ({}). List it under `text` to have it read",
}


class Questionnaire(Labelled):
    """A table of answers with gaps, and a yes/no column for each diagnosis."""

    class Options(Labelled.Options):
        categorical: Names = []
        """Questions of a stated kind; the rest are inferred. Of these three, the last wins."""
        numeric: Names = []
        text: Names = []
        blank: dict[str, str] = {}
        """Name or pattern -> the answer that an empty cell stands for, as in tick-box data."""

        @field_validator("blank", mode="before")
        @classmethod
        def _as_answers(cls, blank: Any) -> Any:
            if not isinstance(blank, dict):
                raise ValueError('is a mapping from question to answer, such as {"sym_*": "no"}')
            if any(answer in (None, "") for answer in blank.values()):
                raise ValueError("needs an answer for each question")
            return {name: str(x).lower() if isinstance(x, bool) else x for name, x in blank.items()}

    options: Options

    @classmethod
    def check_options(cls, folder: Path) -> Iterable[Mapping[str, Any]]:
        return [{"train": "visits.csv", "id": "id", "targets": ["dx_*"]}]

    def expected(self) -> Sequence[str]:
        options = self.options
        return [*options.categorical, *options.numeric, *options.text, *options.exclude]

    def questions(self, table: Table, columns: list[str]) -> list[Question]:
        if not columns:
            raise UserError(f"{table.source} has no column left to be a question")
        stated = {
            column: kind
            for kind in ("categorical", "numeric", "text")
            for column in table.select(getattr(self.options, kind), kind)
        }
        blanks = {
            column: answer
            for pattern, answer in self.options.blank.items()
            for column in table.select([pattern], "blank")
        }
        questions = (self._question(table, column, stated.get(column)) for column in columns)
        return [_with_blank(table, q, blanks[q.name]) if q.name in blanks else q for q in questions]

    def _question(self, table: Table, column: str, stated: Any) -> Question:
        missing = tuple(self.options.missing_codes(column))
        if stated in ("numeric", "text"):
            return Question(name=column, kind=stated, missing=missing)
        found = table.infer(column, missing)
        place = f"{table.source}, column {column!r}"
        if stated is None:
            if found.content == "unreadable":
                raise UserError(
                    f"{found.reason} If the column holds codes, list it under `categorical`."
                )
            if found.content == "identifier" and found.numbers:
                message = f"{place} looks like an identifier ({found.reason}) but is a question"
                advice = "name it as `id` or `patient`, or list it under `exclude` or `numeric`"
                warnings.warn(f"{message}: {advice}", DataWarning, stacklevel=2)
            elif found.content in _NO_QUESTION:
                raise UserError(
                    f"{place} looks like {_NO_QUESTION[found.content].format(found.reason)}, or "
                    "list it under `exclude`. If it does hold categories, say so: `categorical`."
                )
            elif found.personal:
                message = f"{place} may name people, and the model will hold its categories"
                advice = "list it under `exclude`, or under `categorical` if it does not"
                warnings.warn(f"{message}: {advice}", DataWarning, stacklevel=2)
            if found.content in ("numeric", "identifier", "empty"):
                return Question(name=column, kind="numeric", missing=missing)
        if found.distinct > MOST_CATEGORIES:
            raise UserError(
                f"{place} has {found.distinct:,} categories, and the limit is "
                f"{MOST_CATEGORIES:,}. Group them, or list the column under `exclude`."
            )
        if stated is None or found.numbers:  # else the user has said that NA is a category
            missing += found.implied_missing
        return Question(
            name=column, kind="categorical", missing=missing, synonyms=dict(found.synonyms)
        )


def _with_blank(table: Table, question: Question, answer: str) -> Question:
    """A column of ticks may be empty or hold one number, and is then no numeric question."""
    kind = question.kind
    if kind == "numeric" and not re.fullmatch(r"-?\d+(\.\d+)?", answer):
        kind = "categorical" if table.infer(question.name, question.missing).distinct < 2 else kind
        if kind == "numeric":
            raise UserError(f"`blank` gives {answer!r} to {question.name!r}, which holds numbers")
    return question.model_copy(update={"blank": answer, "kind": kind})
