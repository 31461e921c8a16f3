"""MoDN through a consultation: scores against questions asked, and one patient's course."""

from contextlib import suppress
from itertools import islice
from typing import Any

import numpy as np

from plugdx.data import Table
from plugdx.inputs import spell
from plugdx.models import Order, Replay, StoredModel
from plugdx.outcomes import Array, Outcome, Scores
from plugdx.records import Records
from plugdx_runtime import UserError

_MOST_RECORDS = 1000, 50
"""With a graph of gains, and without: the model's own then runs for each question of each
record."""
_MOST_LABELS = 12  # drawn through one consultation
_COUNTS = (0, 1, 2, 3, 5, 7, 10, 15, 20)
_ORDERS: dict[str, Order] = {"suggested": "suggested", "telling_first": "fixed", "random": "random"}


def by_questions_asked(model: StoredModel, outcome: Outcome, records: Records) -> Scores:
    """Replayed consultations: scores after a few questions in three orders, and at ``done``."""
    most = _MOST_RECORDS[not model.manifest["ignored"]]
    replay = Replay(model, records.take(np.random.default_rng(0).permutation(len(records))[:most]))
    questions = replay.nothing.shape[1]
    counts = [count for count in _COUNTS if count < questions]
    result: Scores = {"records": len(replay.records), "gaps": model.gaps}
    result["asked"], whole = [*counts, questions], _scores(replay, outcome, ~replay.nothing)
    for name, order in _ORDERS.items():
        masks = list(islice(replay.steps(order), counts[-1] + 1))
        steps = [
            *(_scores(replay, outcome, masks[min(count, len(masks) - 1)]) for count in counts),
            whole,
        ]
        result[name] = {key: [step[key] for step in steps] for key in whole}
    asked = replay.until_done()
    lengths = asked.sum(axis=1)
    result["done"] = {
        **_scores(replay, outcome, asked),
        "mean_asked": float(lengths.mean()),
        "asked": np.bincount(lengths).tolist(),
        "unanswered": replay.unanswered(asked),
    }
    return result


def _scores(replay: Replay, outcome: Outcome, asked: Array) -> Scores:
    found = outcome.scores(replay.model.scored(replay.answering(asked)))
    return {name: found[name] for name in outcome.headings if name in found}


def course(model: StoredModel, table: Table, records: Records, wanted: object) -> dict[str, Any]:
    """One record's probabilities before any answer and after each. This is patient data."""
    if not model.pipeline.consults:
        raise UserError("only a model of the pipeline 'modn' has consultations to draw")
    row, visit = _row(model, table, wanted), model.consult()
    steps: list[Scores] = [{"step": "before any answer", "probabilities": visit.probabilities}]
    for question in sorted(model.schema.questions, key=lambda question: question.level):
        for column in (column for column in question.columns if column in records.columns):
            with suppress(UserError):  # an impossible number is a gap
                visit.answer(column, records.columns[column][row])
            if column in visit.answers:
                answer = spell(records.columns[column][row])
                shown = f"{question.worded(answer) or answer} {question.unit or ''}"
                step = f"{question.wording or column}: {shown}".strip()
                steps.append({"step": step, "probabilities": visit.probabilities})
    if columns := model.manifest["outcome"]["columns"]:
        names = {column["name"]: column["title"] for column in columns}
        numbers = any(column["kind"] == "number" for column in columns)
        return {"steps": steps, "names": names, "numbers": numbers}
    last, truth = (
        steps[-1]["probabilities"],
        dict(zip(model.labels, records.targets[row] == 1, strict=True)),
    )
    likeliest = sorted(last, key=lambda label: (not truth[label], -last[label]))[:_MOST_LABELS]
    names = {x: model.schema.names.get(x, x) + " *" * bool(truth[x]) for x in likeliest}
    return {"steps": steps, "names": names, "numbers": False}


def _row(model: StoredModel, table: Table, wanted: object) -> int:
    """The first record with this id; without a column of ids, the row as the file numbers it."""
    column = model.schema.id and table.find(model.schema.id)
    names = table.cells(column) if column else table.row_names
    for row, name in enumerate(names):
        if spell(name) == spell(wanted):
            return row
    what = f"record whose '{column}' is" if column else "column of ids, and no row"
    raise UserError(f"{table.source} has no {what} '{wanted}' to draw the consultation of")
