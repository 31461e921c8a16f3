"""Trained models on the same labelled records: their scores, and what differs between them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TypedDict

import numpy as np

from plugdx.models import ModelSource, Source, StoredModel, open_model, read_labelled
from plugdx.outcomes import Array, Finding, Keys, Scored
from plugdx.records import Records
from plugdx_runtime import UserError

from ._groups import groups_by
from ._reports import render, strict_json


class Difference(TypedDict):
    change: str
    text: str
    group: str | None
    """The group that it concerns, such as ``site: north``, or None for all the records."""
    overall: bool
    """False if it concerns a single label."""


@dataclass(frozen=True)
class Judged:
    model: StoredModel
    records: Records
    scored: Scored
    groups: Mapping[str, Array]
    """Each group's mask over the scored records, by a name such as ``site: north``."""

    @classmethod
    def of(
        cls,
        model: StoredModel,
        data: Source,
        by: str | Sequence[str],
        patient: str | None,
        reading: Keys,
        assigned: Source | None,
    ) -> "Judged":
        table, records = read_labelled(model, data, reading, patient, assigned)
        missing = model.options(reading).missing_codes
        groups = {
            f"{column}: {name}": rows
            for column in ([by] if isinstance(by, str) else by)
            for name, rows in groups_by(table, column, records.patients, missing(column)).items()
        }
        return cls(model, records, model.scored(records, keep_unknown=True), groups)

    @property
    def seen(self) -> str | None:
        """A clause that says so, if the model has learned from some of the records."""
        return self.model.overlap(self.records, strict=True)

    def scores(self) -> dict[str, dict[str, float | None]]:
        """The main scores, for all the records under ``all`` and for each group."""
        outcome, found = self.model.outcome, {}
        for name, rows in {"all": self.records.known, **self.groups}.items():
            if (rows := rows & self.records.known).any():
                own = outcome.scores(self.scored.take(rows))
                shown = {key: own.get(key) for key in outcome.shown("summary")}
                found[name] = {"records": int(rows.sum()), **shown}
        return found


def judge(
    sources: Sequence[ModelSource],
    data: Source,
    by: str | Sequence[str],
    patient: str | None,
    reading: Keys,
    assigned: Source | None,
) -> list[Judged]:
    """Each model on the same records. A file of ``--with`` goes to the models that take it."""
    models = list(map(open_model, sources))
    taken = [{q.name for q in x.schema.questions if "file" in q.options} for x in models]
    files, judged = reading.get("files") or {}, []
    for model, own in zip(models, taken, strict=True):
        of_others = set().union(*taken) - own
        kept = {name: file for name, file in files.items() if name not in of_others}
        judged.append(Judged.of(model, data, by, patient, {**reading, "files": kept}, assigned))
    return judged


def differences(first: Judged, second: Judged) -> list[Difference]:
    """What the outcome's paired tests find, on all the records and then within each group."""
    outcome = second.model.outcome
    before, after, new = _paired(first, second)
    known = first.records.known & second.records.known

    def found(rows: Array) -> list[Finding]:
        return list(outcome.compare(before.take(rows), after.take(rows), new)) if rows.any() else []

    return [
        Difference(change=each.change, text=each.text, group=group, overall=each.overall)
        for group, rows in ((None, known), *second.groups.items())
        for each in found(rows & known)
        if each.overall or group is None
    ]


def _paired(first: Judged, second: Judged) -> tuple[Scored, Scored, Array | None]:
    """Both results over the same outputs and patients, and a mask of those that are new."""
    old, new = (each.model.outcome for each in (first, second))
    if type(old) is not type(new) or first.scored.columns.keys() != second.scored.columns.keys():
        raise UserError(
            f"{first.model.name} predicts {old.title} and {second.model.name} {new.title}, with "
            "other columns, so they cannot be compared"
        )
    if len(first.records) != len(second.records):
        raise UserError(
            f"{first.model.name} reads {len(first.records):,} records in {first.records.source} "
            f"and {second.model.name} {len(second.records):,}, so they cannot be compared"
        )
    patients = min((x.scored.patients for x in (first, second)), key=lambda x: len(np.unique(x)))
    before, after = (replace(each.scored, patients=patients) for each in (first, second))
    if new.columns:  # it is judged by those, and its outputs are its own affair
        return before, after, None
    labels = list(dict.fromkeys([*first.model.labels, *second.model.labels]))
    if not set(first.model.labels) & set(second.model.labels):
        raise UserError(f"{first.model.name} and {second.model.name} have no label in common")
    ours, theirs = (_over(each, each.targets, labels, np.nan) for each in (before, after))
    targets = np.where(np.isnan(ours), theirs, ours)
    before, after = (
        replace(
            each,
            labels=labels,
            truth=targets,
            targets=targets,
            probabilities=_over(each, each.probabilities, labels, 0),
            assigned=_over(each, each.assigned, labels, False),
            unseen=0,
        )
        for each in (before, after)
    )
    return before, after, np.arange(len(labels)) >= len(first.model.labels)


def _over(scored: Scored, values: Array, labels: Sequence[str], absent: float) -> Array:
    places = {label: place for place, label in enumerate(scored.labels)}
    padded = np.pad(values, ((0, 0), (0, 1)), constant_values=absent)
    return padded[:, [places.get(label, -1) for label in labels]]


def in_words(found: Sequence[Difference]) -> str:
    return "; ".join(x["text"] + (f" for {x['group']}" if x["group"] else "") for x in found)


def report(
    title: str, models: Mapping[str, Judged], content: Mapping[str, Any]
) -> tuple[dict[str, Any], dict[str, str]]:
    """The metrics, with ``content`` at their head, and the files that show them."""
    first = next(iter(models.values()))
    metrics = {
        **content,
        "data": Path(first.records.source).name,
        "digest": first.records.digest,
        "scores": {name: each.scores() for name, each in models.items()},
    }
    headings = first.model.outcome.shown("summary")
    page = render("judgement.html", title=title, m=metrics, headings=headings)
    return metrics, {"metrics.json": strict_json(metrics), "report.html": page}
