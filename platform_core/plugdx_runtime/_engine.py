"""The one path from raw records to predictions."""

import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _cells
from ._answers import BadCell, Column
from ._coding import Coded, Coder, Feed
from ._entries import Description, Record
from ._errors import DataWarning, UserError
from ._outcome import COVERAGE, Decision, OneDiagnosis, differentials
from ._text import TextCoder

#: Gives the named outputs of a graph for its inputs; None names them all.
RunGraph = Callable[[Sequence[str] | None, Feed], list[NDArray[np.float32]]]

_OUTPUTS = {"labels", "risk", "abstain", "flags", "evidence"}
_OUTPUTS |= {"ranking", "ranking_p", "differential", "sure"}


class Engine:
    """Codes records, runs a graph on them, and decides. The graph is exported, or just fitted."""

    def __init__(
        self, description: Description, vocabularies: Mapping[str, object], run: RunGraph
    ) -> None:
        self.description, self.run = description, run
        self.labels = list(description["schema"]["labels"])
        self.thresholds = np.array(description["thresholds"], np.float32)
        self.decision = OneDiagnosis() if description["schema"].get("exclusive") else Decision()
        texts = [TextCoder(text, vocabularies[text["name"]]) for text in description["texts"]]
        self.coder = Coder(description["schema"]["questions"], texts)

    def id_output(self, name: str) -> str:
        """The name under which an id column stands beside a prediction's own columns."""
        taken = name in _OUTPUTS or (name.startswith("p_") and name[2:] in self.labels)
        return f"input_{name}" if taken else name

    def predict(self, records: Iterable[Record], strict: bool = False) -> list[dict[str, Any]]:
        if isinstance(records, Mapping):
            raise UserError("predict takes a list of records; put a single one in a list")
        records = list(records)
        if not all(hasattr(record, "keys") for record in records):
            raise UserError(
                "predict takes a list of dicts. For a DataFrame or a file, use plugdx.load"
            )
        columns = self.columns(records, strict)
        output = self.predictions(self.code(columns, len(records)))
        if (name := self.description["schema"]["id"]) and name in columns:
            output = {self.id_output(name): columns[name], **output}
        rows = zip(*(column.tolist() for column in output.values()), strict=True)
        return [dict(zip(output, row, strict=True)) for row in rows]

    def columns(self, records: Sequence[Record], strict: bool) -> dict[str, Column]:
        schema = self.description["schema"]
        others = [schema["id"], schema["patient"], schema["label_column"], *schema["ignored"]]
        names = {_cells.fold(name): name for name in (*others, *self.labels) if name}
        names |= self.coder.columns
        columns: dict[str, Column] = {}
        unknown = []
        for key in dict.fromkeys(key for record in records for key in record):
            name = names.get(_cells.fold(str(key)))
            if name is None:
                unknown.append(repr(key))
                continue
            column = columns.setdefault(name, np.full(len(records), None))
            blank = (
                self.coder.questions[name].get("blank") if name in self.coder.questions else None
            )
            for row, record in enumerate(records):
                cell = record.get(key)
                if blank and key in record and not _cells.spell(cell):
                    cell = blank
                if cell is None:
                    continue
                if column[row] is not None:
                    raise UserError(f"record {row + 1} gives '{name}' twice")
                if isinstance(cell, Iterable) and not isinstance(cell, str):
                    raise UserError(f"record {row + 1}, '{name}': expected a single value")
                column[row] = cell
        if unknown:
            message = f"the model has no question named {', '.join(unknown)}"
            if strict or not columns.keys() & set(self.coder.columns.values()):
                raise UserError(message)
            warnings.warn(f"{message}; left out", DataWarning, stacklevel=4)
        return columns

    def code(self, columns: Mapping[str, Column], size: int) -> Coded:
        try:
            coded = self.coder.code(columns, size)
        except BadCell as bad:
            raise UserError(f"record {bad.row + 1}, '{bad.question}': the value {bad}") from None
        if self.description.get("learned", True):
            return coded
        return replace(coded, flags={**coded.flags, "nothing_learned": np.ones(size, bool)})

    def score(self, coded: Coded) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
        """Probabilities ``[record, label]`` and risks ``[record]``, straight from the graph."""
        probabilities = np.empty((len(coded), len(self.labels)), np.float32)
        risk = np.empty(len(coded), np.float32)
        for rows in coded.batches():
            probabilities[rows], risk[rows] = self.run(["probabilities", "risk"], coded.feed(rows))
        if not (np.isfinite(probabilities).all() and np.isfinite(risk).all()):
            raise UserError("the model's graph gave a result that is not a number")
        return probabilities, risk

    def assigned(self, probabilities: NDArray[np.float32]) -> NDArray[np.bool_]:
        return self.decision.assigned(probabilities, self.thresholds)

    def given(self, coded: Coded, probabilities: NDArray[np.float32]) -> NDArray[np.bool_]:
        """The assigned labels, but none where there is nothing to go on. Format 1 gave some."""
        grounded = coded.usable & self.description.get("learned", True)
        grounded |= self.description.get("format_version") == 1
        return self.assigned(probabilities) & grounded[:, None]

    def predictions(self, coded: Coded) -> dict[str, Column]:
        """The columns of a prediction, without the id."""
        probabilities, risk = self.score(coded)
        learned, cutoff = self.description.get("learned", True), self.description["cutoff"]
        abstain = ~(coded.readable & learned)
        risk[abstain] = 1
        if cutoff is not None:
            abstain |= coded.flagged | (risk > np.float32(cutoff))
        flags = {**coded.flags, "no_input": ~coded.usable}
        return {
            **{f"p_{label}": probabilities[:, i] for i, label in enumerate(self.labels)},
            "labels": _joined(self.labels, self.given(coded, probabilities)),
            **self._differential(coded, probabilities),
            "risk": risk,
            "abstain": abstain,
            "flags": _joined(list(flags), np.stack(list(flags.values()), axis=1)),
        }

    def _differential(self, coded: Coded, probabilities: NDArray[np.float32]) -> dict[str, Column]:
        """For one diagnosis. A record that gets no label gets no list either."""
        if not isinstance(self.decision, OneDiagnosis):
            return {}
        order, lengths = differentials(probabilities, self.description.get("coverage", COVERAGE))
        lengths *= self.given(coded, probabilities).any(axis=1)
        names = np.array(self.labels, object)
        lists = ["|".join(names[own[:length]]) for own, length in zip(order, lengths, strict=True)]
        return {"differential": np.array(lists, object)}


def _joined(names: Sequence[str], chosen: NDArray[np.bool_]) -> Column:
    """Each row's chosen names joined by ``|``, built once for each distinct choice."""
    packed = np.packbits(chosen, axis=1)
    width = packed.shape[1]
    keys = np.ascontiguousarray(packed).view(np.uint8 if width == 1 else f"V{width}").ravel()
    _, first, index = np.unique(keys, return_index=True, return_inverse=True)
    texts = ["|".join(names[i] for i in np.flatnonzero(chosen[row]).tolist()) for row in first]
    return np.array(texts, object)[index]
