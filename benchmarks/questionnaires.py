"""MoDN beside its peers on four real tables. Prints Markdown.

python benchmarks/questionnaires.py DATA [--section NAME]... [--folds N]
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
import warnings
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import _peers
import numpy as np
import pandas as pd
import torch
import yaml
from _data import TABLES, Table, load_table
from _peers import auroc, paper_f1
from _states import decoding_quality, idempotence_error
from threadpoolctl import threadpool_limits

import plugdx
from plugdx._config.file import read_config
from plugdx._config.resolve import resolve
from plugdx._fitting.ensemble import fit
from plugdx._model.labelled import read_splits

PEERS = {
    "LightGBM": _peers.lightgbm,
    "LightGBM, numeric codes as categories": partial(_peers.lightgbm, native=True),
    "Logistic regression": _peers.logistic_regression,
    "Random forest": _peers.random_forest,
}
FOREST_ROWS = 10_000  # a forest takes minutes for each fold of a larger table
THINNED_COPIES = 4
SCORED_ROWS = 100_000


class Bench:
    """The data, a scratch folder, and the models that several sections share."""

    def __init__(self, data: Path, scratch: Path, folds: int) -> None:
        self.data, self.scratch, self._folds = data, scratch, folds
        self.epoct = load_table(data, "epoct")
        self._models: dict[str, plugdx.Model] = {}

    def folds(
        self, table: Table, **keys: Any
    ) -> Iterator[tuple[plugdx.Model, pd.DataFrame, pd.DataFrame]]:
        """Each fold's model, training half and test half."""
        for index, (train, test) in enumerate(islice(table.folds(), self._folds)):
            if (name := f"{table.name} {index} {keys}") not in self._models:
                out = self.scratch / f"model{len(self._models)}"
                plugdx.train(table.config(train, self.scratch, **keys), out)
                self._models[name] = plugdx.load(out, threads=1)
            yield self._models[name], train, test


def predictor(model: plugdx.Model, table: Table) -> _peers.Predict:
    columns = [f"p_{label}" for label in table.targets]
    return lambda records: model.predict(records[table.questions])[columns].to_numpy()


def thinned(table: Table, records: pd.DataFrame, kept: Any, seed: int) -> pd.DataFrame:
    chance = np.random.default_rng(seed).random((len(records), len(table.questions)))
    return records.assign(**records[table.questions].where(chance < kept))


def lightgbm_on_thinned_copies(table: Table, train: pd.DataFrame) -> _peers.Predict:
    shares = np.random.default_rng(0).random((THINNED_COPIES, len(train), 1))
    copies = [thinned(table, train, share, 100 + seed) for seed, share in enumerate(shares)]
    return _peers.lightgbm(table, pd.concat([train, *copies], ignore_index=True))


def epoct(bench: Bench) -> None:
    table, rows = bench.epoct, defaultdict(list)
    peers = {**PEERS, "LightGBM, trained on thinned copies too": lightgbm_on_thinned_copies}
    for fold, (model, train, test) in enumerate(bench.folds(table)):
        truth, half = test[table.targets], thinned(table, test, 0.5, fold)
        fitted = {name: peer(table, train) for name, peer in peers.items()}
        for name, predict in {"plugdx": predictor(model, table), **fitted}.items():
            whole = predict(test)
            rows[name] += [
                [auroc(truth, whole), paper_f1(truth, whole), auroc(truth, predict(half))]
            ]
    show(["e-POCT", "AUROC", "Macro F1 at 0.5", "AUROC, half the answers hidden"], rows)


def other_table(name: str, bench: Bench) -> None:
    table, rows = load_table(bench.data, name), defaultdict(list)
    for model, train, test in bench.folds(table):
        rows["plugdx"] += [[auroc(test[table.targets], predictor(model, table)(test))]]
        for title, peer in PEERS.items():
            if peer is not _peers.random_forest or len(train) <= FOREST_ROWS:
                rows[title] += [[auroc(test[table.targets], peer(table, train)(test))]]
    show([f"`{name}`", "AUROC"], rows)


