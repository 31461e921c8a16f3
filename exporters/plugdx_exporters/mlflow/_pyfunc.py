"""Lets MLflow load a plugdx model. It is copied into each logged model, beside the runtime."""

import csv
import io
import json
import sys
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import mlflow.pyfunc
import numpy as np
import pandas as pd
import yaml
from mlflow.exceptions import MlflowException

import plugdx_runtime
from plugdx_runtime.internal import Gaps, Record, engine_of
from plugdx_runtime.internal.manifest import identity_columns

PARAMETERS: dict[str, Any] = {
    "evidence": False,
    "identify": False,
    "gaps": "",
    "top": 0,
    "consult": False,
}
"""What a request may give under ``params``, with the defaults."""

_FORMS = ("dataframe_records", "dataframe_split", "instances", "inputs")
_refusal = MlflowException.invalid_parameter_value  # over HTTP, status 400


@dataclass
class _Request:
    """A request as it was sent. MLflow quotes it in every error, so it shows none of its data."""

    data: Any = field(repr=False)

    def __str__(self) -> str:
        return "request"


class _Served:
    def __init__(self, folder: Path) -> None:
        self._model = plugdx_runtime.load(folder)
        self._name = _name_and_version(folder.parents[1])

    def predict(self, data: Any, params: Mapping[str, Any] | None = None) -> pd.DataFrame:
        """An unknown field or a bad value is an error that names it."""
        try:
            predictions = self._predict(_records(data), **PARAMETERS | dict(params or {}))
        except plugdx_runtime.UserError as error:
            raise _refusal(str(error)) from None
        frame = pd.DataFrame(predictions)
        name = engine_of(self._model).id_output(self._model.manifest["schema"]["id"] or "")
        if name in frame:
            frame[name] = pd.Series([row[name] for row in predictions], dtype=object)
        return frame.set_axis(data.index) if isinstance(data, pd.DataFrame) else frame

    def _predict(
        self,
        records: list[Record],
        evidence: bool,
        identify: bool,
        gaps: Gaps,
        top: int,
        consult: bool,
    ) -> list[dict[str, Any]]:
        if evidence and not self._model.manifest["texts"]:
            raise _refusal("evidence shows the words behind a label, and this model reads no text")
        states: list[dict[str, Any]] = [{}] * len(records)
        if consult and records:
            consulted = [self._consult(x, gaps, row) for row, x in enumerate(records, 1)]
            records, states = [x for x, _ in consulted], [state for _, state in consulted]
            gaps = records[0]["plugdx_gaps"]
        predictions = self._model.predict(records, strict=True, gaps=gaps or None, top=top or None)
        identity = identity_columns(self._model.manifest, *self._name) if identify else {}
        for record, row, state in zip(records, predictions, states, strict=True):
            if evidence:
                row["evidence"] = json.dumps(self._model.evidence(record), ensure_ascii=False)
            row |= state | identity
        return predictions

    def _consult(self, record: Record, gaps: Gaps, row: int) -> tuple[Record, dict[str, Any]]:
        """The record without its set-aside answers, and what a consultation would do next."""
        if self._model.manifest["pipeline"] != "modn":
            raise _refusal("a consultation asks questions, and this model only codes notes")
        visit, schema = self._model.consult(gaps or None), self._model.manifest["schema"]
        ids = {name: x for name, x in record.items() if name in (schema["id"], schema["patient"])}
        skipped = record.get("plugdx_skipped") or []
        try:
            for question in skipped if isinstance(skipped, list) else str(skipped).split("|"):
                visit.skip(question)
            for question, value in record.items():
                is_empty = value is None or (isinstance(value, str) and not value)
                if not (is_empty or question in ids or str(question).startswith("plugdx_")):
                    visit.answer(question, value)
        except plugdx_runtime.UserError as error:
            raise _refusal(f"record {row}, {error}") from None
        lists = {"next": visit.suggest(), "alerts": visit.alerts, "unchecked": visit.unchecked}
        lists["set_aside"] = list(visit.set_aside)
        state = {key: "|".join(names) for key, names in lists.items()}
        return ids | visit.record, {**state, "done": visit.done}


def _name_and_version(root: Path) -> tuple[str, str]:
    """MLflow tells a model nothing of its address, so registering leaves a file beside it."""
    if (registered := root / "registered.json").exists():
        found = json.loads(registered.read_bytes())
        return found["name"], found["version"]
    return yaml.safe_load((root / "MLmodel").read_bytes())["metadata"]["name"], ""


def _load_pyfunc(folder: str) -> _Served:
    if mlflow.pyfunc._validate_prediction_input.__module__ != __name__:
        _keep_every_field()
    server = sys.modules.get("mlflow.pyfunc.scoring_server")
    if server and server.invocations.__module__ != __name__:
        _keep_requests_as_sent(server)
    return _Served(Path(folder))


