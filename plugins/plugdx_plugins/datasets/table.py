"""A questionnaire export: one row for each visit, one column for each question or target."""

from typing import Literal

from plugdx import UserError
from plugdx.data import (
    ConfigPath,
    Data,
    Dataset,
    Names,
    Question,
    ReadOptions,
    Schema,
    Table,
    matching,
    read_table,
)


class Questionnaire(Dataset):
    """A table of answers with gaps, and a yes/no column for each diagnosis."""

    class Options(Dataset.Options, ReadOptions):
        train: ConfigPath
        valid: ConfigPath | None = None
        test: ConfigPath | None = None
        targets: Names
        id: str | None = None
        patient: str | None = None
        exclude: Names = []
        categorical: Names = []
        text: Names = []

    options: Options

    def load(self) -> Data:
        options = self.options
        reading = ReadOptions(**options.model_dump(include=set(ReadOptions.model_fields)))
        train = read_table(options.train, reading, options.targets)

        def named(patterns: list[str]) -> list[str]:
            for pattern in patterns:
                if not matching(pattern, train.columns):
                    raise UserError(f"{train.source} has no column '{pattern}'")
            return [column for pattern in patterns for column in matching(pattern, train.columns)]

        labels, ignored = named(options.targets), named(options.exclude)
        taken = {*labels, *ignored, *named([c for c in (options.id, options.patient) if c])}
        categorical, text = named(options.categorical), named(options.text)
        questions = [
            Question(
                name=c,
                kind="text"
                if c in text
                else "categorical"
                if c in categorical
                else _kind(train, c),
                missing=tuple(reading.missing_codes(c)),
            )
            for c in train.columns
            if c not in taken
        ]
        schema = Schema(
            questions=tuple(questions),
            labels=tuple(labels),
            id=options.id,
            patient=options.patient,
            ignored=tuple(ignored),
            reading=reading,
        )
        valid, test = (p and read_table(p, reading, labels) for p in (options.valid, options.test))
        return Data(schema, train, valid, {"test": test} if test else {})


def _kind(table: Table, column: str) -> Literal["numeric", "categorical"]:
    try:
        table.booleans(column)
    except UserError:
        try:
            table.numbers(column)
            return "numeric"
        except UserError:
            pass
    return "categorical"
