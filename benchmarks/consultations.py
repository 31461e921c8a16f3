"""Consultations: selectively ordered tests, the choice of questions, and the cost of suggesting."""

import argparse
import itertools
import os
import subprocess
import sys
import tempfile
import warnings
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from _data import Table, load_table
from scipy.special import log_softmax
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import cross_val_predict
from sklearn.naive_bayes import CategoricalNB
from sklearn.preprocessing import OneHotEncoder

import plugdx
from plugdx._model.model import open_model
from plugdx._model.scoring import predict_records
from plugdx._workflows.replay import Replay

Row = list[Any]

_KEPT = 0.8, 0.15  # the share of the ill, and of the well, who get each test
#: For each table: the illness that the tests are ordered for, and the tests.
_SIMULATIONS = {
    "heart_disease": ("disease", ["restecg", "thalach", "exang", "oldpeak", "slope"]),
    "epoct": (
        "dxfinal_pna",
        ["signv_rr1_d0", "signv_hr1_d0", "signv_temp_d0", "signv_waz_d0", "sign_respdistress_d0"],
    ),
    "mi_complications": ("ZSN", ["S_AD_ORIT", "D_AD_ORIT", "L_BLOOD", "ROE", "ZSN_A"]),
}


def trained(table: Table, frame: pd.DataFrame, scratch: Path) -> plugdx.Model:
    return plugdx.train(table.config(frame, scratch, answer_decoder=None), scratch / "model")


def probabilities(model: plugdx.Model, frame: pd.DataFrame, gaps: Any) -> pd.DataFrame:
    predicted = model.predict(frame, gaps=gaps)
    return predicted[[f"p_{label}" for label in model.labels]].set_axis(model.labels, axis=1)


def auroc(model: plugdx.Model, frame: pd.DataFrame, gaps: str) -> float:
    return float(roc_auc_score(frame[model.labels], probabilities(model, frame, gaps)))


def selective_tests(data: Path, scratch: Path) -> Iterator[Row]:
    """Training keeps the tests selectively or at random; the test half has all that it recorded."""
    yield ["Table", "Gaps in training", "Reading", "Mean probability", "Ill", "Brier", "AUROC"]
    for name, (illness, tests) in _SIMULATIONS.items():
        table, chance, results = load_table(data, name), np.random.default_rng(0), []
        table = replace(table, targets=[illness])
        for train, test in itertools.islice(table.folds(), 2):
            rates = np.where(train[illness] == 1, *_KEPT)[:, None]
            for kind, rate in (("selective", rates), ("random", rates.mean())):
                kept = train[tests].where(chance.random(train[tests].shape) < rate)
                model = trained(table, train.assign(**kept), scratch)
                for gaps in ("informative", "ignored"):
                    p, truth = probabilities(model, test, gaps)[illness], test[illness]
                    scores = p.mean(), truth.mean(), ((p - truth) ** 2).mean()
                    results.append([kind, gaps, *scores, roc_auc_score(truth, p)])
        for keys, means in pd.DataFrame(results).groupby([0, 1], sort=False).mean().iterrows():
            yield [name, *keys, *means]


def both_readings(data: Path, scratch: Path) -> Iterator[Row]:
    """On whole records. Without gaps, only the questions that nearly everyone answers are kept."""
    yield ["Table", "Gaps", "informative", "ignored"]
    for name in ("epoct", "heart_disease"):
        table, chance = load_table(data, name), np.random.default_rng(0)
        common = [q for q in table.questions if table.frame[q].notna().mean() > 0.9]
        categorical = [q for q in table.categorical if q in common]
        whole = table.frame.dropna(subset=common)
        holed = whole.assign(**whole[common].mask(chance.random(whole[common].shape) < 0.3))
        for gaps, own in {
            "as recorded": table,
            "none": replace(table, frame=whole, questions=common, categorical=categorical),
            "30%, random": replace(table, frame=holed, questions=common, categorical=categorical),
        }.items():
            scores = []
            for train, test in itertools.islice(own.folds(), 2 if own is table else 1):
                model = trained(own, train, scratch)
                scores.append([auroc(model, test, each) for each in ("informative", "ignored")])
            yield [name, gaps, *np.mean(scores, axis=0)]


def normal_glucose(data: Path, scratch: Path) -> Iterator[Row]:
    yield ["Reading", "Children", "Dehydration, untested", "With a glucose of 4.8", "Diagnoses"]
    table = load_table(data, "epoct")
    train, test = next(table.folds())
    model, untested = trained(table, train, scratch), test[test["lab_pglucose_d0"].isna()]
    for gaps in ("informative", "ignored"):
        both = [
            model.predict(f, gaps=gaps) for f in (untested, untested.assign(lab_pglucose_d0=4.8))
        ]
        means = [each["p_dxfinal_dehyd"].mean() for each in both]
        counts = [each["labels"].str.contains("dehyd").sum() for each in both]
        yield [gaps, len(untested), *means, f"{counts[0]} to {counts[1]}"]


