"""MoDN beside its peers on four real tables."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import _peers
import numpy as np
import pandas as pd
from _data import TABLES, Table, load_table
from _peers import auroc, paper_f1
from _sections import run
from _states import decoding_quality, idempotence_error

import plugdx

Rows = Iterator[list[str]]

PEERS = {
    "LightGBM": _peers.lightgbm,
    "LightGBM, numeric codes as categories": partial(_peers.lightgbm, native=True),
    "Logistic regression": _peers.logistic_regression,
    "Random forest": _peers.random_forest,
}
LARGE = 10_000  # rows, from which a forest takes minutes for each fold
THINNED_COPIES = 4
READINGS = "informative", "ignored"
_models: dict[str, plugdx.Model] = {}


def folds(
    table: Table, scratch: Path, count: int = 10, **keys: Any
) -> Iterator[tuple[plugdx.Model, pd.DataFrame, pd.DataFrame]]:
    """Each fold's model, training half and test half."""
    for index, (train, test) in enumerate(islice(table.folds(), count)):
        if (name := f"{table.name} {index} {keys}") not in _models:
            out = scratch / f"model{len(_models)}"
            _models[name] = plugdx.train(table.config(train, scratch, **keys), out)
        yield _models[name], train, test


def predictor(model: plugdx.Model, table: Table, gaps: str = "informative") -> _peers.Predict:
    columns = [f"p_{label}" for label in table.targets]
    return lambda records: model.predict(records[table.questions], gaps=gaps)[columns].to_numpy()


def thinned(table: Table, records: pd.DataFrame, kept: Any, seed: int) -> pd.DataFrame:
    chance = np.random.default_rng(seed).random((len(records), len(table.questions)))
    return records.assign(**records[table.questions].where(chance < kept))


def lightgbm_on_thinned_copies(table: Table, train: pd.DataFrame) -> _peers.Predict:
    shares = np.random.default_rng(0).random((THINNED_COPIES, len(train), 1))
    copies = [thinned(table, train, share, 100 + seed) for seed, share in enumerate(shares)]
    return _peers.lightgbm(table, pd.concat([train, *copies], ignore_index=True))


def means(rows: Mapping[str, list[list[float]]]) -> Rows:
    for name, scores in rows.items():
        yield [name, *("" if np.isnan(x) else f"{x:.4f}" for x in np.mean(scores, axis=0))]


def epoct(data: Path, scratch: Path) -> Rows:
    """e-POCT: means over 10 folds."""
    table, rows = load_table(data, "epoct"), defaultdict(list)
    peers = {**PEERS, "LightGBM, trained on thinned copies too": lightgbm_on_thinned_copies}
    for fold, (model, train, test) in enumerate(folds(table, scratch)):
        truth, half = test[table.targets], thinned(table, test, 0.5, fold)
        fitted = {
            f"plugdx, gaps {x}": predictor(model, table, x) for x in ("informative", "ignored")
        }
        fitted |= {name: peer(table, train) for name, peer in peers.items()}
        for name, predict in fitted.items():
            whole, hidden = predict(test), predict(half)
            rows[name].append([auroc(truth, whole), paper_f1(truth, whole), auroc(truth, hidden)])
    yield ["Model", "AUROC", "Macro F1 at 0.5", "AUROC, half the answers hidden"]
    yield from means(rows)


def other_tables(data: Path, scratch: Path) -> Rows:
    """Mean AUROC over 10 folds, or over the first two of a large table."""
    yield ["Table", "plugdx", *PEERS]
    for table in (load_table(data, name) for name in TABLES[1:]):
        large, scores = len(table.frame) > LARGE, []
        for model, train, test in folds(table, scratch, 2 if large else 10):
            fitted = [predictor(model, table)] + [
                None if large and peer is _peers.random_forest else peer(table, train)
                for peer in PEERS.values()
            ]
            scores.append([auroc(test[table.targets], p(test)) if p else np.nan for p in fitted])
        yield from means({table.name: scores})


def ebm(data: Path, scratch: Path) -> Rows:
    """Mean AUROC on the first fold of the smaller tables. An EBM takes minutes for each label."""
    yield ["Table", "plugdx", "EBM"]
    for table in (load_table(data, name) for name in ("epoct", "heart_disease")):
        model, train, test = next(folds(table, scratch))
        fitted = predictor(model, table), _peers.ebm(table, train)
        yield from means({table.name: [[auroc(test[table.targets], p(test)) for p in fitted]]})


def paper(data: Path, scratch: Path) -> Rows:
    """The published model on e-POCT: means over the first two folds."""
    table, rows = load_table(data, "epoct"), defaultdict(list)
    for name, keys in {
        "`preset: paper`": {"preset": "paper"},
        "Without the feature and idempotence losses": {
            "preset": "paper",
            "losses": ["bce", "state_change"],
        },
        "The default": {},
    }.items():
        for model, train, test in folds(table, scratch, 2, **keys):
            truth, whole = test[table.targets], predictor(model, table)(test)
            quality = decoding_quality(model, train, test)
            repeated = idempotence_error(model, test) if keys else np.nan
            rows[name].append([auroc(truth, whole), paper_f1(truth, whole), *quality, repeated])
    decoding = [
        f"{x} {how}" for how in ("recalled", "predicted") for x in ("Numbers", "Categories")
    ]
    yield ["Model", "AUROC", "Macro F1 at 0.5", *decoding, "Idempotence error"]
    yield from means(rows)


if __name__ == "__main__":
    run(epoct, other_tables, ebm, paper)
