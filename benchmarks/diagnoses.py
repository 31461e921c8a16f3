"""One diagnosis for each patient, beside LightGBM and logistic regression. Prints Markdown.

python benchmarks/diagnoses.py DATA
"""

import argparse
import os
import tempfile
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from lightgbm import LGBMClassifier
from sklearn.linear_model import LogisticRegressionCV
from sklearn.metrics import log_loss, top_k_accuracy_score
from sklearn.preprocessing import StandardScaler

import plugdx

#: Folder -> the column of the diagnosis, and those that are not questions.
SETS = {"phmrc_child": ("cause", ["site"]), "mz10": ("dx", ["self_report"])}


def peers(train: pd.DataFrame, truth: pd.Series, test: pd.DataFrame) -> dict[str, np.ndarray]:
    """LightGBM has the settings that it has on the other tables; the penalty is cross-validated."""
    coded = pd.get_dummies(pd.concat([train, test]), dtype=float)
    numbers = list(train.select_dtypes("number"))
    own, others = coded[: len(train)].to_numpy(), coded[len(train) :].to_numpy()
    trees = LGBMClassifier(
        n_estimators=250,
        learning_rate=0.025,
        num_leaves=7,
        min_child_samples=10,
        colsample_bytree=0.7,
        subsample=0.8,
        subsample_freq=1,
        n_jobs=1,
        random_state=0,
        verbose=-1,
    )
    found = {"LightGBM": trees.fit(own, truth).predict_proba(others)}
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


def measure(data: Path, name: str, scratch: Path) -> None:
    column, others = SETS[name]
    paths = [data / name / f"{split}.csv.gz" for split in ("train", "test")]
    keys = {
        "type": "table",
        "train": str(paths[0]),
        "id": "id",
        "diagnosis": column,
        "exclude": others,
    }
    model = plugdx.train({"pipeline": "modn", "data": keys}, scratch / name)
    train, test = (pd.read_csv(path, low_memory=False) for path in paths)
    labels, questions = sorted(train[column].unique()), train.columns.drop(["id", column, *others])
    predicted = model.predict(paths[1])
    found = {"plugdx": predicted[[f"p_{label}" for label in labels]].to_numpy()}
    found |= peers(train[questions], train[column], test[questions])
    for who, chances in found.items():
        ranks = [top_k_accuracy_score(test[column], chances, k=k, labels=labels) for k in (1, 3)]
        loss = log_loss(test[column], chances, labels=labels)
        print(f"| {name} | {who} | {ranks[0]:.3f} | {ranks[1]:.3f} | {loss:.3f} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of real data sets")
    data = parser.parse_args().data
    warnings.simplefilter("ignore")
    print("| Data | Model | Top-1 | Top-3 | Log loss |\n|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["MLFLOW_TRACKING_URI"] = f"sqlite:///{scratch}/mlflow.db"
        for name in SETS:
            measure(data, name, Path(scratch))


if __name__ == "__main__":
    main()
