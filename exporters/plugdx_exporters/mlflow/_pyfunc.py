"""Lets MLflow load a plugdx model. It is copied into each logged model, beside the runtime."""

import csv
import io
import sys
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from mlflow.exceptions import MlflowException

import plugdx_runtime


@dataclass
class _Request:
    """A request as it was sent. MLflow quotes it in every error, so it shows none of its data."""

    data: Any = field(repr=False)

    def __str__(self) -> str:
        return "request"


class _Served:
    def __init__(self, folder: str) -> None:
        self._model = plugdx_runtime.load(folder)

    def predict(self, data: Any, params: Mapping[str, Any] | None = None) -> pd.DataFrame:
        """An unknown field or a bad value is an error that names it, and over HTTP status 400."""
        try:
            predictions = self._model.predict(_records(data), strict=True)
        except plugdx_runtime.UserError as error:
            raise MlflowException.invalid_parameter_value(str(error)) from None
        frame = pd.DataFrame(predictions)
        if (name := self._model.manifest["schema"]["id"]) and name in frame:
            frame[name] = pd.Series([row[name] for row in predictions], dtype=object)
        return frame.set_axis(data.index) if isinstance(data, pd.DataFrame) else frame


def _load_pyfunc(folder: str) -> _Served:
    if server := sys.modules.get("mlflow.pyfunc.scoring_server"):
        _keep_requests_as_sent(server)
    return _Served(folder)


def _keep_requests_as_sent(server: Any) -> None:
    """Replace the scoring server's two parsers, for models without an input signature.

    With a signature they drop a misspelt field. Without one they read the code 042 as 42 and
    the answer None as missing, and merge ``instances`` that have different fields.
    """
    parse_csv, parse_json = server.parse_csv_input, server.infer_and_parse_data
    if parse_csv.__module__ == __name__:
        return

    csv.field_size_limit(max(csv.field_size_limit(), 1_000_000))  # the longest note in a file

    def csv_as_sent(csv_input: Any, schema: Any = None) -> Any:
        return parse_csv(csv_input, schema) if schema else _Request(_read_csv(csv_input))

    def json_as_sent(data: Any, schema: Any = None) -> Any:
        if schema or len(data) != 1:
            return parse_json(data, schema)
        ((form, content),) = data.items()
        if form != "dataframe_split":
            return _Request(content)
        frame = parse_json(data)
        _check_rows(content["data"], frame.shape[1])
        return _Request(frame)

    server.parse_csv_input, server.infer_and_parse_data = csv_as_sent, json_as_sent


def _read_csv(source: io.StringIO | str) -> pd.DataFrame:
    try:
        rows = pd.read_csv(
            source, header=None, dtype=str, na_filter=False, skip_blank_lines=False, engine="python"
        )
    except ValueError as error:
        raise MlflowException.invalid_parameter_value(f"the CSV is malformed: {error}") from None
    # Unlike the C engine, this one tells an absent cell from an empty one.
    _check_rows((row.dropna() for _, row in rows[1:].iterrows()), rows.shape[1])
    return rows[1:].set_axis(list(rows.iloc[0]), axis=1)


def _check_rows(rows: Iterable[Any], width: int) -> None:
    """pandas pads a short row at its end, wherever the cell was left out."""
    for number, row in enumerate(rows, 1):
        if isinstance(row, list | pd.Series) and 0 < len(row) < width:
            message = f"record {number} has {len(row)} values for {width} fields"
            raise MlflowException.invalid_parameter_value(message)


def _records(data: Any) -> list[Mapping[str, Any]]:
    """From a DataFrame, a list of records, one record, or a mapping of columns."""
    if isinstance(data, _Request):
        data = data.data
    if isinstance(data, pd.DataFrame):
        for name in data.columns[data.columns.duplicated()]:
            raise plugdx_runtime.UserError(f"the field '{name}' is given twice")
        rows = data.astype(object).where(data.notna(), None).to_numpy().tolist()
        names = list(data.columns)
        return [dict(zip(names, row, strict=True)) for row in rows]
    if isinstance(data, Mapping):
        if not (data and all(isinstance(value, list | np.ndarray) for value in data.values())):
            return [data]
        if len(set(map(len, data.values()))) == 1:
            return [dict(zip(data, row, strict=True)) for row in zip(*data.values(), strict=True)]
    if isinstance(data, list) and all(isinstance(record, Mapping) for record in data):
        return data
    raise plugdx_runtime.UserError("expected records with named fields, or columns of one length")
