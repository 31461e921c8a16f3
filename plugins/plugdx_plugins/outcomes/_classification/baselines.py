"""Simple, strong models from scikit-learn, calibrated and thresholded as the configs are."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from pandas import DataFrame
from scipy.sparse import csr_matrix
from scipy.special import log_softmax, logit
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.svm import LinearSVC

from plugdx.outcomes import (
    Array,
    Outcome,
    Task,
)

from .._features import features

_Learner = Callable[[Any, Array, Any], Array]
"""From one label's training inputs and truth, and other inputs, to the scores of the others."""


@dataclass(frozen=True)
class Classifier:
    learners: Sequence[_Learner]
    """The one with the least held-out log loss is used."""
    trees: bool = False
    multiclass: bool = False
    """Whether a learner takes more than two classes. If not, each is set against the rest."""

    def predict(self, outcome: Outcome, task: Task) -> tuple[Array, Array]:
        """The test records' probabilities, and each label's threshold."""
        train, valid, link = task.train, task.valid, outcome.link
        coder = features(task.questions, self.trees)
        own, truth = coder.fit_transform(train.answers), (valid or train).targets
        learned = _all_diagnoses if link.exclusive and self.multiclass else _each_label

        def scores(learner: _Learner, answers: DataFrame) -> Array:
            return learned(learner, own, train.targets, coder.transform(answers))

        def held_out(learner: _Learner) -> Array:
            if valid is not None:
                return scores(learner, valid.answers)
            logits = np.empty(truth.shape)
            for rows in task.folds:
                rest = np.setdiff1d(np.arange(len(truth)), rows)
                logits[rows] = learned(learner, own[rest], truth[rest], own[rows])
            return logits

        tried, every = [], np.ones(truth.shape[1], bool)
        for learner in self.learners:
            logits = held_out(learner)
            slope, intercept = link.calibration(logits, truth, task.calibrate_each, every)
            logits = logits * slope + intercept
            loss = link.log_loss(logits, truth)
            tried.append((loss, learner, slope, intercept, link.probabilities(logits)))
        _, learner, slope, intercept, calibrated = min(tried, key=lambda trial: trial[0])
        probabilities = link.probabilities(scores(learner, task.test) * slope + intercept)
        return probabilities, outcome.thresholds(task.threshold, calibrated, truth)


def _each_label(learner: _Learner, inputs: Any, targets: Array, others: Any) -> Array:
    scores = np.empty((others.shape[0], targets.shape[1]))
    for place, column in enumerate(targets.T):
        known = np.flatnonzero(~np.isnan(column))
        truth = column[known]
        if len(np.unique(truth)) == 2:
            scores[:, place] = learner(inputs[known], truth, others)
        else:
            scores[:, place] = logit((truth.sum() + 0.5) / (len(truth) + 1))
    return scores


def _all_diagnoses(learner: _Learner, inputs: Any, targets: Array, others: Any) -> Array:
    """Log probabilities from one multinomial model. A diagnosis that it never saw is unlikely."""
    known = np.flatnonzero((targets == 1).any(axis=1))
    truth = targets[known].argmax(axis=1)
    scores = np.full((others.shape[0], targets.shape[1]), -np.log(10 * len(known)))
    if len(seen := np.unique(truth)) < 3:
        return _each_label(learner, inputs, targets, others)
    scores[:, seen] = log_softmax(learner(inputs[known], truth, others), axis=1)
    return scores


def _logistic(cost: float, inputs: Any, truth: Array, others: Any) -> Array:
    return LogisticRegression(C=cost, max_iter=1000).fit(inputs, truth).decision_function(others)


def _boosting(inputs: Any, truth: Array, others: Any) -> Array:
    answered = ~np.isnan(inputs).all(axis=0)
    model = HistGradientBoostingClassifier(
        learning_rate=0.06,
        max_leaf_nodes=7,
        min_samples_leaf=10,
        max_features=0.7,
        l2_regularization=1,
        early_stopping=False,
        random_state=0,
    )
    return model.fit(inputs[:, answered], truth).decision_function(others[:, answered])


def _svm(inputs: Any, truth: Array, others: Any) -> Array:
    return LinearSVC(C=0.5, random_state=0).fit(inputs, truth).decision_function(others)


def _nb_svm(inputs: Any, truth: Array, others: Any) -> Array:
    """Wang and Manning (2012): each term is scaled by its naive-Bayes log-count ratio."""
    with_label, without = (1 + (inputs > 0).T @ side for side in (truth, 1 - truth))
    ratio = np.log(with_label / with_label.sum()) - np.log(without / without.sum())
    inputs, others = (csr_matrix(x).multiply(ratio).tocsr() for x in (inputs, others))
    return _svm(inputs, truth, others)


CLASSIFIERS = {
    True: {
        "logistic regression": Classifier(
            [partial(_logistic, cost) for cost in (0.01, 0.1, 1)], multiclass=True
        ),
        "gradient boosting": Classifier([_boosting], trees=True, multiclass=True),
    },
    False: {"TF-IDF SVM": Classifier([_svm]), "NB-SVM": Classifier([_nb_svm])},
}
"""For questionnaires and for notes, by name."""
