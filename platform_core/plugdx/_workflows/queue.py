"""The records that a model leaves open, riskiest first, with what a person needs to decide them."""

import warnings
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import logit

from plugdx_runtime import DataWarning
from plugdx_runtime.internal import Column, spell

from .._model.predictor import StoredModel
from .._records.records import read_inputs
from .._statistics.coverage import Array
from .._tables import Table, write_table

Block = tuple[Table, pd.DataFrame]
#: For one record: label -> (weight in log odds, what to show).
_Reasons = dict[str, list[tuple[float, str]]]

_SUGGESTIONS, _REASONS = 5, 3
_LEAST_WEIGHT = 0.05
_RESTS_ON = {
    "denied": "only denied",
    "family": "only in a relative",
    "hypothetical": "only hypothetical",
}


def queueing(model: StoredModel, blocks: Iterable[Block], path: Path) -> Iterator[Block]:
    """Pass blocks of predictions through, and write their queue after the last of them."""
    with TemporaryDirectory() as scratch:  # refuse an unknown format before any work
        write_table([], Path(scratch, path.name))
    if model.manifest["cutoff"] is None and "sure" not in model.manifest:
        message = (
            "the model has no cut-off, so only records with no usable input are queued. "
            "Set one with `plugdx certify`, or with 'cutoff' or 'share' under 'abstention'"
        )
        warnings.warn(message, DataWarning, stacklevel=2)
    parts = []
    for table, predictions in blocks:
        rows = np.flatnonzero(to_review(predictions))
        parts.append(_entries(model, table.take(rows), predictions.iloc[rows]))
        yield table, predictions
    queue = pd.concat([part for part in parts if len(part)] or parts)
    write_table([queue.sort_values("risk", ascending=False, kind="stable")], path)


def to_review(predictions: pd.DataFrame) -> Array:
    """Those that abstain; with a certified precision, also all but those that are wholly sure."""
    left = predictions["abstain"]
    if "sure" in predictions:
        left = left | (predictions["sure"] != predictions["labels"]) | (predictions["sure"] == "")
    return left.to_numpy()


def _entries(model: StoredModel, table: Table, predictions: pd.DataFrame) -> pd.DataFrame:
    reasons: list[_Reasons] = [{} for _ in range(len(table))]
    suggestions = []
    if reasons:
        columns = read_inputs(table, model.schema)
        probabilities, _ = model.engine.score(model.engine.code(columns, len(table)))
        rows = zip(probabilities, predictions["flags"], strict=True)
        suggestions = [_suggestions(model, row, flags.split("|")) for row, flags in rows]
        _add_answers(model, columns, probabilities, reasons)
        _add_spans(model, columns, reasons)
    ids = [name for name in predictions if name == model.engine.id_output(model.schema.id or "")]
    shown = (*ids, "risk", "labels", "sure")
    return pd.DataFrame(
        {
            "file_row" if "row" in ids else "row": table._rows,
            **{name: predictions[name].to_numpy() for name in shown if name in predictions},
            "suggestions": suggestions,
            "evidence": [_evidence(found) for found in reasons],
            "flags": predictions["flags"].to_numpy(),
        }
    )


def _suggestions(model: StoredModel, probabilities: Array, flags: Collection[str]) -> str:
    """The likeliest labels, and always all that are assigned, or would be if not retired."""
    engine, schema = model.engine, model.schema
    shown = engine.decision.assigned(probabilities, engine.thresholds)
    order = np.argsort(-probabilities, kind="stable")
    shown[order[~engine.retired[order]][:_SUGGESTIONS]] = True

    def named(label: str) -> str:
        return f"{label} {schema.names[label]}" if label in schema.names else label

    def entry(place: int) -> str:
        label = model.labels[place]
        remarks = [text for context, text in _RESTS_ON.items() if f"{context}:{label}" in flags]
        if label in schema.retired:
            remarks = ["; ".join(["retired", *map(named, schema.retired[label])])]
        return f"{named(label)} {probabilities[place]:.0%}" + "".join(f" ({x})" for x in remarks)

    return " | ".join(map(entry, order[shown[order]]))


def _evidence(reasons: _Reasons) -> str:
    def strongest(found: list[tuple[float, str]]) -> str:
        return ", ".join([*dict.fromkeys(text for _, text in sorted(found)[::-1])][:_REASONS])

    return " | ".join(f"{label}: {strongest(found)}" for label, found in reasons.items() if found)


def _add_answers(
    model: StoredModel, columns: Mapping[str, Column], probabilities: Array, reasons: list[_Reasons]
) -> None:
    """An answer's weight is how far an assigned label's log odds fall without it."""
    engine = model.engine
    if not engine.coder.answers:
        return
    coded, assigned = engine.code(columns, len(reasons)), engine.assigned(probabilities)
    for place, question in enumerate(engine.coder.answers):
        answers = coded.answers.copy()
        answers[:, place] = np.nan
        without, _ = engine.score(replace(coded, answers=answers))
        falls = np.subtract(*logit(np.clip([probabilities, without], 1e-6, 1 - 1e-6)))
        for row, label in np.argwhere(assigned & (falls >= _LEAST_WEIGHT)):
            shown = f"{question.name} = {spell(columns[question.name][row])}"
            reasons[row].setdefault(model.labels[label], []).append((falls[row, label], shown))


def _add_spans(model: StoredModel, columns: Mapping[str, Column], reasons: list[_Reasons]) -> None:
    for row, found in enumerate(reasons if model.manifest["texts"] else ()):
        record = {name: column[row] for name, column in columns.items()}
        for label, spans in model.runtime.evidence(record).items():
            found.setdefault(label, []).extend((s["weight"], _quoted(s, spans)) for s in spans)


def _quoted(span: Mapping[str, Any], spans: Sequence[Mapping[str, Any]]) -> str:
    """A span's whole statement, with all the spans that it holds in brackets."""
    text, start = span["statement"]["text"], span["statement"]["start"]
    own = [s for s in spans if (s["column"], s["statement"]) == (span["column"], span["statement"])]
    for each in sorted(own, key=lambda each: -each["start"]):
        text = f"{text[: each['start'] - start]}[{each['text']}]{text[each['end'] - start :]}"
    context = own[0]["context"]  # that of the strongest
    return f"“{' '.join(text.split())}”" + ("" if context == "affirmed" else f" ({context})")
