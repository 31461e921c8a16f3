"""How many records from the training source are flagged, and whether strange ones are.

Flags depend on the fitted questions and vocabularies alone, so no network is trained.
"""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd
from _data import TABLES, load_table
from _sections import run

from plugdx._config.file import read_config
from plugdx._config.resolve import resolve
from plugdx._fitting.ensemble import fitted_schema, usable
from plugdx._fitting.familiarity import fit_familiarity
from plugdx._network.assembly import TextInputs, lay_out
from plugdx._network.blueprint import Setting
from plugdx._network.examples import coder_for
from plugdx._records.records import read_inputs, read_records
from plugdx._tables import read_table
from plugdx_runtime.internal import Coded, Keys

CORPORA = {"codiesp_en": "codiesp_es", "codiesp_es": "codiesp_en", "ohsumed": "codiesp_es"}
UNREADABLE = ["患者发热三天，胸部 CT 提示肺炎", "N/A", "See attached scan."]
STRANGE = [("signv_rr1_d0", 4), ("signv_rr1_d0", 0), ("signv_hr1_d0", 35), ("dem_agem", 84)]


def setting_of(config: Keys) -> Setting:
    recipe = resolve(read_config(config, ()))
    data = recipe.dataset.build().load()
    train = usable(read_records(data.train, data.schema), data.schema)
    schema = fitted_schema(data.schema, train, recipe)
    texts = TextInputs(train, schema)
    for index, member in enumerate(recipe.members):
        lay_out(index, member, schema.questions, schema.labels, texts)
    setting = Setting(recipe.pipeline, schema, texts.texts, texts.vocabularies)
    fit_familiarity(setting, train)
    return setting


def coded(setting: Setting, source: Path | pd.DataFrame) -> Coded:
    table = read_table(source)
    return coder_for(setting).code(read_inputs(table, setting.schema), len(table))


def table_row(name: str, tests: list[Coded]) -> list[str]:
    def share(kind: str) -> float:
        kinds = ([on for flag, on in test.flags.items() if flag.startswith(kind)] for test in tests)
        return float(np.mean([np.any(flags, axis=0).mean() for flags in kinds]))

    return [name, f"{share('out_of_range'):.2%}", f"{share(''):.2%}"]


def tables(data: Path, scratch: Path) -> Iterator[list[str]]:
    """The share of test records that are flagged."""
    yield ["Table", "A number flagged", "Any flag"]
    for name in TABLES:
        table, tests = load_table(data, name), []
        for train, test in islice(table.folds(), 2 if table.patient else None):
            setting = setting_of(table.config(train, scratch))
            tests.append(coded(setting, test))
            if name == "epoct":
                strange = pd.DataFrame([{question: value} for question, value in STRANGE])
                assert coded(setting, strange).flagged.all()
        yield table_row(name, tests)
    for name, keys in {
        "phmrc_child": {"diagnosis": "cause", "exclude": ["site"]},
        "mz10": {"diagnosis": "dx", "exclude": ["self_report"]},
    }.items():
        keys = {"type": "table", "train": str(data / name / "train.csv.gz"), "id": "id", **keys}
        setting = setting_of({"pipeline": "modn", "data": keys})
        yield table_row(name, [coded(setting, data / name / "test.csv.gz")])


def notes(data: Path, scratch: Path) -> Iterator[list[object]]:
    """The notes that are flagged."""
    yield ["Notes", "Test notes", "Notes in another language", "Of three unreadable notes"]
    for name, other in CORPORA.items():
        keys = {"type": "notes", "train": str(data / name / "train.csv")}
        setting = setting_of({"pipeline": "deeptag", "data": keys})
        own, foreign = (coded(setting, data / x / "test.csv") for x in (name, other))
        unreadable = ~coded(setting, pd.DataFrame({"text": UNREADABLE})).readable
        shares = f"{own.flagged.mean():.2%}", f"{(~foreign.readable).mean():.0%}"
        yield [name, *shares, unreadable.sum()]


if __name__ == "__main__":
    run(tables, notes)