def _keep_every_field() -> None:
    """MLflow drops a field that the signature lacks, so a misspelt one would pass as unanswered."""
    validate: Any = mlflow.pyfunc._validate_prediction_input

    def unenforced(
        data: Any, params: Any, input_schema: Any, params_schema: Any, flavor: Any = None
    ) -> Any:
        schema = None if flavor == __name__ else input_schema
        return validate(data, params, schema, params_schema, flavor)

    mlflow.pyfunc._validate_prediction_input = unenforced


def _keep_requests_as_sent(server: Any) -> None:
    """Replace the scoring server's parsers, for plugdx's models.

    With a signature they drop a misspelt field. Without one they read the code 042 as 42, the
    answer None as missing and a long id as a float, merge ``instances`` that have different
    fields, drop unknown parameters, and quote a request that they cannot parse.
    """
    invoke, parse_json = server.invocations, server._parse_json_data
    parse_csv = server.parse_csv_input
    csv.field_size_limit(max(csv.field_size_limit(), 1_000_000))  # the longest note in a file

    def is_ours(metadata: Any) -> bool:
        return bool(metadata.flavors["python_function"]["loader_module"] == __name__)

    def invocations(data: Any, content_type: str, model: Any, input_schema: Any) -> Any:
        media_type = content_type.partition(";")[0].strip()
        if media_type == server.CONTENT_TYPE_CSV and isinstance(data, bytes):
            try:
                data = data.decode()
            except UnicodeDecodeError as error:
                raise _refusal(f"the CSV is not UTF-8, from byte {error.start}") from None
        return invoke(data, content_type, model, None if is_ours(model.metadata) else input_schema)

    def csv_as_sent(csv_input: Any, schema: Any = None) -> Any:
        return parse_csv(csv_input, schema) if schema else _Request(_read_csv(csv_input))

    def json_as_sent(data: Any, metadata: Any, input_schema: Any) -> Any:
        if not is_ours(metadata):
            return parse_json(data, metadata, input_schema)
        content, params = _read_json(data)
        return server.ParsedJsonInput(_Request(content), params, False)

    def parquet_as_sent(parquet_input: Any) -> Any:
        return _Request(_read_parquet(parquet_input))

    server.invocations, server.parse_csv_input = invocations, csv_as_sent
    server._parse_json_data, server.parse_parquet_input = json_as_sent, parquet_as_sent


def _read_csv(source: io.StringIO | str) -> pd.DataFrame:
    try:
        rows = pd.read_csv(
            source, header=None, dtype=str, na_filter=False, skip_blank_lines=False, engine="python"
        )
    except ValueError as error:
        raise _refusal(f"the CSV is malformed: {error}") from None
    # Unlike the C engine, this one tells an absent cell from an empty one.
    _check_rows((row.dropna() for _, row in rows[1:].iterrows()), rows.shape[1])
    return rows[1:].set_axis(list(rows.iloc[0]), axis=1)


def _read_parquet(source: io.BytesIO) -> pd.DataFrame:
    try:
        return pd.read_parquet(source, dtype_backend="pyarrow")
    except (OSError, ValueError):
        raise _refusal("the request is not a readable Parquet file") from None


def _read_json(text: str | bytes) -> tuple[Any, dict[str, Any]]:
    """The records, and the parameters."""
    try:
        request = json.loads(text)
    except ValueError as error:  # its message gives the place, and none of the text
        raise _refusal(f"the JSON is malformed: {error}") from None
    forms = [form for form in _FORMS if isinstance(request, dict) and form in request]
    if len(forms) != 1:
        raise _refusal(f"the JSON must be an object with exactly one of {', '.join(_FORMS)}")
    params = {} if request.get("params") is None else request["params"]
    if not isinstance(params, dict) or request.keys() & PARAMETERS.keys():
        raise _refusal('parameters go in an object of their own: "params": {"evidence": true}')
    for name in params.keys() - PARAMETERS.keys():
        raise _refusal(f"unknown parameter '{name}'. Known: {', '.join(PARAMETERS)}")
    content = request[forms[0]]
    return _read_split(content) if forms == ["dataframe_split"] else content, params


def _read_split(content: Any) -> pd.DataFrame:
    try:
        frame = pd.DataFrame(**content, dtype=object)
        _check_rows(content["data"], frame.shape[1])
    except (KeyError, TypeError, ValueError):
        raise _refusal("dataframe_split takes 'columns', and 'data' with rows as long") from None
    return frame


def _check_rows(rows: Iterable[Any], width: int) -> None:
    """pandas pads a short row at its end, wherever the cell was left out."""
    for number, row in enumerate(rows, 1):
        if isinstance(row, list | pd.Series) and 0 < len(row) < width:
            raise _refusal(f"record {number} has {len(row)} values for {width} fields")


def _records(data: Any) -> list[Record]:
    """Records from a DataFrame, a list of records, one record, or a mapping of columns."""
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
