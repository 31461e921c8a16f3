"""Predictions for tables: files and DataFrames, read as the model's training file was."""

import json
import os
import warnings
from collections.abc import Iterable, Iterator, Mapping
from copy import copy
from dataclasses import replace
from functools import cache, cached_property
from itertools import chain
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray
from pandas import DataFrame

import plugdx_runtime
from plugdx_registry.internal import unknown
from plugdx_runtime import DataWarning, UserError
from plugdx_runtime.internal import (
    GAPS_COLUMN,
    Column,
    Engine,
    Gaps,
    Keys,
    Scores,
    engine_of,
    reading_once,
)
from plugdx_runtime.internal import evidence as evidence_for
from plugdx_runtime.internal.consultations import consulting
from plugdx_runtime.internal.manifest import fingerprint, identity_columns

from .._config.defaults import PIPELINES
from .._config.pipeline import Pipeline
from .._plugins.lookup import checked, is_installed, plugin_class, require_installed
from .._records.identity import visit_columns
from .._records.later import NotLoaded
from .._records.outcomes import outcome_of, scores_of
from .._records.outcomes.contract import Outcome
from .._records.outcomes.scoring import Scored
from .._records.records import Records, read_inputs, warn_absent
from .._records.schema import Schema, schema_of
from .._tables import REFERENCE, Attached, ReadOptions, Table, holds_notes, read_table, stream_table
from .drift.gross import GrossShift
from .exports import arranged, expected_headers, needs_whole_file
from .overlap import overlap
from .predicted import Predicted
from .scoring import predict_records
from .sites import warn_of_namesakes

Source = DataFrame | str | os.PathLike[str]


