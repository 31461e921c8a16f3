"""Consultations: selectively ordered tests, both readings of gaps, and the cost of suggesting."""

import itertools
import subprocess
import sys
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from _data import Table, load_table
from _sections import run
from sklearn.metrics import roc_auc_score

import plugdx

Row = list[object]

_KEPT = 0.8, 0.15  # the share of the ill, and of the well, who get each test
_SIMULATIONS = {
    "heart_disease": ("disease", ["restecg", "thalach", "exang", "oldpeak", "slope"]),
    "epoct": (
        "dxfinal_pna",
        ["signv_rr1_d0", "signv_hr1_d0", "signv_temp_d0", "signv_waz_d0", "sign_respdistress_d0"],
    ),
    "mi_complications": ("ZSN", ["S_AD_ORIT", "D_AD_ORIT", "L_BLOOD", "ROE", "ZSN_A"]),
}
"""For each table: the illness that the tests are ordered for, and the tests."""


def rounded(scores: Iterable[float]) -> list[str]:
    return [f"{score:.3f}" for score in scores]


def trained(table: Table, frame: pd.DataFrame, scratch: Path) -> plugdx.Model:
    return plugdx.train(table.config(frame, scratch, answer_decoder=None), scratch / "model")


def probabilities(model: plugdx.Model, frame: pd.DataFrame, gaps: str) -> pd.DataFrame:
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
            yield [name, *keys, *rounded(means)]


def other_habits(data: Path, scratch: Path) -> Iterator[Row]:
    """After selective training: sites that test as before, test everyone, or test 1 in 20."""
    yield ["Table", "Tested", "Ill", "informative", "ignored", "`predict` stops"]
    for name, (illness, tests) in _SIMULATIONS.items():
        table, chance = replace(load_table(data, name), targets=[illness]), np.random.default_rng(0)
        train, test = next(table.folds())

        def tested(frame: pd.DataFrame, rates: tuple[float, float]) -> pd.DataFrame:
            rate = np.where(frame[illness] == 1, *rates)[:, None]  # noqa: B023
            kept = frame[tests].where(chance.random(frame[tests].shape) < rate)  # noqa: B023
            return frame.assign(**kept)

        model = trained(table, tested(train, _KEPT), scratch)
        for habit, rates in {"As before": _KEPT, "Everyone": (1, 1), "Few": (0.05, 0.05)}.items():
            site, stops = tested(test, rates), "no"
            try:
                model.predict(site)
            except plugdx.UserError:
                stops = "yes"
            means = (
                probabilities(model, site, x)[illness].mean() for x in ("informative", "ignored")
            )
            yield [name, habit, *rounded([site[illness].mean(), *means]), stops]


def both_readings(data: Path, scratch: Path) -> Iterator[Row]:
    """AUROC on whole records. Rows of no or random gaps keep the questions that 90% answer."""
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
            yield [name, gaps, *rounded(np.mean(scores, axis=0))]


def normal_glucose(data: Path, scratch: Path) -> Iterator[Row]:
    """The mean probability of dehydration for e-POCT's children who had no glucose test."""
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
        yield [gaps, len(untested), *rounded(means), f"{counts[0]} to {counts[1]}"]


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


if __name__ == "__main__":
    run(selective_tests, other_habits, normal_glucose, both_readings, timed=[many_questions])
