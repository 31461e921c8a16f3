"""Simple, strong models from scikit-learn, calibrated and thresholded as the configs are."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from pandas import DataFrame
from scipy.sparse import csr_matrix
from scipy.special import log_softmax, logit
from sklearn.compose import ColumnTransformer
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import LinearSVC

from plugdx_runtime.internal import Coder, join_fields

from ..._config.keys import Config
from ..._fitting.questions import fit_questions
from ..._records.records import Records
from ..._records.schema import Question, Schema, entry_of
from ..._records.splits import folds
from ..._statistics.coverage import Array
from ..._statistics.outcome import outcome_of
from ..._statistics.scored import Scored

#: From one label's training features and truth, and other features, to the scores of the others.
_Learner = Callable[[Any, Array, Any], Array]
_INNER_FOLDS = 3


@dataclass(frozen=True)
class Baseline:
    #: The one with the least held-out log loss is used.
    learners: Sequence[_Learner]
    #: Trees take numbers as they are, gaps and all, and only a few hundred terms of a note.
    trees: bool = False
    #: Whether a learner takes more than two classes. If not, each is set against the rest.
    multiclass: bool = False

    def predict(
        self, schema: Schema, config: Config, train: Records, valid: Records | None, test: Records
    ) -> Scored:
        questions = fit_questions(schema.questions, train, config)
        coder = _features(questions, self.trees)
        own = coder.fit_transform(_frame(questions, train))
        truth, outcome = (valid or train).targets, outcome_of(schema)
        learned = _all_diagnoses if schema.exclusive and self.multiclass else _each_label

        def scores(learner: _Learner, records: Records) -> Array:
            return learned(learner, own, train.targets, coder.transform(_frame(questions, records)))

        def held_out(learner: _Learner) -> Array:
            if valid is not None:
                return scores(learner, valid)
            logits = np.empty(truth.shape)
            for rows in folds(train, _INNER_FOLDS, config.seed):
                rest = np.setdiff1d(np.arange(len(train)), rows)
                logits[rows] = learned(learner, own[rest], truth[rest], own[rows])
            return logits

        tried = []
        for learner in self.learners:
            logits = held_out(learner)
            slope, intercept = outcome.calibration(logits, truth, config.calibrate is True)
            logits = logits * slope + intercept
            loss = outcome.loss(logits, truth)
            tried.append((loss, learner, slope, intercept, outcome.probabilities(logits)))
        _, learner, slope, intercept, calibrated = min(tried, key=lambda trial: trial[0])
        probabilities = outcome.probabilities(scores(learner, test) * slope + intercept)
        thresholds = outcome.thresholds(config.threshold, calibrated, truth)
        assigned, everyone = outcome.assigned(probabilities, thresholds), np.ones(len(test), bool)
        risk, labels = outcome.risk(probabilities, assigned), list(schema.labels)
        return Scored(
            labels, test.targets, probabilities, assigned, risk, ~everyone, everyone, outcome
        )


def _frame(questions: Sequence[Question], records: Records) -> DataFrame:
    """Answers as plugdx reads them: numbers, the places of categories, and whole notes."""
    described = [entry_of(question) for question in questions]
    coder = Coder(described, [])
    answers = coder.code(records.columns, len(records)).answers
    frame = DataFrame(answers, columns=[answer.name for answer in coder.answers], dtype=float)
    for question in described:
        if question["kind"] == "text":
            frame[question["name"]] = join_fields(question, records.columns, len(records))
    return frame


def _features(questions: Sequence[Question], trees: bool) -> Any:
    def named(kind: str) -> list[str]:
        return [question.name for question in questions if question.kind == kind]

    flagged = make_pipeline(StandardScaler(), SimpleImputer(add_indicator=True))
    terms = partial(
        TfidfVectorizer,
        sublinear_tf=True,
        token_pattern=r"\w+",
        max_features=300 if trees else None,
    )
    steps = [
        ("numbers", "passthrough" if trees else flagged, named("numeric")),
        (
            "choices",
            OneHotEncoder(handle_unknown="ignore", max_categories=50),
            named("categorical"),
        ),
        *((f"text{place}", terms(), name) for place, name in enumerate(named("text"))),
    ]
    return ColumnTransformer(steps, sparse_threshold=0 if trees else 1)


def _each_label(learner: _Learner, features: Any, targets: Array, others: Any) -> Array:
    scores = np.empty((others.shape[0], targets.shape[1]))
    for place, column in enumerate(targets.T):
        known = np.flatnonzero(~np.isnan(column))
        truth = column[known]
        if len(np.unique(truth)) == 2:
            scores[:, place] = learner(features[known], truth, others)
        else:
            scores[:, place] = logit((truth.sum() + 0.5) / (len(truth) + 1))
    return scores


def _all_diagnoses(learner: _Learner, features: Any, targets: Array, others: Any) -> Array:
    """Log probabilities from one multinomial model. A diagnosis that it never saw is unlikely."""
    known = np.flatnonzero((targets == 1).any(axis=1))
    truth = targets[known].argmax(axis=1)
    scores = np.full((others.shape[0], targets.shape[1]), -np.log(10 * len(known)))
    if len(seen := np.unique(truth)) < 3:
        return _each_label(learner, features, targets, others)
    scores[:, seen] = log_softmax(learner(features[known], truth, others), axis=1)
    return scores


def _logistic(cost: float, features: Any, truth: Array, others: Any) -> Array:
    return LogisticRegression(C=cost, max_iter=1000).fit(features, truth).decision_function(others)


def _boosting(features: Any, truth: Array, others: Any) -> Array:
    answered = ~np.isnan(features).all(axis=0)
    model = HistGradientBoostingClassifier(
        learning_rate=0.06,
        max_leaf_nodes=7,
        min_samples_leaf=10,
        max_features=0.7,
        l2_regularization=1,
        early_stopping=False,
        random_state=0,
    )
    return model.fit(features[:, answered], truth).decision_function(others[:, answered])


def _svm(features: Any, truth: Array, others: Any) -> Array:
    return LinearSVC(C=0.5, random_state=0).fit(features, truth).decision_function(others)


def _nb_svm(features: Any, truth: Array, others: Any) -> Array:
    """Wang and Manning (2012): each term is scaled by its naive-Bayes log-count ratio."""
    with_label, without = (1 + (features > 0).T @ side for side in (truth, 1 - truth))
    ratio = np.log(with_label / with_label.sum()) - np.log(without / without.sum())
    features, others = (csr_matrix(x).multiply(ratio).tocsr() for x in (features, others))
    return _svm(features, truth, others)


#: By pipeline, then by name.
BASELINES = {
    "modn": {
        "logistic regression": Baseline(
            [partial(_logistic, cost) for cost in (0.01, 0.1, 1)], multiclass=True
        ),
        "gradient boosting": Baseline([_boosting], trees=True, multiclass=True),
    },
    "deeptag": {"TF-IDF SVM": Baseline([_svm]), "NB-SVM": Baseline([_nb_svm])},
}