class Predictor:
    """Predicts for tables, with a model that is stored or has just been fitted.

    Methods that take ``reading`` read a file as the model's training file was read, except where
    that dict says otherwise. Its keys are those under ``data`` in a config, and ``files``.
    """

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self.labels: list[str] = engine.labels
        """Its labels or, for an outcome such as an amount, the names of its yes/no targets."""
        self.pipeline: Pipeline = PIPELINES[engine.description["pipeline"]]

    @cached_property
    def schema(self) -> Schema:
        """The questions and labels."""
        return schema_of(self._engine.description)

    @property
    def gaps(self) -> Gaps:
        """The reading of gaps that it predicts with."""
        return self._engine.gaps

    @property
    def retired(self) -> NDArray[np.bool_]:
        """A mask of the labels that a later code list has retired."""
        return self._engine.retired.copy()

    @property
    def id_columns(self) -> dict[str, str]:
        """The columns of the id and the visit, each with its name in a prediction."""
        names = (self.schema.id, *visit_columns(self.schema))
        return {name: self._engine.id_output(name) for name in names if name}

    def reading_gaps(self, gaps: Gaps | None, records: Records | None = None) -> Self:
        """The same model under a reading of gaps.

        Args:
            gaps: ``informative`` or ``ignored``, or None to leave the choice to each record.
            records: If ``gaps`` is None and these are all saved consultations, gaps are ignored.
        """
        if records is not None:
            gaps = gaps or self._engine.reading_for(records.columns)
        other = copy(self)
        other._engine = self._engine.reading(gaps)
        return other

    def in_consultations(self, gaps: Gaps | None = None) -> Self:
        """The same model under the reading of gaps that its consultations use.

        Args:
            gaps: By default they are ignored, where the model can.
        """
        return self.reading_gaps(consulting(self._engine, gaps, warn=False).gaps)

    def consult(self) -> plugdx_runtime.Consultation:
        """Start a consultation under this reading of gaps."""
        return plugdx_runtime.Consultation(self._engine)

    def require_labels(self, what: str) -> None:
        """Raise ``UserError`` if the model predicts something other than labels or a diagnosis.

        Args:
            what: The command or option that needs labels, for the message.
        """
        self._engine.require_labels(what)

    def options(self, reading: Keys) -> ReadOptions:
        """The options that a file is read with.

        Args:
            reading: Those that the user gave.
        """
        stored = self.schema.reading.for_later_files().model_dump()
        return checked(
            ReadOptions, stored | {k: x for k, x in reading.items() if k != "files"}, "reading"
        )

    def _options_for(self, source: Path | DataFrame, reading: Keys) -> ReadOptions:
        """In a folder of notes, a file's name is the id and its content the note's first field."""
        notes = [q.columns[0] for q in self.schema.questions if q.form == "tokens"]
        if notes and isinstance(source, Path) and holds_notes(source):
            reading = {**reading, "columns": [self.schema.id or "id", notes[0]]}
        return self.options(reading)

    def _expected(self) -> list[str]:
        names = [*self.schema.input_columns, *filter(None, [self.schema.id])]
        return [*names, *expected_headers(self.schema)]

    def _opening(
        self, data: Source, reading: Keys
    ) -> tuple[Path | DataFrame, ReadOptions, list[str]]:
        if not isinstance(data, DataFrame | str | os.PathLike):
            raise UserError(f"expected a DataFrame or a file's path, not a {type(data).__name__}")
        source = data if isinstance(data, DataFrame) else Path(data)
        return source, self._options_for(source, reading), self._expected()

    def read(self, data: Source, reading: Keys) -> Table:
        """A whole file, under the model's names for its columns and answers.

        Args:
            data: A DataFrame, or the path of a file or of a folder of notes.
            reading: How to read it.
        """
        (table,) = self._tables(data, reading, whole=True)
        return table

    def blocks(self, data: Source, reading: Keys) -> Iterator[Table]:
        """The same rows as ``read``, a block at a time so that memory does not grow.

        Args:
            data: A DataFrame, or the path of a file or of a folder of notes.
            reading: How to read it.
        """
        return self._tables(data, reading, needs_whole_file(self.schema))

    def inputs(self, table: Table, warn: bool = False) -> dict[str, Column]:
        """The cells of a table that the model reads, by column.

        Args:
            table: From ``read`` or ``blocks``.
            warn: Whether to warn of the questions that it has no column for.
        """
        columns = read_inputs(table, self.schema)
        if warn:
            warn_absent(table, self.schema, columns)
        return columns

    def run(self, columns: Mapping[str, Column], size: int) -> Predicted:
        """The model's results for some records, as arrays.

        Args:
            columns: From ``inputs``, or the ``columns`` of some ``Records``. Any may be absent.
            size: The number of records.
        """
        coder = self._engine.coder
        known = {GAPS_COLUMN, *self.schema.dates, *chain(*map(coder.columns_of, coder.questions))}
        for name, cells in columns.items():
            if name not in known:
                raise UserError(unknown("column of the model", name, self.schema.input_columns))
            if not isinstance(cells, np.ndarray) or len(cells) != size:
                raise UserError(f"the column '{name}' must be a NumPy array of {size} cells")
        return Predicted(self._engine, columns, size)

    def scored(self, records: Records, keep_unknown: bool = False) -> Scored:
        """The model's results beside the truth, as its outcome takes them for scoring.

        Args:
            records: Labelled records.
            keep_unknown: Whether to allow records whose outcome is unknown, so that the rows stay
                in line with a table's. Take those out before you score, or the scores are wrong.
        """
        if not (keep_unknown or records.known.all()):
            raise UserError(
                f"{records.source} has {(~records.known).sum()} records whose outcome is unknown. "
                "Score only the others, which records.take(records.known) gives"
            )
        return predict_records(self._engine, records)

    def _tables(self, data: Source, reading: Keys, whole: bool) -> Iterator[Table]:
        given, attached = self._opening(data, reading), self._attached(reading)
        blocks: Iterable[Table]
        if (table := self._through_dataset(*given)) is not None:
            blocks = [table]
        else:
            blocks = [read_table(*given)] if whole else stream_table(*given)
        for index, block in enumerate(blocks):
            block = replace(block, attached={**block.attached, **attached}) if attached else block
            yield arranged(block, self.schema, warn=index == 0)

    def _attached(self, reading: Keys) -> dict[str, Attached]:
        """The files of ``--with``. They share the records' encoding and decimal mark."""
        names = [question.name for question in self.schema.questions if "file" in question.options]
        given, options = reading.get("files") or {}, self.options(reading)
        for name in given.keys() - set(names):
            raise UserError(f"--with: {unknown('question that takes a file', name, names)}")
        return {
            name: Attached(x if isinstance(x, DataFrame) else Path(x), options.for_attached())
            for name, x in given.items()
        }

    def _through_dataset(
        self, source: Path | DataFrame, options: ReadOptions, expect: list[str]
    ) -> Table | None:
        """None if the file is to be read as it is."""
        return None

    def stream(
        self, path: Path, reading: Keys, evidence: bool = False, top: int | None = None
    ) -> Iterator[tuple[Table, DataFrame]]:
        """Each block of a file with its predictions, in constant memory.

        After the last block, it checks that the file is like the model's training records. So
        take every block before you use any.

        Args:
            path: The file.
            reading: How to read it.
            evidence: Add the spans of text behind each label.
            top: Give this many likeliest labels, in place of a column for each.
        """
        shift = GrossShift(self._engine)
        for index, table in enumerate(self.blocks(path, reading)):
            yield table, self._predict(table, index == 0, evidence, top, shift)
        shift.check("--gaps {}")

    def _predict(
        self,
        table: Table,
        first: bool = True,
        evidence: bool = False,
        top: int | None = None,
        shift: GrossShift | None = None,
    ) -> DataFrame:
        columns = self.inputs(table, warn=first)
        with reading_once():
            coded = self._engine.code(columns, len(table))
            if shift:
                shift.add(table, columns, coded)
        if first:
            self._engine.warn_if_uncovered(coded)
        output = self._engine.predictions(coded, columns, top)
        names = self.id_columns | {REFERENCE: REFERENCE}
        output = {x: table.texts(c) for n, x in names.items() if (c := table.find(n))} | output
        if evidence:
            if not self._engine.coder.texts:
                raise UserError(
                    "evidence shows the words behind a label, and this model reads no text"
                )
            rows = zip(*columns.values(), strict=True)
            spans = (
                evidence_for(self._engine, dict(zip(columns, row, strict=True))) for row in rows
            )
            output["evidence"] = np.array(
                [json.dumps(s, ensure_ascii=False) for s in spans], object
            )
        return DataFrame(output)


