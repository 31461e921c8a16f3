"""The default and `preset: accurate` beside their peers, on eight small cohorts."""

from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from statistics import geometric_mean

import _peers
import numpy as np
import pandas as pd
from _data import Table, load_cohorts
from _sections import run
from _timing import in_turn
from sklearn.metrics import log_loss, roc_auc_score
from threadpoolctl import threadpool_limits

from plugdx.sklearn import MoDNClassifier

Rows = Iterator[list[str]]

WITHOUT_CONSULTATIONS = {"gaps": "informative", "answer_decoder": False}
"""What only consultations use has no effect on these scores."""


def modn(table: Table, train: pd.DataFrame, **keys: object) -> _peers.Predict:
    model = MoDNClassifier(**keys).fit(train[table.questions], train["y"])
    return lambda records: model.predict_proba(records[table.questions])[:, 1:]


MODELS = {
    "plugdx": partial(modn, **WITHOUT_CONSULTATIONS),
    "`preset: accurate`": partial(modn, preset="accurate", **WITHOUT_CONSULTATIONS),
    "Logistic regression": _peers.logistic_regression,
    "LightGBM": _peers.lightgbm,
    "Random forest": _peers.random_forest,
    "CatBoost": _peers.catboost,
}


def _scored(table: Table, seed: int) -> np.ndarray:
    """``[model, score]``: the mean AUROC and log loss over three stratified folds."""
    found = defaultdict(list)
    for train, test in table.stratified_folds(3, seed):
        for name, model in MODELS.items():
            p = model(table, train)(test)[:, 0]
            found[name].append([roc_auc_score(test["y"], p), log_loss(test["y"], p)])
    return np.mean([*found.values()], axis=1)


def _mean(name: str, every: list[np.ndarray]) -> list[str]:
    return [name, *(f"{auroc:.4f} / {loss:.4f}" for auroc, loss in np.mean(every, axis=0))]


def scores(data: Path, _: Path) -> Rows:
    """AUROC / log loss: means over three stratified folds."""
    yield ["Table", *MODELS]
    every = []
    for table in load_cohorts(data):
        every.append(_scored(table, 0))
        yield [table.name, *(f"{auroc:.3f} / {loss:.3f}" for auroc, loss in every[-1])]
    yield _mean("Mean", every)


def other_splits(data: Path, _: Path) -> Rows:
    """The means of `scores` when the folds are drawn with other seeds."""
    yield ["Seed", *MODELS]
    every = []
    for seed in range(1, 5):
        every += (own := [_scored(table, seed) for table in load_cohorts(data)])
        yield _mean(str(seed), own)
    yield _mean("Mean", every)


def fitting(data: Path, _: Path) -> Rows:
    """CPU seconds to fit the first fold on one thread, with all that a consultation needs."""
    models = {"plugdx": modn, "CatBoost": _peers.catboost, "LightGBM": _peers.lightgbm}
    yield ["Table", *models, "Against CatBoost"]
    tables, every = load_cohorts(data), []
    with threadpool_limits(1):
        for model in models.values():  # the first call of each imports much
            model(tables[-1], tables[-1].frame)
        for table in tables:
            train = next(table.stratified_folds(3))[0]
            every.append(in_turn(1, 1, *(partial(m, table, train) for m in models.values())))
            yield _timed(table.name, every[-1])
    yield _timed("Geometric mean", list(map(geometric_mean, zip(*every, strict=True))))


def _timed(name: str, seconds: list[float]) -> list[str]:
    return [name, *(f"{x:.2f}" for x in (*seconds, seconds[0] / seconds[1]))]


def width(_: Path, __: Path) -> Rows:
    """CPU seconds to fit 200 synthetic records, as the questions grow tenfold."""
    chance, fits = np.random.default_rng(0), []
    for size in (5, 75, 750):
        values = chance.normal(size=(200, size))
        ill = values[:, :5].sum(axis=1) + chance.logistic(size=len(values)) > 0
        frame = pd.DataFrame(values.round(2)).add_prefix("q")
        fits.append(partial(MoDNClassifier().fit, frame, ill))
    with threadpool_limits(1):
        _first, narrow, wide = in_turn(1, 1, *fits)
    yield ["75 questions", "750 questions", "Ratio"]
    yield [f"{x:.2f}" for x in (narrow, wide, wide / narrow)]


if __name__ == "__main__":
    run(scores, timed=[fitting, width], named=[other_splits])
