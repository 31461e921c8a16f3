"""What tables and notes share: their files, ids, patients, labels and hierarchy."""

import warnings
from collections.abc import Callable, Mapping, Sequence
from itertools import chain
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
from pandas import DataFrame
from pydantic import Field, field_validator

from plugdx import DataWarning, UserError
from plugdx.data import (
    ConfigPath,
    Data,
    Dataset,
    InputConfig,
    Names,
    Question,
    ReadOptions,
    Schema,
    Source,
    Table,
    assign_codes,
    check_code_systems,
    find_patients,
    gather_codes,
    matching,
    read_codes,
    target_columns,
)

from .._pairing import latest_records
from ._codes import codes_in, groups_in, listed
from ._diagnosis import advice_for_target, diagnoses, warn_of_single_codes
from ._inputs import named_questions, with_files
from ._sources import Sources, as_list, read_rows

_TICKS = 3  # and as many empty cells, before a target is taken for a column of ticks
_KINDS = ("categorical", "numeric", "text", "multiple")


class Labelled(Dataset):
    """Files of labelled records. A subclass says which columns are the questions."""

    class Options(Dataset.Options, ReadOptions):
        train: Annotated[Sources, Field(min_length=1)]
        """A file, a DataFrame, or a list of them. Where they repeat a record, the later wins."""
        valid: Sources = []
        """Held out for stopping, blending, calibration and thresholds."""
        test: dict[str, Source] = {}
        """One file, a list, or a mapping from name to file. Each is scored on its own."""
        id: str | None = None
        """The column that is carried into predictions."""
        patient: str | None = "auto"
        """The column that keeps a patient's records on one side of every split. ``auto`` looks for
        an identifier that repeats, and null treats each record as a patient of its own."""
        targets: Names = []
        """A yes/no column for each label, in which an empty cell is unknown."""
        labels: Names = []
        """Or one column of joined codes, in which an empty cell means no code."""
        diagnosis: str | None = None
        """Or one column with exactly one diagnosis for each record; an empty cell is unknown."""
        outcome: dict[str, Any] | None = None
        """Or an outcome plugin, such as ``{type: amount, column: days}``."""
        separator: str | None = None
        """What joins the codes under ``labels``; ``|`` if not given."""
        assigned: Sources = []
        """Or a file with one row for each record and code, which is joined on the id."""
        codes: ConfigPath | None = None
        """A code list: a file of CMS or WHO, or a table with the columns label and name, and
        optionally synonyms, parent and valid."""
        inputs: dict[str, InputConfig] = {}
        """A question's name or pattern -> its input plugin, such as ``image``, with options."""
        exclude: Names = []
        """Columns to leave out. In a table, every other column is a question."""
        hierarchy: Literal["snomed"] | ConfigPath | None = None
        """A file with the columns label and group, or ``snomed`` for DeepTag's own groups."""

        @field_validator("test", mode="before")
        @classmethod
        def _named(cls, test: Any) -> Any:
            if isinstance(test, list | tuple):
                names = [
                    f"test{place}" if isinstance(x, DataFrame) else Path(str(x)).name.split(".")[0]
                    for place, x in enumerate(test, 1)
                ]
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
        self._wants_patients = self.options.patient is not None
        if self.options.patient == "auto":
            self.options = self.options.model_copy(update={"patient": None})
        options = self.options
        _, patterns = self._label_patterns()
        reading = ReadOptions(**options.model_dump(include=set(ReadOptions.model_fields)))
        keys = [name for name in (options.id, options.patient) if name]
        assigned = [self.read_beside(source, [*keys, *patterns]) for source in options.assigned]

        stacked: list[Table] = []

        def records(sources: Sequence[Path | DataFrame], expect: Sequence[str]) -> Table:
            tables = [self.read(source, reading, expect) for source in sources]
            if assigned:
                tables = [
                    assign_codes(table, assigned, patterns[0], options.id) for table in tables
                ]
            if len(tables) == 1:
                return tables[0]
            stacked.extend(tables)
            return self._latest(tables)

        train = records(options.train, [*patterns, *keys, *self.expected()])
        schema = self._schema(train, reading, assigned)
        expect = [
            *schema.input_columns,
            *(schema.label_columns if schema.label_column else patterns),
        ]
        valid = gather_codes(records(options.valid, expect), schema) if options.valid else None
        tests = {k: gather_codes(records([x], expect), schema) for k, x in options.test.items()}
        train = gather_codes(train, schema)
        schema = self._by_repeated_id(train, schema)
        if schema.patient_inferred:
            message = (
                f"{train.source}: {schema.patient!r} repeats, so it is taken to name patients, and "
                "each patient stays on one side of every split. If it does not, write "
                "`patient: null` under `data`"
            )
            warnings.warn(message, DataWarning, stacklevel=2)
        warn_of_single_codes(train, schema)
        asked = [column for column in schema.input_columns if train.find(column)]
        for table in stacked:
            if absent := ", ".join(repr(column) for column in asked if not table.find(column)):
                message = f"{table.source} has no column {absent}; counted as unanswered"
                warnings.warn(message, DataWarning, stacklevel=2)
        return with_files(Data(schema, train, valid, tests), options.inputs)

    @classmethod
    def read_later(
        cls, options: Mapping[str, Any], source: Path | DataFrame, read: Callable[[], Table]
    ) -> Table | None:
        """The schema says all about how later files are laid out."""
        return None

    def read(self, source: Path | DataFrame, reading: ReadOptions, expect: Sequence[str]) -> Table:
        """One file of records."""
        return read_rows(source, reading, expect)

    def read_beside(self, source: Path | DataFrame, expect: Sequence[str]) -> Table:
        """A file that goes with the records. It shares their encoding, and no other option."""
        return read_rows(source, ReadOptions(encoding=self.options.encoding), expect)

    def expected(self) -> Sequence[str]:
        """More names that mark the header."""
        raise NotImplementedError

    def inputs(self, table: Table, columns: list[str]) -> list[str]:
        """The columns, among these, that may become questions."""
        return columns

    def questions(self, table: Table, columns: list[str]) -> list[Question]:
        """The questions among the columns that have no other part."""
        raise NotImplementedError

    def identified(self, schema: Schema, table: Table) -> Schema:
        """The schema with whatever else than the options tells one record from another."""
        return schema

    def _latest(self, tables: Sequence[Table]) -> Table:
        """Several files as one. The schema follows from the result, so an outline stands in."""
        options, first, (key, patterns) = self.options, tables[0], self._label_patterns()
        for table in tables:
            table.select(patterns, key)
            _one(table, options.id, "id")
        labels = first.select(patterns, key)
        taken = {
            *labels,
            *_saved(first),
            *(first.find(x) for x in (options.id, options.patient) if x),
        }
        inputs = self.inputs(first, [column for column in first.columns if column not in taken])
        notes = {c for name in getattr(options, "text", ()) for c in matching(name, inputs)}
        outline = Schema(
            questions=tuple(
                Question(name=x, kind="text" if x in notes else "categorical") for x in inputs
            ),
            labels=(),
            label_column=labels[0] if key in ("labels", "diagnosis") and len(labels) == 1 else None,
            id=options.id,
            patient=options.patient,
        )
        return latest_records(tables, self.identified(outline, first))

    def _label_patterns(self) -> tuple[str, list[str]]:
        """The key that names the labels' columns, and those names."""
        options = self.options
        joined = options.labels or (
            ["labels"] if options.assigned and not options.diagnosis else []
        )
        keys = {
            "targets": options.targets,
            "labels": joined,
            "diagnosis": as_list(options.diagnosis),
            "outcome": target_columns(options.outcome) if options.outcome else [],
        }
        if len(given := [(key, names) for key, names in keys.items() if names]) != 1:
            raise UserError(
                "'data' needs either `targets` (a yes/no column for each label), `labels` (one "
                "column of joined codes), `diagnosis` (one column, with exactly one in each row) "
                "or `outcome` (such as an amount, or the time to an event)"
            )
        for key in ("assigned", "codes", "hierarchy") if options.outcome else ():
            if getattr(options, key):
                raise UserError(f"`{key}` is for labels, and cannot stand beside `outcome`")
        return given[0]

    def _schema(self, train: Table, reading: ReadOptions, assigned: Sequence[Table]) -> Schema:
        options = self.options
        if isinstance(reading.missing, dict):
            train.select(list(reading.missing), "missing")
        saved = [c for c in _saved(train) if c not in (options.id, options.patient)]
        named, others = named_questions(options.inputs, train, reading)
        saved += [
            column
            for column in others
            if column not in map(train.find, (options.id or "", options.patient or ""))
        ]
        ignored = list(dict.fromkeys([*train.select(options.exclude, "exclude"), *saved]))
        id_, patient = _one(train, options.id, "id"), _one(train, options.patient, "patient")
        taken = {*ignored, id_, patient, *(train.find(question.name) for question in named)}
        key, patterns = self._label_patterns()
        columns = [c for c in train.select(patterns, key) if c not in taken]
        if not columns:
            raise UserError(f"{train.source}: every column under `{key}` is excluded or an id")
        missing = options.missing_codes(columns[0])
        if key == "outcome":
            joined, labels = False, []
        elif joined := key == "diagnosis":
            labels = diagnoses(train, _one(train, options.diagnosis, key) or columns[0], missing)
        elif joined := key == "labels" and self._is_joined(train, columns):
            labels = codes_in(train, columns[0], options.separator, missing)
        else:
            labels = self._targets(train, columns)
        taken.update(columns)
        inferred = None if patient else self._find_patients(train, id_, columns)
        taken.add(inferred)
        if inferred and not self._wants_patients:  # it is no question even so
            ignored, inferred = list(dict.fromkeys([*ignored, inferred])), None
        schema = Schema(
            questions=(
                *self.questions(train, [c for c in train.columns if c not in taken]),
                *named,
            ),
            labels=tuple(labels),
            label_column=columns[0] if joined else None,
            exclusive=key == "diagnosis",
            outcome=options.outcome,
            target_columns=tuple(columns) if options.outcome else (),
            label_patterns=() if joined or options.outcome else tuple(patterns),
            separator=options.separator or "|",
            id=id_,
            patient=patient or inferred,
            patient_inferred=inferred is not None,
            ignored=tuple(ignored),
            reading=reading,
        )
        codes = read_codes(options.codes, options.encoding, like=labels) if options.codes else None
        if schema.label_column:
            written = {*chain(*train.lists(schema.label_column, schema.separator)[0])}
            check_code_systems(sorted(written), [train, *assigned], codes)
        if codes:
            schema = listed(schema, codes)
        if options.hierarchy:
            groups = groups_in(options.hierarchy, options.encoding, schema.labels)
            schema = schema.model_copy(update={"groups": groups})
        return schema

    def _find_patients(self, train: Table, id: str | None, labels: list[str]) -> str | None:
        """Look for a column of patients that is not a question, unless the form names one."""
        bare = Schema(questions=(), labels=(), id=id)
        if self.identified(bare, train).patient:
            return None
        stated = [x for key in _KINDS for x in getattr(self.options, key, ()) if "*" not in x]
        stated += [x for pattern in self.options.inputs for x in matching(pattern, train.columns)]
        taken = {id, *labels, *_saved(train), *map(train.find, stated)}
        return find_patients(train, (column for column in train.columns if column not in taken))

    def _by_repeated_id(self, train: Table, schema: Schema) -> Schema:
        """Once a record's rows are gathered, records that still share an id are one patient's."""
        known = self.identified(schema, train)
        if known.patient or not (self._wants_patients and known.id and train.repeats(known.id)):
            return schema
        return schema.model_copy(update={"patient": known.id, "patient_inferred": True})

    def _is_joined(self, table: Table, columns: list[str]) -> bool:
        """`labels` may name yes/no columns too."""
        if len(columns) > 1:
            return False
        content = table.infer(columns[0], self.options.missing_codes(columns[0])).content
        return (
            content != "yes/no" or self.options.separator is not None or bool(self.options.assigned)
        )

    def _targets(self, table: Table, columns: list[str]) -> list[str]:
        for column in columns:
            try:
                truth = table.booleans(column, self.options.missing_codes(column))
            except UserError as error:
                hint = advice_for_target(table, column, self.options.missing_codes(column))
                raise UserError(f"{error} {hint}") from None
            if min(np.isnan(truth).sum(), (truth == 1).sum()) >= _TICKS and not (truth == 0).any():
                raise UserError(
                    f"{table.source}: the target {column!r} is only ever yes or empty, and an "
                    "empty cell is an unknown label, so everyone would be given it. Write 0 where "
                    "it means no, or list the column under `exclude`"
                )
        return columns


def _saved(table: Table) -> list[str]:
    """What the page or a review wrote beside a record. It would give the labels away."""
    return [c for c in table.columns if c.startswith("plugdx_") or c == "coded_spans"]


def _one(table: Table, name: str | None, key: str) -> str | None:
    if name is None:
        return None
    found = table.select([name], key)
    if len(found) > 1:
        raise UserError(f"{table.source}: `{key}` is one column, but {name!r} fits {len(found)}")
    return found[0]
