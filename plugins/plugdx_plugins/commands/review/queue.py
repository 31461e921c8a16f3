"""The records that a model leaves open, riskiest first, with what a person needs to decide them."""

import re
import warnings
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import logit

from plugdx.data import Schema, Table, check_format, fold, table_of_rows, write_table
from plugdx.inputs import Column, spell
from plugdx.models import Predicted, StoredModel
from plugdx.records import Places, Reviewed, holds_record
from plugdx_runtime import DataWarning, UserError

from .overwriting import refuse_to_overwrite
from .skipping import Skipping

Block = tuple[Table, pd.DataFrame]
_Reasons = dict[str, list[tuple[float, str]]]
"""For one record: label -> (weight in log odds, what to show)."""

_SUGGESTIONS, _REASONS = 5, 3
_LEAST_WEIGHT = 0.05
_OWN = {
    "row",
    "file_row",
    "risk",
    "labels",
    "sure",
    Reviewed.SUGGESTIONS,
    "evidence",
    "flags",
    Reviewed.DECISION,
}
# Excel's cells are limited. A reader trims them, so a note is not cut at a space if it can help it.
_CELL = re.compile(r".{1,16000}\Z|.{0,15999}\S(?=\S)|.{1,16000}", re.DOTALL)
_RESTS_ON = {
    "denied": "only denied",
    "family": "only in a relative",
    "hypothetical": "only hypothetical",
}


class Queue:
    """The records of a file that need review, as a sheet for coders to fill in."""

    def __init__(self, model: StoredModel, path: Path, skip_sure: bool) -> None:
        model.require_labels("a review queue")
        self._suffix, _ = check_format(path)
        refuse_to_overwrite(path, is_for="queue")
        self._model, self._path, self._skipping = model, path, Skipping(model, skip_sure)
        self._size = 0
        if model.pipeline.consults and not self._skipping.has_rule:
            message = (
                "the model has no cut-off, so only records with no usable input are queued. "
                "Set one with `plugdx certify`, or with 'cutoff' or 'share' under 'abstention'"
            )
            warnings.warn(message, DataWarning, stacklevel=2)

    def filled_from(self, blocks: Iterable[Block]) -> Iterator[Block]:
        """Pass blocks of predictions through, and write the queue after the last of them."""
        model, parts, places = self._model, [], Places(self._model.schema)
        for table, predictions in blocks:
            self._skipping.count(table, predictions)
            needed = ~self._skipping.skips(predictions) & holds_record(table, model.schema)
            entries = _entries(model, table.take(needed), predictions[needed])
            parts.append(entries.assign(**{Reviewed.PLACE: places.add(table)[needed]}))
            yield table, predictions
        queue = pd.concat([part for part in parts if len(part)] or parts)
        queue = queue.sort_values("risk", ascending=False, kind="stable")
        numbers, self._size = queue.pop(Reviewed.PLACE), len(queue)
        if places.are_needed:
            queue[Reviewed.PLACE] = list(map(str, places.of(numbers)))
        refuse_to_overwrite(self._path, is_for="queue")  # a coder may have saved it meanwhile
        write_table([_in_short_cells(queue) if self._suffix == ".xlsx" else queue], self._path)

    def summary(self) -> str:
        queued = f"Queued {self._size} records for review in {self._path}."
        if self._model.pipeline.consults:
            return queued
        return f"{queued}\n{self._skipping.statement()} {self._skipping.offer()}".strip()


def _entries(model: StoredModel, table: Table, predictions: pd.DataFrame) -> pd.DataFrame:
    reasons: list[_Reasons] = [{} for _ in range(len(table))]
    suggestions = []
    if reasons:
        predicted = model.run(columns := model.inputs(table), len(table))
        suggestions = list(_suggestions(model, predicted, predictions["flags"]))
        _add_answers(model, columns, predicted, reasons)
        _add_spans(model, predicted, reasons)
    schema = model.schema
    ids = [name for name in model.id_columns.values() if name in predictions]
    shown = (*ids, "risk", "labels", "sure")
    others: dict[str, tuple[str, ...]]
    others = {name: (name,) for name in (schema.patient, *schema.input_columns) if name}
    others |= {q.name: (q.name, *q.aliases) for q in schema.questions if q.aliases}
    found = {name: next(filter(None, map(table.find, names)), "") for name, names in others.items()}
    return pd.DataFrame(
        {
            "file_row" if "row" in ids else "row": table.row_names,
            **{name: predictions[name].to_numpy() for name in shown if name in predictions},
            Reviewed.SUGGESTIONS: suggestions,
            "evidence": [_evidence(found) for found in reasons],
            "flags": predictions["flags"].to_numpy(),
            Reviewed.DECISION: "",
            **{
                _header(name): table.texts(x)
                for name, x in found.items()
                if x and name != schema.id
            },
        }
    )


def _header(column: str) -> str:
    return f"input_{column}" if fold(column) in _OWN else column


