"""Whether `monitor` names a broken feed, and stays quiet about a sound one.

Batches are drawn from records that the model has not seen, and so overlap. A fault is found if the
alarms name its column. The batches have no labels, but for the row that says so.
"""

from collections.abc import Callable, Iterator, Mapping
from functools import cache
from pathlib import Path

import pandas as pd
from _data import Table, load_table
from _sections import run

import plugdx
from plugdx.models import StoredModel, open_model
from plugdx_plugins.commands.monitor.flow import watched

BATCHES, SIZE = 20, 200
Change = Callable[[pd.Series], pd.Series | None]


def alarms(model: StoredModel, batch: pd.DataFrame) -> list[str]:
    return watched(model, batch, None, None, {})["alarms"]


def is_named(model: StoredModel, batch: pd.DataFrame, column: str, change: Change) -> bool:
    cells = change(batch[column])
    broken = batch.drop(columns=column) if cells is None else batch.assign(**{column: cells})
    return column in alarms(model, broken)


def swapped(cells: pd.Series) -> pd.Series:
    """The two commonest answers."""
    first, second = cells.value_counts().index[:2]
    return cells.replace({first: second, second: first})


def counts(
    model: StoredModel,
    records: pd.DataFrame,
    labels: list[str],
    faults: Mapping[str, tuple[str, Change]],
) -> Iterator[list[object]]:
    labelled = [records.sample(SIZE, random_state=seed) for seed in range(BATCHES)]
    batches = [batch.drop(columns=labels) for batch in labelled]
    yield ["Batches", f"Alarms in {BATCHES}", "Target"]
    for name, sound in (("Unchanged", batches), ("Unchanged, with labels", labelled)):
        yield [name, sum(bool(alarms(model, batch)) for batch in sound), "at most 1"]
    for name, fault in faults.items():
        yield [name, sum(is_named(model, batch, *fault) for batch in batches), "at least 19"]


@cache
def epoct(data: Path, scratch: Path) -> tuple[StoredModel, Table, pd.DataFrame]:
    table = load_table(data, "epoct")
    train, test = next(table.folds())
    return open_model(plugdx.train(table.config(train, scratch), scratch / "epoct")), table, test


def questionnaire(data: Path, scratch: Path) -> Iterator[list[object]]:
    """e-POCT, in batches of 200 from the half that the model did not learn from."""
    model, table, test = epoct(data, scratch)
    faults: dict[str, tuple[str, Change]] = {
        "Respiratory rate over 30 seconds": ("signv_rr1_d0", lambda x: x // 2),
        "Temperature in Fahrenheit": ("signv_temp_d0", lambda x: x * 1.8 + 32),
        "Age in years, for months": ("dem_agem", lambda x: x / 12),
        "Pallor's column lost": ("sign_pallor_d0", lambda _: None),
        "Pallor's column empty": ("sign_pallor_d0", lambda x: x * float("nan")),
        "Codes swapped for a respiratory complaint": ("sympcc_uri", swapped),
        "Codes swapped for sex": ("dem_sex", swapped),
    }
    yield from counts(model, test, table.targets, faults)


def every_question(data: Path, scratch: Path) -> Iterator[list[object]]:
    """e-POCT: each question broken in turn, in one batch of 200."""
    model, table, test = epoct(data, scratch)
    batch = test[table.questions].sample(SIZE, random_state=0)
    answers = batch.nunique()
    coded = [x for x in table.questions if x in table.categorical or test[x].nunique() == 2]
    numbers = [name for name in table.questions if name not in coded]
    yield ["Fault", "Named", "Missed, with its answers in the batch"]
    for name, (columns, change) in {
        "Numbers halved": (numbers, lambda x: x / 2),
        "Column empty": (table.questions, lambda x: x * float("nan")),
        "Codes swapped": ([column for column in coded if answers[column] > 1], swapped),
    }.items():
        missed = [column for column in columns if not is_named(model, batch, column, change)]
        listed = ", ".join(f"{column} ({batch[column].count()})" for column in missed)
        yield [name, f"{len(columns) - len(missed)} of {len(columns)}", listed]


def notes(data: Path, scratch: Path) -> Iterator[list[object]]:
    """CodiEsp in English, in batches of 200 from its validation and test notes."""
    keys = {"type": "notes", "train": str(data / "codiesp_en/train.csv"), "id": "id"}
    model = open_model(plugdx.train({"pipeline": "deeptag", "data": keys}, scratch / "codiesp"))
    english, spanish = (
        pd.concat(pd.read_csv(data / name / f"{x}.csv", index_col="id") for x in ("valid", "test"))
        for name in ("codiesp_en", "codiesp_es")
    )
    faults: dict[str, tuple[str, Change]] = {
        "Cut to 255 characters": ("text", lambda x: x.str[:255]),
        "In Spanish": ("text", lambda x: spanish.text[x.index]),
    }
    yield from counts(model, english, ["labels"], faults)


if __name__ == "__main__":
    run(questionnaire, every_question, notes)
