"""What tables and notes share: their files, ids, patients, labels and hierarchy."""

import unicodedata
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal

import numpy as np
from pydantic import field_validator

from plugdx import DataWarning, UserError
from plugdx.data import (
    ConfigPath,
    Data,
    Dataset,
    Names,
    Question,
    ReadOptions,
    Schema,
    Table,
    read_table,
)

MOST_LABELS = 20_000
_SNOMED = Path(__file__).with_name("meta_diseases.csv")


class Labelled(Dataset):
    """Files of labelled records. A subclass says which columns are the questions."""

    class Options(Dataset.Options, ReadOptions):
        train: ConfigPath
        valid: ConfigPath | None = None
        test: dict[str, ConfigPath] = {}
        """One file, a list, or a mapping from name to file. Each is scored on its own."""
        id: str | None = None
        """The column that is carried into predictions."""
        patient: str | None = None
        """The column that keeps a patient's records on one side of every split."""
        targets: Names = []
        """A yes/no column for each label, in which an empty cell is unknown."""
        labels: Names = []
        """Or one column of joined codes, in which an empty cell means no code."""
        separator: str | None = None
        """What joins those codes; ``|`` if not given."""
        exclude: Names = []
        """Columns to leave out."""
        hierarchy: Literal["snomed"] | ConfigPath | None = None
        """A file with the columns label and group, or ``snomed`` for DeepTag's own groups."""

        @field_validator("test", mode="before")
        @classmethod
        def _named(cls, test: Any) -> Any:
            if isinstance(test, list | tuple):
                names = [Path(str(path)).name.split(".")[0] for path in test]
                if len(set(names)) < len(names):
                    raise ValueError("two files have one name; write a mapping from name to file")
                return dict(zip(names, test, strict=True))
            return {} if test is None else test if isinstance(test, dict) else {"test": test}

        @field_validator("separator")
        @classmethod
        def _not_blank(cls, separator: str | None) -> str | None:
            if separator == "":
                raise ValueError('is empty; put it in quotes, as in separator: "|"')
            return separator

    options: Options

    def load(self) -> Data:
        options = self.options
        if bool(options.targets) == bool(options.labels):
            raise UserError(
                "'data' needs either `targets` (a yes/no column for each label) or `labels` "
                "(one column of joined codes)"
            )
        reading = ReadOptions(**options.model_dump(include=set(ReadOptions.model_fields)))
        keys = [name for name in (options.id, options.patient) if name]
        expect = [*options.targets, *options.labels, *keys, *self.expected()]
        train = _read(options.train, reading, expect)
        if isinstance(reading.missing, dict):
            train.select(list(reading.missing), "missing")
        ignored = train.select(options.exclude, "exclude")
        id_, patient = _one(train, options.id, "id"), _one(train, options.patient, "patient")
        taken = {*ignored, id_, patient}
        key = "targets" if options.targets else "labels"
        columns = [c for c in train.select(getattr(options, key), key) if c not in taken]
        if not columns:
            raise UserError(f"{train.source}: every column under `{key}` is excluded or an id")
        joined = key == "labels" and self._is_joined(train, columns)
        labels = self._codes(train, columns[0]) if joined else self._targets(train, columns)
        taken.update(columns)
        questions = self.questions(train, [c for c in train.columns if c not in taken])
        schema = Schema(
            questions=tuple(questions),
            labels=tuple(labels),
            label_column=columns[0] if joined else None,
            label_patterns=() if joined else tuple(getattr(options, key)),
            separator=options.separator or "|",
            groups=self._groups(labels),
            id=id_,
            patient=patient,
            ignored=tuple(ignored),
            reading=reading,
        )
        expect = [*schema.input_columns, *columns]
        valid = _read(options.valid, reading, expect) if options.valid else None
        tests = {name: _read(path, reading, expect) for name, path in options.test.items()}
        return Data(schema, train, valid, tests)

    def expected(self) -> Sequence[str]:
        """More names that mark the header."""
        raise NotImplementedError

    def questions(self, table: Table, columns: list[str]) -> list[Question]:
        """The questions among the columns that have no other part."""
        raise NotImplementedError

    def _is_joined(self, table: Table, columns: list[str]) -> bool:
        """`labels` may name yes/no columns too."""
        if len(columns) > 1:
            return False
        content = table.infer(columns[0], self.options.missing_codes(columns[0])).content
        return content != "yes/no" or self.options.separator is not None

    def _targets(self, table: Table, columns: list[str]) -> list[str]:
        for column in columns:
            try:
                truth = table.booleans(column, self.options.missing_codes(column))
            except UserError as error:
                hint = " A column that names the diagnoses goes under `labels`."
                raise UserError(f"{error}{hint if len(columns) == 1 else ''}") from None
            if np.isnan(truth).any() and (truth == 1).any() and not (truth == 0).any():
                warnings.warn(
                    f"{table.source}: the target {column!r} is only ever yes or empty, and an "
                    "empty cell is an unknown label. Write 0 where it means no",
                    DataWarning,
                    stacklevel=2,
                )
        return columns

    def _codes(self, table: Table, column: str) -> list[str]:
        lists, _ = table.lists(column, self.options.separator or "|")
        if self.options.separator is None and (mark := table.other_separator(column)):
            raise UserError(
                f"{table.source}, column {column!r}: the codes seem to be joined by {mark!r}. "
                f'Set `separator: "{mark}"`, or `separator: "|"` if that is part of a code.'
            )
        missing = set(map(_key, self.options.missing_codes(column)))
        spellings = sorted({code for codes in lists for code in codes}, reverse=True)
        labels = {_key(code): code for code in spellings if _key(code) not in missing}
        if not labels:
            raise UserError(f"{table.source}, column {column!r}: no record has a code")
        if len(labels) > MOST_LABELS:
            raise UserError(
                f"{table.source}, column {column!r}: there are {len(labels):,} codes, and the "
                f"limit is {MOST_LABELS:,}. Check `labels` and `separator`, or group rare codes."
            )
        return [unicodedata.normalize("NFC", labels[key]) for key in sorted(labels)]

    def _groups(self, labels: list[str]) -> dict[str, str]:
        path = self.options.hierarchy
        if path is None:
            return {}
        encoding = None if path == "snomed" else self.options.encoding
        names = ["label", "group"]
        table = _read(_SNOMED if path == "snomed" else path, ReadOptions(encoding=encoding), names)
        columns = table.select(names, "hierarchy")
        groups: dict[str, str] = {}
        spellings: dict[str, str] = {}
        for row, (label, group) in enumerate(zip(*map(table.texts, columns), strict=True)):
            if label and group:
                group = spellings.setdefault(_key(group), group)
                if groups.setdefault(_key(label), group) != group:
                    raise UserError(
                        f"{table.where(row, columns[1])}: {label!r} is already in the group "
                        f"{groups[_key(label)]!r}. A label has one group."
                    )
        found = {label: groups[_key(label)] for label in labels if _key(label) in groups}
        if not found:
            raise UserError(f"{table.source} has a group for no label, such as {labels[0]!r}")
        return found


def _key(code: str) -> str:
    return unicodedata.normalize("NFC", code.lower())


def _read(path: Path, reading: ReadOptions, expect: Sequence[str]) -> Table:
    table = read_table(path, reading, expect)
    if not len(table):
        raise UserError(f"{table.source} has a header but no records")
    return table.take(~table.blank) if table.blank.any() else table


def _one(table: Table, name: str | None, key: str) -> str | None:
    if name is None:
        return None
    found = table.select([name], key)
    if len(found) > 1:
        raise UserError(f"{table.source}: `{key}` is one column, but {name!r} fits {len(found)}")
    return found[0]
