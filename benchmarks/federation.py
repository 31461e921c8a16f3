"""Training across sites, beside the model of the pooled records and each site's own.

A random third of the records is tested, unless the data has a split. Scores come from the real
steps of ``federate`` with the messages handed over directly; ``rehearsal`` goes through Flower.
"""

import json
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from _data import load_table
from _sections import run
from sklearn.metrics import brier_score_loss, roc_auc_score
from sksurv.metrics import concordance_index_censored

import plugdx
from plugdx._config.file import read_config
from plugdx.training import Coordinator, Message, Rounds, Site
from plugdx_plugins.commands.federate.settings import MOST_ROUNDS, OTHER_ROUNDS

Frames = Mapping[str, pd.DataFrame]
Rows = Iterator[Any]


def _config(records: pd.DataFrame | str, data: Mapping[str, Any]) -> dict[str, Any]:
    return {"pipeline": "modn", "data": {"type": "table", "train": records, **data}}


def _federated(sites: Frames, data: Mapping[str, Any], scratch: Path) -> tuple[Path, Rounds]:
    joined = {name: Site(name, _config(frame, data)) for name, frame in sites.items()}

    def ask(requests: Mapping[str, bytes]) -> dict[str, bytes]:
        return {x: joined[x].answer(Message.decoded(requests[x], "")).encoded() for x in joined}

    rounds = Rounds(joined, ask, scratch / "rounds", lambda _: None)
    coordinator = Coordinator(read_config(_config("sites", data)), scratch / "joint")
    joint = coordinator.train(rounds, MOST_ROUNDS - OTHER_ROUNDS)
    rounds.discard()
    return joint.model.folder, rounds


def _compared(
    sites: Frames,
    tests: Frames,
    data: Mapping[str, Any],
    scratch: Path,
    scores: Mapping[str, Callable[[pd.DataFrame, pd.DataFrame], float]],
) -> Rows:
    """Every model is scored on all the sites' test records together, and at each site."""
    folder, rounds = _federated(sites, data, scratch)
    pooled = plugdx.train(_config(pd.concat(sites.values()), data), scratch / "pooled")
    models: dict[str, Callable[[str], plugdx.Model]] = {
        "Pooled": lambda _: pooled,
        "Joint, with --site": lambda site: plugdx.load(folder, site=site),
        "Joint, shared calibration": lambda _: plugdx.load(folder),
        "Each site alone": lambda site: plugdx.train(_config(sites[site], data), scratch / "alone"),
    }
    yield ["Model", *(f"{name}: all / by site" for name in scores)]
    for name, model in models.items():
        found = {x: model(x).predict(test, gaps="informative") for x, test in tests.items()}
        together = pd.concat(tests.values()), pd.concat(found.values())
        cells = (
            f"{score(*together):.3f} / "
            + ", ".join(f"{score(tests[x], found[x]):.3f}" for x in tests)
            for score in scores.values()
        )
        yield [name, *cells]
    sent = ", ".join(f"{site} {size / 1e6:.1f} MB" for site, size in rounds.received.items())
    yield f"Sent: {sent}."


def _split(frame: pd.DataFrame, sites: Any, tested: Any = None) -> tuple[Frames, Frames]:
    if tested is None:
        tested = np.random.default_rng(0).random(len(frame)) < 1 / 3
    train, test = (
        {str(x): frame[(sites == x) & (tested == wanted)] for x in np.unique(sites)}
        for wanted in (False, True)
    )
    return train, test


def _hospitals(data: Path) -> tuple[Frames, Frames, dict[str, Any]]:
    table = load_table(data, "heart_disease")
    frames = _split(table.frame[[*table.questions, *table.targets]], table.frame["site"])
    return *frames, {"targets": table.targets, "categorical": table.categorical}


def heart(data: Path, scratch: Path) -> Rows:
    """The four hospitals of heart_disease."""
    scores = {
        "AUROC": lambda truth, p: roc_auc_score(truth.disease, p.p_disease),
        "Brier score": lambda truth, p: brier_score_loss(truth.disease, p.p_disease),
        "Mean probability less the share ill": lambda x, p: p.p_disease.mean() - x.disease.mean(),
    }
    yield from _compared(*_hospitals(data), scratch, scores)


