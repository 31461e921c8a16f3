"""The corpora of notes, their scores, and NB-SVM, the peer to beat."""

import multiprocessing
import warnings
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.metrics import f1_score, precision_recall_curve
from sklearn.svm import LinearSVC


def in_new_process(function: Callable[..., Any], *arguments: object) -> Any:
    """So that its time and memory owe nothing to earlier work."""
    context = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(1, context, warnings.simplefilter, ("ignore",)) as process:
        return process.submit(function, *arguments).result()


def peak_gigabytes() -> float:
    status = Path("/proc/self/status").read_text()  # getrusage would give the parent's peak
    return int(status.partition("VmHWM:")[2].split()[0]) * 1024 / 1e9


@dataclass(frozen=True)
class Corpus:
    folder: Path
    splits: dict[str, pd.DataFrame]
    labels: list[str]

    @classmethod
    def read(cls, folder: Path) -> "Corpus":
        names = ("train", "valid", "test")
        splits = {n: pd.read_csv(folder / f"{n}.csv", dtype=str, na_filter=False) for n in names}
        return cls(
            folder, splits, [label for label in splits["train"].labels.str.get_dummies() if label]
        )

    def marks(self, joined: pd.Series) -> np.ndarray:
        """``[note, label]`` from codes joined by ``|``."""
        return joined.str.get_dummies().reindex(columns=self.labels, fill_value=0).to_numpy()

    def truth(self, split: str) -> np.ndarray:
        return self.marks(self.splits[split].labels)

    def config(self, **keys: Any) -> dict[str, Any]:
        """Default settings but for ``keys``. Training never sees the test file."""
        files = {"train": "train.csv", "valid": "valid.csv", "hierarchy": "groups.csv"}
        data = {key: str(self.folder / name) for key, name in files.items()}
        return {"pipeline": "deeptag", "data": {"type": "notes", "id": "id", **data}, **keys}

    def f1(self, assigned: np.ndarray) -> str:
        """Micro and macro F1 on the test split."""
        truth, kinds = self.truth("test"), ("micro", "macro")
        return " / ".join(
            f"{f1_score(truth, assigned, average=kind, zero_division=0):.3f}" for kind in kinds
        )

    def best_threshold(self, scores: np.ndarray) -> float:
        """The one with the best micro-F1, for scores of the validation split."""
        precision, recall, at = precision_recall_curve(self.truth("valid").ravel(), scores.ravel())
        return at[np.argmax((precision * recall / (precision + recall + 1e-12))[:-1])]


class NbSvm:
    """Wang and Manning (2012) on sublinear TF-IDF, with one threshold from the validation split."""

    def __init__(self, corpus: Corpus, pairs: bool) -> None:
        self.terms = TfidfVectorizer(sublinear_tf=True, min_df=2, ngram_range=(1, 1 + pairs))
        notes = self.terms.fit_transform(corpus.splits["train"].text)
        present, weights, self.bias = (notes > 0).T.astype(float), [], []
        for truth in corpus.truth("train").T:
            p, q = 1 + present @ truth, 1 + present @ (1 - truth)
            ratio = np.log(p / p.sum() / (q / q.sum()))
            svm = LinearSVC(C=0.5, random_state=0).fit(notes.multiply(ratio).tocsr(), truth)
            weights.append(svm.coef_[0] * ratio)
            self.bias.append(svm.intercept_[0])
        self.weight = np.stack(weights, axis=1)
        self.threshold = corpus.best_threshold(self._margins(corpus.splits["valid"]))

    def assign(self, notes: pd.DataFrame) -> np.ndarray:
        return self._margins(notes) >= self.threshold

    def _margins(self, notes: pd.DataFrame) -> np.ndarray:
        return self.terms.transform(notes.text) @ self.weight + self.bias