def paper(bench: Bench) -> None:
    table, rows = bench.epoct, defaultdict(list)
    settings = {
        "`preset: paper`": {"preset": "paper"},
        "The same, with `losses: [bce, state_change]`": {
            "preset": "paper",
            "losses": ["bce", "state_change"],
        },
        "The default": {},
    }
    for name, keys in settings.items():
        for model, train, test in bench.folds(table, **keys):
            truth, whole = test[table.targets], predictor(model, table)(test)
            quality = decoding_quality(model, train, test)
            repeated = idempotence_error(model, test) if keys else np.nan
            rows[name] += [[auroc(truth, whole), paper_f1(truth, whole), *quality, repeated]]
    decoding = [
        f"{kind} {how}" for how in ("recalled", "predicted") for kind in ("Numbers", "Categories")
    ]
    show(["e-POCT", "AUROC", "Macro F1 at 0.5", *decoding, "Idempotence error"], rows)


def timing(bench: Bench) -> None:
    """The first fold of e-POCT. Run it on a quiet machine."""
    table = bench.epoct
    model, train, test = next(bench.folds(table))
    config, path = table.config(train, bench.scratch), bench.scratch / "epoct.yaml"
    path.write_text(yaml.safe_dump(config))
    command = [
        Path(sys.executable).with_name("plugdx"),
        "train",
        path,
        "--out",
        path.with_suffix(""),
    ]
    recipe = resolve(read_config(config, ()))
    data = recipe.dataset.build().load()
    records = read_splits(data)["train"]
    many = test.sample(SCORED_ROWS, replace=True, random_state=0)
    trees = _peers.lightgbm(table, train)

    peer_fit = seconds(lambda: _peers.lightgbm(table, train))
    rows = {
        "Fitting": (
            seconds(lambda: fit(recipe, data.schema, records)),
            peer_fit,
        ),
        "`plugdx train`": (
            seconds(lambda: subprocess.run(command, check=True, capture_output=True)),
            peer_fit,
        ),
        f"Scoring {SCORED_ROWS:,} rows": (
            seconds(lambda: model.predict(many)),
            seconds(lambda: trees(many)),
        ),
    }
    ratios = {name: [[ours, peer, ours / peer]] for name, (ours, peer) in rows.items()}
    show(["Seconds", "plugdx", "LightGBM", "Ratio"], ratios, digits=2)


def seconds(work: Callable[[], object]) -> float:
    """The median of three runs, by the clock."""
    times = []
    for _ in range(3):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return float(np.median(times))


def show(header: Sequence[str], rows: Mapping[str, list[list[float]]], digits: int = 4) -> None:
    """A table of means over folds."""
    lines = [header, ["---"] * len(header)]
    for name, folds in rows.items():
        means = np.mean(folds, axis=0)
        lines.append([name, *("" if np.isnan(x) else f"{x:.{digits}f}" for x in means)])
    print(*(f"| {' | '.join(line)} |" for line in lines), "", sep="\n", flush=True)


def main() -> None:
    sections = {run.__name__: run for run in (epoct, paper, timing)}
    sections |= {name: partial(other_table, name) for name in TABLES[1:]}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--section", action="append", choices=sections, help="default: all")
    parser.add_argument("--folds", type=int, default=10, help="use only the first of the 10 folds")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", plugdx.DataWarning)  # test halves hold unseen categories
    torch.set_num_threads(1)
    with tempfile.TemporaryDirectory() as scratch, threadpool_limits(1):
        os.environ |= {
            "MLFLOW_TRACKING_URI": f"sqlite:///{scratch}/mlflow.db",
            "OMP_NUM_THREADS": "1",
        }
        bench = Bench(arguments.data, Path(scratch), arguments.folds)
        for name in arguments.section or sections:
            sections[name](bench)


if __name__ == "__main__":
    main()
