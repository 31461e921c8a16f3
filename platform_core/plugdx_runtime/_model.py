"""A loaded model: the one path from raw records to predictions."""

import json
import os
import warnings
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _cells
from ._answers import BadCell, Column
from ._coding import Coded, Coder
from ._consultation import Consultation
from ._errors import DataWarning, UserError
from ._evidence import evidence
from ._manifest import GRAPH, read_manifest
from ._session import Device, open_session
from ._text import TextCoder


def load(
    folder: str | os.PathLike[str], *, device: Device = "cpu", threads: int | None = None
) -> "Model":
    """Open a model folder or an ``onnx`` export. ``threads`` defaults to one for each core."""
    return Model(Path(folder), device, threads)


class Model:
    """An exported model. Get one from :func:`load`."""

    def __init__(self, folder: Path, device: Device, threads: int | None) -> None:
        self.folder = folder
        self.manifest = read_manifest(folder)
        self._schema = self.manifest["schema"]
        self.labels: list[str] = list(self._schema["labels"])
        self._thresholds = np.array(self.manifest["thresholds"], np.float32)
        texts = [
            TextCoder(text, json.loads((folder / text["vocabulary"]).read_bytes()))
            for text in self.manifest["texts"]
        ]
        self._coder = Coder(self._schema["questions"], texts)
        self._session, self.provider = open_session(folder / GRAPH, device, threads)

    def predict(
        self, records: Iterable[Mapping[str, Any]], *, strict: bool = False
    ) -> list[dict[str, Any]]:
        """One dict for each record: the id, ``p_<label>``, labels, risk, abstain and flags.

        A key that the model does not know is a warning, or with ``strict`` an error.
        """
        if isinstance(records, Mapping):
            raise UserError("predict takes a list of records; put a single one in a list")
        records = list(records)
        if not all(hasattr(record, "keys") for record in records):
            raise UserError(
                "predict takes a list of dicts. For a DataFrame or a file, use plugdx.load"
            )
        columns = self._columns(records, strict)
        output = self._predictions(self._code(columns, len(records)))
        if self._schema["id"] in columns:
            output = {self._schema["id"]: columns[self._schema["id"]], **output}
        rows = zip(*(column.tolist() for column in output.values()), strict=True)
        return [dict(zip(output, row, strict=True)) for row in rows]

    def consult(self) -> Consultation:
        """Start a consultation with no answers."""
        return Consultation(self)

    def evidence(self, record: Mapping[str, Any]) -> dict[str, list[dict[str, Any]]]:
        """For each label assigned to a record, the spans of text that drove it, strongest first.

        A span has the keys ``column``, ``start``, ``end``, ``text`` and ``weight``.
        """
        return evidence(self, record)

    def _columns(self, records: Sequence[Mapping[str, Any]], strict: bool) -> dict[str, Column]:
        schema = self._schema
        others = [schema["id"], schema["patient"], schema["label_column"], *schema["ignored"]]
        names = {_cells.fold(name): name for name in (*others, *self.labels) if name}
        names |= self._coder.columns
        columns: dict[str, Column] = {}
        unknown = []
        for key in dict.fromkeys(key for record in records for key in record):
            name = names.get(_cells.fold(str(key)))
            if name is None:
                unknown.append(repr(key))
                continue
            column = columns.setdefault(name, np.full(len(records), None))
            for row, record in enumerate(records):
                if (cell := record.get(key)) is None:
                    continue
                if column[row] is not None:
                    raise UserError(f"record {row + 1} gives '{name}' twice")
                if isinstance(cell, Iterable) and not isinstance(cell, str):
                    raise UserError(f"record {row + 1}, '{name}': expected a single value")
                column[row] = cell
        if unknown:
            message = f"the model has no question named {', '.join(unknown)}"
            if strict or not columns.keys() & set(self._coder.columns.values()):
                raise UserError(message)
            warnings.warn(f"{message}; left out", DataWarning, stacklevel=3)
        return columns

    def _code(self, columns: Mapping[str, Column], size: int) -> Coded:
        try:
            return self._coder.code(columns, size)
        except BadCell as bad:
            raise UserError(f"record {bad.row + 1}, '{bad.question}': the value {bad}") from None

    def _score(self, coded: Coded) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
        """Probabilities ``[record, label]`` and risks ``[record]``, straight from the graph."""
        probabilities = np.empty((len(coded), len(self.labels)), np.float32)
        risk = np.empty(len(coded), np.float32)
        for rows in coded.batches():
            probabilities[rows], risk[rows] = self._session.run(
                ["probabilities", "risk"], coded.feed(rows)
            )
        if not (np.isfinite(probabilities).all() and np.isfinite(risk).all()):
            raise UserError(f"{self.folder / GRAPH} gave a result that is not a number")
        return probabilities, risk

    def _predictions(self, coded: Coded) -> dict[str, Column]:
        """The columns of a prediction, without the id."""
        probabilities, risk = self._score(coded)
        unusable, cutoff = ~coded.usable, self.manifest["cutoff"]
        risk[unusable] = 1
        flags = {**coded.flags, "no_input": unusable}
        return {
            **{f"p_{label}": probabilities[:, i] for i, label in enumerate(self.labels)},
            "labels": _joined(self.labels, probabilities >= self._thresholds),
            "risk": risk,
            "abstain": unusable if cutoff is None else unusable | (risk > np.float32(cutoff)),
            "flags": _joined(list(flags), np.stack(list(flags.values()), axis=1)),
        }


def _joined(names: Sequence[str], chosen: NDArray[np.bool_]) -> Column:
    """Each row's chosen names joined by ``|``, built once for each distinct choice."""
    packed = np.packbits(chosen, axis=1)
    width = packed.shape[1]
    keys = np.ascontiguousarray(packed).view(np.uint8 if width == 1 else f"V{width}").ravel()
    _, first, index = np.unique(keys, return_index=True, return_inverse=True)
    texts = ["|".join(names[i] for i in np.flatnonzero(chosen[row]).tolist()) for row in first]
    return np.array(texts, object)[index]