def causes(data: Path, scratch: Path) -> Rows:
    """The six sites of phmrc_child, on its test split."""
    train, test = (
        {site: own.drop(columns="site") for site, own in frame.groupby("site")}
        for name in ("train", "test")
        for frame in [pd.read_csv(data / "phmrc_child" / f"{name}.csv.gz", dtype=str)]
    )
    scores = {"Top-1": lambda truth, p: np.mean(truth.cause.to_numpy() == p["labels"].to_numpy())}
    yield from _compared(train, test, {"id": "id", "diagnosis": "cause"}, scratch, scores)


def thirds(data: Path, scratch: Path) -> Rows:
    """e-POCT dealt to three sites, each of which lacks a different third of the questions."""
    table = load_table(data, "epoct")
    frame = table.frame[[*table.questions, *table.targets]]
    train, test = (
        {x: own.drop(columns=table.questions[int(x) :: 3]) for x, own in frames.items()}
        for frames in _split(frame, np.arange(len(frame)) % 3)
    )

    def auroc(truth: pd.DataFrame, predicted: pd.DataFrame) -> float:
        return np.mean([roc_auc_score(truth[x], predicted[f"p_{x}"]) for x in table.targets])

    yield from _compared(train, test, {"targets": table.targets}, scratch, {"AUROC": auroc})


def regions(data: Path, scratch: Path) -> Rows:
    """The six regions of TCGA-BRCA, with FLamby's split. The score is over all test records."""
    frame = pd.read_csv(data / "follow_up" / "tcga.csv.gz")
    train, test = _split(frame.drop(columns=["split", "site"]), frame.site, frame.split == "test")
    keys = {"outcome": {"type": "time_to_event", "time": "time", "event": "event"}}
    folder, _ = _federated(train, keys, scratch)
    pooled = plugdx.train(_config(pd.concat(train.values()), keys), scratch / "pooled")
    models = {
        "Pooled": lambda _: pooled,
        "Joint, with --site": lambda site: plugdx.load(folder, site=site),
        "Joint, shared calibration": lambda _: plugdx.load(folder),
    }
    truth = pd.concat(test.values())
    yield ["Model", "Concordance"]
    for name, model in models.items():
        found = pd.concat(model(x).predict(own, gaps="informative") for x, own in test.items())
        chances = found.filter(regex="^p_").mean(axis=1)
        yield [name, f"{concordance_index_censored(truth.event == 1, truth.time, chances)[0]:.3f}"]


def traffic(data: Path, scratch: Path) -> Rows:
    """The bytes that one site sends, on 600 records of mi_complications with one label."""
    table = load_table(data, "mi_complications")
    yield ["Sites", "Questions", "MB sent by the first site"]
    for sites, questions in ((2, 10), (6, 10), (2, 100)):
        frame = table.frame[[*table.questions[:questions], table.targets[0]]][:600]
        parts = {str(site): frame[site::sites] for site in range(sites)}
        _, rounds = _federated(parts, {"targets": table.targets[:1]}, scratch)
        yield [sites, questions, f"{rounds.received['0'] / 1e6:.1f}"]


def rehearsal(data: Path, scratch: Path) -> Rows:
    """The command, for the four hospitals through Flower with TLS."""
    sites, _, keys = _hospitals(data)
    for site, frame in sites.items():
        frame.to_csv(scratch / f"{site}.csv", index=False)
    (scratch / "heart.yaml").write_text(json.dumps(_config("sites", keys)))
    command = [sys.executable, "-m", "plugdx", "federate", "heart.yaml", "--out", "heart"]
    start = time.perf_counter()
    subprocess.run(
        [*command, "--rehearse", *(f"{x}.csv" for x in sites)],
        cwd=scratch,
        check=True,
        stdout=subprocess.DEVNULL,
    )
    yield f"It took {time.perf_counter() - start:.0f} s."


if __name__ == "__main__":
    run(heart, causes, thirds, regions, traffic, timed=[rehearsal])