def _in_short_cells(queue: pd.DataFrame) -> pd.DataFrame:
    """A long note goes on in further columns."""
    for name in queue.columns[queue.columns.get_loc(Reviewed.DECISION) :]:
        parts = [_CELL.findall(x) if isinstance(x, str) else [] for x in queue[name]]
        if (most := max(map(len, parts), default=0)) > 1:
            names = [name, *(f"{name} (part {number + 1})" for number in range(1, most))]
            queue[names] = pd.DataFrame(parts, queue.index)
    return queue


def queued_records(model: StoredModel, queue: Table) -> Table:
    """The records of a queue, as the file of them had them."""
    schema, columns = model.schema, {}
    headers = {name: _header(name) for name in (schema.patient, *schema.input_columns) if name}
    for name, header in (headers | model.id_columns).items():
        pattern = re.compile(rf"{re.escape(fold(header))}( \(part \d+\))?")
        own = [column for column in queue.columns if pattern.fullmatch(fold(column))]
        if own:
            parts = zip(*map(queue.texts, own), strict=True)
            columns[name] = ["".join(filter(None, cells)) for cells in parts]
    if columns.keys().isdisjoint(schema.input_columns):
        raise UserError(f"{queue.source} has none of the columns that this model reads")
    columns[Reviewed.PLACE] = _places(queue, schema)
    rows = [dict(zip(columns, cells, strict=True)) for cells in zip(*columns.values(), strict=True)]
    return table_of_rows(rows, queue.source)


def _places(queue: Table, schema: Schema) -> list[str]:
    """Where each record came from. A queue without that column still has the rows' numbers."""
    if column := queue.find(Reviewed.PLACE):
        return [cell or "" for cell in queue.texts(column)]
    if not (column := queue.find("file_row") or queue.find("row")):
        return [""] * len(queue)
    rows = np.nan_to_num(queue.numbers(column)).astype(int)
    (places := Places(schema)).add(queue.take(np.argsort(rows)))  # however the sheet is sorted
    found = zip(rows, places.of(rows - 1), strict=True)  # the header is the first row
    return [str(place) if row and places.are_needed else "" for row, place in found]


def _suggestions(model: StoredModel, predicted: Predicted, flags: Iterable[str]) -> Iterator[str]:
    """Each record's likeliest labels, and all that are assigned, or would be if not retired."""
    schema, retired = model.schema, model.retired
    for own, shown, flagged in zip(predicted.probabilities, predicted.reached, flags, strict=True):
        order, entries = np.argsort(-own, kind="stable"), []
        shown[order[~retired[order]][:_SUGGESTIONS]] = True
        for place in order[shown[order]]:
            label = model.labels[place]
            remarks = "".join(f" ({x})" for x in remarks_on(schema, label, flagged.split("|")))
            entries.append(f"{_named(schema, label)} {own[place]:.0%}{remarks}")
        yield " | ".join(entries)


def remarks_on(schema: Schema, label: str, flags: Collection[str]) -> list[str]:
    if label in schema.retired:
        return ["; ".join(["retired", *(_named(schema, x) for x in schema.retired[label])])]
    return [text for context, text in _RESTS_ON.items() if f"{context}:{label}" in flags]


def _named(schema: Schema, label: str) -> str:
    return f"{label} {schema.names[label]}" if label in schema.names else label


def _evidence(reasons: _Reasons) -> str:
    def strongest(found: list[tuple[float, str]]) -> str:
        return ", ".join([*dict.fromkeys(text for _, text in sorted(found)[::-1])][:_REASONS])

    return " | ".join(f"{label}: {strongest(found)}" for label, found in reasons.items() if found)


def _add_answers(
    model: StoredModel, columns: Mapping[str, Column], predicted: Predicted, reasons: list[_Reasons]
) -> None:
    """An answer's weight is how far an assigned label's log odds fall without it."""
    given = predicted.given
    for name in predicted.answers:
        both = predicted.probabilities, predicted.varied({name: np.nan})[0]
        falls = np.subtract(*logit(np.clip(both, 1e-6, 1 - 1e-6)))
        for row, label in np.argwhere(given & (falls >= _LEAST_WEIGHT)):
            shown = f"{name} = {spell(columns[name][row])}"
            reasons[row].setdefault(model.labels[label], []).append((falls[row, label], shown))


def _add_spans(model: StoredModel, predicted: Predicted, reasons: list[_Reasons]) -> None:
    for row, found in enumerate(reasons if model.manifest["texts"] else ()):
        for label, spans in predicted.evidence(row).items():
            found.setdefault(label, []).extend((s["weight"], _quoted(s, spans)) for s in spans)


def _quoted(span: Mapping[str, Any], spans: Sequence[Mapping[str, Any]]) -> str:
    """A span's whole statement, with all the spans that it holds in brackets."""
    text, start = span["statement"]["text"], span["statement"]["start"]
    own = [s for s in spans if (s["column"], s["statement"]) == (span["column"], span["statement"])]
    for each in sorted(own, key=lambda each: -each["start"]):
        text = f"{text[: each['start'] - start]}[{each['text']}]{text[each['end'] - start :]}"
    context = own[0]["context"]  # that of the strongest
    return f"“{' '.join(text.split())}”" + ("" if context == "affirmed" else f" ({context})")