class StoredModel(Predictor):
    """A model as commands work with it. ``open_model`` gives one.

    >>> model = plugdx.models.open_model("fever")
    >>> model.require_labels("top"), model.require_outcome()
    (None, None)
    >>> table = model.read("visits.csv", {})
    >>> model.run(model.inputs(table), len(table)).probabilities.shape
    (200, 2)
    >>> [len(block) for block in model.blocks("visits.csv", {})], model.options({}).sheet
    ([200], None)
    >>> [(_, predictions)] = model.stream(Path("visits.csv"), {})
    >>> model.identified(predictions)["model_name"][0]
    'fever'
    >>> records = plugdx.records.read_records(table, model.schema)
    >>> model.scores(records)["auroc"] > 0.8, model.overlap(records)
    (True, None)
    >>> model.scored(records).assigned.shape
    (200, 2)
    >>> model.reading_gaps("ignored").gaps, model.in_consultations().consult().done
    ('ignored', False)
    """

    def __init__(self, runtime: plugdx_runtime.Model) -> None:
        super().__init__(engine_of(runtime))
        self.runtime, self.folder, self.manifest = runtime, runtime.folder, runtime.manifest
        self.name: str = self.folder.resolve().name
        """Its name in the registry, or else the folder's."""
        self.version: str = ""
        """Its version in the registry, if it came from there."""

    @property
    def fingerprint(self) -> str:
        """What identifies the model in predictions, reviews and MLflow."""
        return fingerprint(self.manifest)

    @property
    def outcome(self) -> Outcome:
        """Its outcome plugin, which reads and scores the truth."""
        self.require_outcome()
        return outcome_of(self.schema)

    def scores(self, records: Records) -> Scores:
        """The outcome's scores on the records whose outcome is known, and their number.

        Args:
            records: Labelled records.
        """
        if not records.known.any():
            raise UserError(f"none of these records of {records.source} has a known outcome")
        return scores_of(self.outcome, self.scored(records.take(records.known)))

    def overlap(self, records: Records, strict: bool = False) -> str | None:
        """A warning's text if the model was trained on many of the records, and otherwise None.

        Args:
            records: Labelled records.
            strict: Whether to find smaller shares too, at about one false alarm in 500.
        """
        return overlap(self.manifest["data"], records, self.schema, strict)

    def _tables(self, data: Source, reading: Keys, whole: bool) -> Iterator[Table]:
        warn_of_namesakes(self.manifest)
        return super()._tables(data, reading, whole)

    def _through_dataset(
        self, source: Path | DataFrame, options: ReadOptions, expect: list[str]
    ) -> Table | None:
        """Through the dataset plugin that the model was trained with, if it is installed."""
        stored = dict(self.manifest["config"]["data"])
        if not is_installed("dataset", name := stored.pop("type")):
            return None
        read = cache(lambda: read_table(source, options, expect))
        try:
            table = plugin_class("dataset", name).read_later(stored, source, read)
        except NotLoaded as error:
            if not any(map(read().find, self.schema.input_columns)):
                raise
            message = f"{error}. It has the model's own columns, so they are read as they are"
            warnings.warn(message, DataWarning, stacklevel=2)
            return read()
        return read_table(table, self.schema.reading) if isinstance(table, DataFrame) else table

    def require_outcome(self) -> None:
        """Raise ``UserError`` if the outcome's plugin is not installed. Only scoring needs it."""
        for used in self.manifest["plugins"]:
            if used["kind"] == "outcome":
                require_installed(used, self.folder)

    def identified(self, predictions: DataFrame) -> DataFrame:
        """Predictions with columns for the model's name, version and fingerprint.

        Args:
            predictions: From ``stream``.
        """
        return predictions.assign(**identity_columns(self.manifest, self.name, self.version))