def few_questions(data: Path, scratch: Path) -> Iterator[Row]:
    """Top-1 on the test split. mz10 starts from the self-report, as its protocol says."""
    yield ["Data", "Order", "3", "5", "10 questions", "At done", "Asked", "Whole record"]
    for name, keys in {
        "phmrc_child": {"diagnosis": "cause", "exclude": ["site"]},
        "mz10": {"diagnosis": "dx", "exclude": ["self_report"], "blank": {"*": "not mentioned"}},
    }.items():
        source = {"type": "table", "train": str(data / name / "train.csv.gz"), "id": "id", **keys}
        model = open_model(
            plugdx.train(
                {"pipeline": "modn", "data": source, "answer_decoder": None}, scratch / "model"
            )
        )
        table = model.read(data / name / "test.csv.gz", {})
        replay = Replay(model.engine.reading("ignored"), model.records(table))
        given = replay.nothing
        if "self_report" in table.columns:
            reports = [(report or "").split("|") for report in table.texts("self_report")]
            given = np.array([np.isin(model.engine.coder.order, own) for own in reports])

        def top1(asked: Any, replay: Replay = replay) -> float:
            return float(predict_records(replay.engine, replay.answering(asked)).scores()["top1"])

        stopped = replay.until_done(given)
        whole = predict_records(model.engine, replay.records).scores()["top1"]
        ending = [top1(stopped), f"{(stopped & ~given).sum(axis=1).mean():.1f}", whole]
        for order in ("suggested", "random"):
            steps = list(itertools.islice(replay.steps(order, given), 11))
            yield [name, order, *(top1(steps[n]) for n in (3, 5, 10)), *ending]
            ending = ["", "", ""]
        if not given.any():
            best, peer = best_fixed_order(data / name, keys["diagnosis"], model.engine.coder.order)
            masks = (given | np.isin(model.engine.coder.order, best[:n]) for n in (3, 5, 10))
            yield [name, "best fixed", *map(top1, masks), *ending]
            yield [name, "best fixed, with a logistic regression for each length", *peer, *ending]


def best_fixed_order(folder: Path, target: str, questions: list[str]) -> tuple[list[str], Row]:
    """Ten questions, chosen one by one for the cross-validated log loss of naive Bayes."""
    both = pd.concat([pd.read_csv(folder / f"{x}.csv.gz") for x in ("train", "test")], keys=[1, 0])
    train, truth = both.index.get_level_values(0) == 1, pd.factorize(both[target], sort=True)[0]
    prior, coded, evidence = np.log(np.bincount(truth[train]) / train.sum()), {}, {}
    for name in questions:
        cells = both[name]
        if cells.dtype.kind == "f":
            cells = cells.rank(method="min", pct=True).mul(6).fillna(9).astype(int)
        coded[name] = pd.factorize(cells, use_na_sentinel=False)[0][:, None]
        bayes = CategoricalNB(min_categories=coded[name].max() + 1)
        own = coded[name][train], truth[train]
        evidence[name] = cross_val_predict(bayes, *own, cv=3, method="predict_log_proba") - prior
    chosen, logits = [], prior
    for _ in range(10):
        fits = {
            name: log_softmax(logits + own, axis=1)[np.arange(train.sum()), truth[train]].mean()
            for name, own in evidence.items()
        }
        chosen.append(max(fits, key=fits.get))
        logits = logits + evidence.pop(chosen[-1])
    scores = []
    for count in (3, 5, 10):
        features = OneHotEncoder().fit_transform(np.hstack([coded[x] for x in chosen[:count]]))
        peer = LogisticRegression(max_iter=1000).fit(features[train], truth[train])
        scores.append(peer.score(features[~train], truth[~train]))
    return chosen, scores


def many_questions(data: Path, scratch: Path) -> Iterator[Row]:
    """Synthetic yes/no questions and eight labels: twenty suggestions, each one answered."""
    yield ["Questions", "CPU ms for each suggestion", "Peak MB of the process"]
    for count in (200, 2000):
        chance = np.random.default_rng(0)
        ill = chance.random((300, 8)) < 0.3
        yes = chance.random((300, count)) < 0.2 + 0.3 * ill[:, np.arange(count) % 8]
        frame = pd.DataFrame(np.where(yes, "yes", "no")).add_prefix("q")
        frame.join(pd.DataFrame(ill.astype(int)).add_prefix("dx")).to_csv(
            scratch / "wide.csv", index=False
        )
        source = {"type": "table", "train": str(scratch / "wide.csv"), "targets": ["dx*"]}
        config = {"pipeline": "modn", "data": source, "training": {"min_steps": 0}}
        folder = plugdx.train(config, scratch / "model").folder
        yield [
            count,
            *subprocess.check_output([sys.executable, "-c", _TIMING, folder], text=True).split(),
        ]


_TIMING = """
import sys, time, plugdx_runtime
visit = plugdx_runtime.load(sys.argv[1], threads=1).consult()
resident = lambda: int(open("/proc/self/status").read().split("VmHWM:")[1].split()[0]) / 1024
start = time.process_time()
for _ in range(20):
    visit.answer(visit.suggest()[0], "yes")
print(f"{(time.process_time() - start) * 50:.1f} {resident():.0f}")
"""

PARTS = selective_tests, normal_glucose, both_readings, few_questions, many_questions


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of real data sets")
    parser.add_argument("--only", nargs="+", choices=[part.__name__ for part in PARTS])
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", plugdx.DataWarning)
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["MLFLOW_TRACKING_URI"] = f"sqlite:///{scratch}/mlflow.db"
        for part in PARTS:
            if part.__name__ in (arguments.only or [part.__name__]):
                print()
                for number, row in enumerate(part(arguments.data, Path(scratch))):
                    cells = (
                        f"{x:.3f}" if isinstance(x, float | np.floating) else str(x) for x in row
                    )
                    print(f"| {' | '.join(cells)} |", flush=True)
                    if not number:
                        print("|---" * len(row) + "|")


if __name__ == "__main__":
    main()
