"""A trained model, for DataFrames and files. It predicts through ``plugdx_runtime``."""

import json
import os
import re
from collections.abc import Iterator, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from pandas import DataFrame

import plugdx_runtime
from plugdx_runtime import UserError
from plugdx_runtime.internal import Device

from .._plugins.lookup import checked
from .._records.records import Records, read_inputs, read_records, warn_absent
from .._records.schema import Schema
from .._tables import ReadOptions, Table, read_table, stream_table

Source = DataFrame | str | os.PathLike[str]


def load(
    model: str | os.PathLike[str], *, device: Device = "cpu", threads: int | None = None
) -> "Model":
    """Open a model folder, or an MLflow address such as ``models:/fever@champion``."""
    if re.match(r"(models|runs):/", str(model)):
        from .._tracking import download

        model = download(str(model))
    return Model(plugdx_runtime.load(model, device=device, threads=threads))


class Model:
    """Get one from ``plugdx.train`` or ``plugdx.load``."""

    def __init__(self, runtime: plugdx_runtime.Model) -> None:
        self._runtime = runtime
        self.folder: Path = runtime.folder
        self.manifest: Mapping[str, Any] = runtime.manifest
        self.labels: list[str] = runtime.labels

    def __repr__(self) -> str:
        return f"<plugdx {self.manifest['pipeline']} model in {self.folder}>"

    def predict(self, data: Source, *, evidence: bool = False, **reading: Any) -> DataFrame:
        """One row for each of a DataFrame or file: id, ``p_<label>``, labels, risk, abstain, flags.

        ``evidence`` adds a column of JSON: the spans of text behind each assigned label. Other
        keywords say how to read a file, as under ``data`` in a config, such as ``sheet``.
        """
        table = self._read(data, reading)
        predictions = self._predict(table, True, evidence)
        if isinstance(data, DataFrame):
            predictions.index = data.index
            if self._schema.id and (found := table.find(self._schema.id)) in data.columns:
                predictions[self._schema.id] = data[found].array  # in the type that it came in
        return predictions

    def consult(self) -> plugdx_runtime.Consultation:
        """Start a consultation with no answers."""
        return self._runtime.consult()

    @cached_property
    def _schema(self) -> Schema:
        return Schema(**self.manifest["schema"])

    def _options(self, reading: Mapping[str, Any]) -> ReadOptions:
        stored = self._schema.reading.for_later_files().model_dump()
        return checked(ReadOptions, stored | dict(reading), "reading")

    def _expected(self) -> list[str]:
        return [*self._schema.input_columns, *filter(None, [self._schema.id])]

    def _read(self, data: Source, reading: Mapping[str, Any]) -> Table:
        if not isinstance(data, DataFrame | str | os.PathLike):
            raise UserError(f"expected a DataFrame or a file's path, not a {type(data).__name__}")
        source = data if isinstance(data, DataFrame) else Path(data)
        return read_table(source, self._options(reading), self._expected())

    def _records(self, table: Table) -> Records:
        return read_records(table, self._schema)

    def _stream(
        self, path: Path, reading: Mapping[str, Any], evidence: bool = False
    ) -> Iterator[tuple[Table, DataFrame]]:
        """Each block of a file with its predictions, in constant memory."""
        for index, table in enumerate(stream_table(path, self._options(reading), self._expected())):
            yield table, self._predict(table, index == 0, evidence)

    def _predict(self, table: Table, first: bool, evidence: bool = False) -> DataFrame:
        schema = self._schema
        columns = read_inputs(table, schema)
        if first:
            warn_absent(table, schema, columns)
        output = self._runtime._predictions(self._runtime._code(columns, len(table)))
        if schema.id and (found := table.find(schema.id)):
            output = {schema.id: table.texts(found), **output}
        if evidence:
            if not self.manifest["texts"]:
                raise UserError("evidence is spans of text, and this model reads none")
            rows = zip(*columns.values(), strict=True)
            spans = (self._runtime.evidence(dict(zip(columns, row, strict=True))) for row in rows)
            output["evidence"] = np.array(
                [json.dumps(s, ensure_ascii=False) for s in spans], object
            )
        return DataFrame(output)
