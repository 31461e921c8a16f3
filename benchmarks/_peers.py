"""The models that a data scientist would otherwise use, one for each diagnosis, on one thread."""

from collections.abc import Callable

import numpy as np
import pandas as pd
from _data import Table
from lightgbm import LGBMClassifier
from sklearn.base import ClassifierMixin, clone
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegressionCV
from sklearn.metrics import f1_score, roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

Predict = Callable[[pd.DataFrame], np.ndarray]
"""From records to probabilities ``[record, label]``."""

TREES = LGBMClassifier(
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


def lightgbm(table: Table, train: pd.DataFrame, native: bool = False) -> Predict:
    """Categories that are coded as numbers stay numbers unless ``native``: either may do better."""
    words = train[table.questions].select_dtypes(exclude="number")
    names = table.categorical if native else words
    kinds = {name: train[name].astype("category").dtype for name in names}

    def code(records: pd.DataFrame) -> pd.DataFrame:
        seen = {
            name: records[name].where(records[name].isin(kinds[name].categories)) for name in kinds
        }
        return records[table.questions].assign(**seen).astype(kinds)

    return _for_each_label(TREES, code, table, train)


def logistic_regression(table: Table, train: pd.DataFrame) -> Predict:
    """With missing flags, and its penalty chosen by cross-validation within the training half."""
    model = LogisticRegressionCV(
        Cs=[0.01, 0.1, 1],
        cv=3,
        l1_ratios=[0],
        scoring="neg_log_loss",
        max_iter=500,
        use_legacy_attributes=False,
    )
    return _for_each_label(model, _with_missing_flags(table, train), table, train)


def random_forest(table: Table, train: pd.DataFrame) -> Predict:
    model = RandomForestClassifier(300, min_samples_leaf=3, random_state=0)
    return _for_each_label(model, _with_missing_flags(table, train), table, train)


def catboost(table: Table, train: pd.DataFrame) -> Predict:
    """With 500 iterations and 32 borders. It takes no gap among categories, so a gap is one."""
    from catboost import CatBoostClassifier

    def code(records: pd.DataFrame) -> pd.DataFrame:
        return records.assign(**records[table.categorical].fillna("").astype(str))

    model = CatBoostClassifier(
        iterations=500,
        border_count=32,
        cat_features=tuple(table.categorical),
        thread_count=1,
        verbose=0,
        allow_writing_files=False,
    )
    return _for_each_label(model, code, table, train)


def ebm(table: Table, train: pd.DataFrame) -> Predict:
    """InterpretML's explainable boosting machine, with its default settings."""
    from interpret.glassbox import ExplainableBoostingClassifier

    kinds = ["nominal" if name in table.categorical else "continuous" for name in table.questions]
    model = ExplainableBoostingClassifier(feature_types=kinds, n_jobs=1, random_state=0)
    return _for_each_label(model, lambda records: records, table, train)


def auroc(truth: pd.DataFrame, probabilities: np.ndarray) -> float:
    """The mean over labels."""
    pairs = zip(truth.to_numpy().T, probabilities.T, strict=True)
    return float(np.mean([roc_auc_score(y, p) for y, p in pairs]))


def paper_f1(truth: pd.DataFrame, probabilities: np.ndarray) -> float:
    """MoDN's macro F1: the mean over each label's presence and absence, at a threshold of 0.5."""
    pairs = zip(truth.to_numpy().T, probabilities.T, strict=True)
    return float(np.mean([f1_score(y, p >= 0.5, average="macro") for y, p in pairs]))


def _with_missing_flags(table: Table, train: pd.DataFrame) -> Callable[[pd.DataFrame], np.ndarray]:
    numeric = [q for q in table.questions if q not in table.categorical and train[q].notna().any()]
    coder = make_column_transformer(
        (make_pipeline(StandardScaler(), SimpleImputer(add_indicator=True)), numeric),
        (OneHotEncoder(handle_unknown="ignore"), table.categorical),
    )
    return coder.fit(train[table.questions]).transform


def _for_each_label(
    model: ClassifierMixin, code: Callable, table: Table, train: pd.DataFrame
) -> Predict:
    coded = code(train[table.questions])
    models = [clone(model).fit(coded, train[label]) for label in table.targets]

    def predict(records: pd.DataFrame) -> np.ndarray:
        coded = code(records[table.questions])
        return np.stack([fitted.predict_proba(coded)[:, 1] for fitted in models], axis=1)

    return predict
