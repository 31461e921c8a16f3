"""MoDN through a consultation: scores against questions asked, and one patient's course."""

from dataclasses import replace
from typing import Any

import numpy as np

from plugdx_runtime import UserError
from plugdx_runtime.internal import Coded, Engine, category, spell

from ..._fitting.questions import answered_by
from ..._model.predictor import StoredModel
from ..._records.records import Records
from ..._statistics.coverage import Array
from ..._statistics.metrics import scores
from ..._tables import Table

_MOST_RECORDS = 2000
_PROBES = 200  # records on which each question is tried alone
_COUNTS = 12


def by_questions_asked(model: StoredModel, records: Records) -> dict[str, Any]:
    """Scores after each record's first few answers, for two orders of asking.

    Both keep to the config's levels. Neither looks at a label.
    """
    chance, engine = np.random.default_rng(0), model.engine
    records = records.take(chance.permutation(len(records))[:_MOST_RECORDS])
    questions = model.schema.questions
    answered = np.stack([answered_by(question, records) for question in questions], axis=1)
    coded = engine.code(records.columns, len(records))
    levels = np.array([question.level for question in questions])
    most = max(answered.sum(axis=1).max(), 1)
    counts = [0, *np.unique(np.geomspace(1, most, _COUNTS).round().astype(int)).tolist()]
    orders = {
        "random": chance.random(answered.shape),
        "telling_first": -_effects(engine, records, answered) / 2,
    }
    result: dict[str, Any] = {"records": len(records), "asked": counts}
    for order, within_level in orders.items():
        turns = np.where(answered, levels + within_level, np.inf).argsort(axis=1).argsort(axis=1)
        steps = []
        for count in counts:
            probabilities, _ = engine.score(_only(engine, coded, turns < count))
            assigned = engine.assigned(probabilities)
            steps.append(scores(records.targets, probabilities, assigned, model.labels))
        result[order] = {k: [s[k] for s in steps] for k in ("auroc", "micro_f1", "exact_match")}
    return result


def _effects(engine: Engine, records: Records, answered: Array) -> Array:
    """How far each question's answer, given alone, moves the probabilities on average."""
    before, effects = engine.score(engine.code({}, 1))[0], np.zeros(answered.shape[1])
    for place, question in enumerate(engine.coder.questions.values()):
        if len(rows := np.flatnonzero(answered[:, place])[:_PROBES]):
            alone = {
                c: records.columns[c][rows] for c in question["columns"] if c in records.columns
            }
            effects[place] = np.abs(engine.score(engine.code(alone, len(rows)))[0] - before).mean()
    return effects


def _only(engine: Engine, coded: Coded, asked: Array) -> Coded:
    """The same records with only the answers in ``asked [record, question]``."""
    coder = engine.coder
    kept = dict(zip(coder.questions, asked.T, strict=True))
    answers = coded.answers.copy()
    for place, answer in enumerate(coder.answers):
        answers[~kept[answer.name], place] = np.nan
    texts = {}
    for text in coder.texts:
        empty, notes = text.code(""), zip(coded.texts[text.name], kept[text.question], strict=True)
        texts[text.name] = [note if keep else empty for note, keep in notes]
    return replace(coded, answers=answers, texts=texts)


def course(model: StoredModel, table: Table, records: Records, wanted: object) -> dict[str, Any]:
    """One record's probabilities before any answer and after each. This is patient data."""
    if not model.pipeline.consults:
        raise UserError("only a model of the pipeline 'modn' has consultations to draw")
    row, visit = _row(model, table, wanted), model.runtime.consult()
    steps = [{"step": "before any answer", "probabilities": visit.probabilities}]
    for question in sorted(model.schema.questions, key=lambda question: question.level):
        for column in (column for column in question.columns if column in records.columns):
            visit.answer(column, records.columns[column][row])
            if column in visit.answers:
                answer = spell(records.columns[column][row])
                choices = {category(code): text for code, text in question.choices.items()}
                shown = f"{choices.get(category(answer), answer)} {question.unit or ''}"
                step = f"{question.wording or column}: {shown}".strip()
                steps.append({"step": step, "probabilities": visit.probabilities})
    truth = dict(zip(model.labels, records.targets[row].tolist(), strict=True))
    return {"steps": steps, "truth": truth}


def _row(model: StoredModel, table: Table, wanted: object) -> int:
    """The first record with this id; without a column of ids, the row as the file numbers it."""
    column = model.schema.id and table.find(model.schema.id)
    names = table.cells(column) if column else table._rows
    for row, name in enumerate(names):
        if spell(name) == spell(wanted):
            return row
    what = f"record whose '{column}' is" if column else "column of ids, and no row"
    raise UserError(f"{table.source} has no {what} '{wanted}' to draw the consultation of")
