"""Columns that join several choices, in a table that comes without its form."""

from collections.abc import Sequence

from plugdx import UserError
from plugdx.data import Field, Layout, Question, ReadOptions, Table

_MOST_CHOICES = 200


def multiple_choices(
    table: Table, patterns: Sequence[str], reading: ReadOptions
) -> tuple[Layout, dict[str, Question]]:
    """The layout that splits these columns, and a yes/no question for each of their choices."""
    fields, questions = [], {}
    for column in table.select(patterns, "multiple"):
        missing = reading.missing_codes(column)
        skipped = {code.lower() for code in missing}
        choices = [choice for choice in table.choices(column) if choice.lower() not in skipped]
        if not 0 < len(choices) <= _MOST_CHOICES:
            raise UserError(
                f"{table.source}, column {column!r}: a multiple choice has 1 to {_MOST_CHOICES} "
                f"choices, and this has {len(choices):,}"
            )
        ticks = {choice: f"{column}/{choice}" for choice in choices}
        fields += [Field(name=column, ticks=ticks, missing=missing)]
        fields += [Field(name=name) for name in ticks.values()]
        for choice, name in ticks.items():
            multiple = {"name": column, "choice": choice, "wording": column, "choice_name": choice}
            details = {"name": name, "kind": "categorical", "multiple": multiple}
            questions[name] = Question.model_validate(details)
    return Layout(fields=fields), questions
