"""One diagnosis for each patient: from the whole record, and in few questions."""

from collections.abc import Iterator
from functools import cache
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd
from _peers import TREES
from _sections import run
from scipy.special import log_softmax
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression, LogisticRegressionCV
from sklearn.metrics import log_loss, top_k_accuracy_score
from sklearn.model_selection import cross_val_predict
from sklearn.naive_bayes import CategoricalNB
from sklearn.preprocessing import OneHotEncoder, StandardScaler

import plugdx
from plugdx._model.replay import Mask, Replay
from plugdx._records.outcomes import outcome_of
from plugdx.models import open_model
from plugdx.outcomes import Outcome
from plugdx.records import read_records

Row = list[object]

SETS = {
    "phmrc_child": {"diagnosis": "cause", "exclude": ["site"]},
    "mz10": {"diagnosis": "dx", "exclude": ["self_report"], "blank": {"*": "not mentioned"}},
}
LENGTHS = 3, 5, 10


@cache
def trained(folder: Path, scratch: Path) -> plugdx.Model:
    keys = {"type": "table", "train": str(folder / "train.csv.gz"), "id": "id", **SETS[folder.name]}
    return plugdx.train({"pipeline": "modn", "data": keys}, scratch / folder.name)


def whole_records(data: Path, scratch: Path) -> Iterator[Row]:
    """On the test split, with every recorded answer."""
    yield ["Data", "Model", "Top-1", "Top-3", "Log loss"]
    for name, keys in SETS.items():
        paths = [data / name / f"{split}.csv.gz" for split in ("train", "test")]
        train, test = (pd.read_csv(path, low_memory=False) for path in paths)
        column = keys["diagnosis"]
        labels = sorted(train[column].unique())
        questions = train.columns.drop(["id", column, *keys["exclude"]])
        predicted = trained(data / name, scratch).predict(paths[1])
        found = {"plugdx": predicted[[f"p_{label}" for label in labels]].to_numpy()}
        found |= peers(train[questions], train[column], test[questions])
        for who, p in found.items():
            ranks = [top_k_accuracy_score(test[column], p, k=k, labels=labels) for k in (1, 3)]
            loss = log_loss(test[column], p, labels=labels)
            yield [name, who, *(f"{score:.3f}" for score in (*ranks, loss))]


def few_questions(data: Path, scratch: Path) -> Iterator[Row]:
    """Top-1 on the test split. mz10 starts from the self-report, as its protocol says."""
    yield ["Data", "Order", *LENGTHS, "At `done`", "Questions asked", "Whole record"]
    for name, keys in SETS.items():
        model = open_model(trained(data / name, scratch))
        table = model.read(data / name / "test.csv.gz", {})
        replay = Replay(model.reading_gaps("ignored"), read_records(table, model.schema))
        given = replay.nothing
        if "self_report" in table.columns:
            reports = [(report or "").split("|") for report in table.texts("self_report")]
            given = np.array([np.isin(replay.questions, own) for own in reports])

        outcome = outcome_of(model.schema)

        def top1(asked: Mask, replay: Replay = replay, outcome: Outcome = outcome) -> str:
            scores = outcome.scores(replay.model.scored(replay.answering(asked)))
            return f"{scores['top1']:.3f}"

        stopped = replay.until_done(given)
        whole = outcome.scores(model.scored(replay.records))["top1"]
        ending = [top1(stopped), f"{(stopped & ~given).sum(axis=1).mean():.1f}", f"{whole:.3f}"]
        for way in ("suggested", "random"):
            steps = list(islice(replay.steps(way, given), max(LENGTHS) + 1))
            yield [name, way, *(top1(steps[count]) for count in LENGTHS), *ending]
            ending = ["", "", ""]
        if not given.any():
            best, peer = best_fixed_order(data / name, keys["diagnosis"], replay.questions)
            masks = (given | np.isin(replay.questions, best[:count]) for count in LENGTHS)
            yield [name, "best fixed", *map(top1, masks), *ending]
            yield [name, "best fixed, with a logistic regression for each length", *peer, *ending]


def peers(train: pd.DataFrame, truth: pd.Series, test: pd.DataFrame) -> dict[str, np.ndarray]:
    """LightGBM has the settings that it has on the other tables; the penalty is cross-validated."""
    coded = pd.get_dummies(pd.concat([train, test]), dtype=float)
    numbers = list(train.select_dtypes("number"))
    own, others = coded[: len(train)].to_numpy(), coded[len(train) :].to_numpy()
    found = {"LightGBM": clone(TREES).fit(own, truth).predict_proba(others)}
    if numbers:
        coded[numbers] = StandardScaler().fit(train[numbers]).transform(coded[numbers])
    flat = coded.fillna(0).to_numpy()
    linear = LogisticRegressionCV(
        Cs=[0.03, 0.1, 0.3, 1],
        cv=3,
        l1_ratios=[0],
        scoring="neg_log_loss",
        max_iter=500,
        use_legacy_attributes=False,
    ).fit(flat[: len(train)], truth)
    return found | {"Logistic regression": linear.predict_proba(flat[len(train) :])}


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
    for _ in range(max(LENGTHS)):
        fits = {
            name: log_softmax(logits + own, axis=1)[np.arange(train.sum()), truth[train]].mean()
            for name, own in evidence.items()
        }
        chosen.append(max(fits, key=fits.get))
        logits = logits + evidence.pop(chosen[-1])
    scores = []
    for count in LENGTHS:
        features = OneHotEncoder().fit_transform(np.hstack([coded[x] for x in chosen[:count]]))
        peer = LogisticRegression(max_iter=1000).fit(features[train], truth[train])
        scores.append(f"{peer.score(features[~train], truth[~train]):.3f}")
    return chosen, scores


if __name__ == "__main__":
    run(whole_records, few_questions)
