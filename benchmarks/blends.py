"""How much the blend and the threshold of a model of notes vary with a small validation file."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from _notes import Corpus
from _sections import run
from scipy.special import expit, logit

import plugdx
from plugdx._config.defaults.deeptag import MEMBERS
from plugdx._statistics.calibration import blend_weights, platt
from plugdx._statistics.links import Sigmoid
from plugdx_plugins.outcomes.labels._smooth_f1 import shares_by_f1
from plugdx_plugins.outcomes.labels._thresholds import choose_thresholds

CHOOSING, DRAWS = 150, 30
SAMPLES = [("ohsumed", 1200, 4200), ("ohsumed", 3500, None), ("codiesp_en", 400, None)]
"""A corpus, how many of its notes train the members, and where those that are drawn from end."""


def by_log_loss(logits: np.ndarray, truth: np.ndarray) -> np.ndarray:
    return blend_weights(logits, truth, Sigmoid().member_weights)


def terms_alone(logits: np.ndarray, truth: np.ndarray) -> np.ndarray:
    return np.eye(len(logits))[0]


WAYS = {
    "Smoothed F1 (the default)": (shares_by_f1, "micro_f1"),
    "Log loss, and the exact best F1": (by_log_loss, "f1"),
    "`terms` alone": (terms_alone, "micro_f1"),
}
"""How the shares are chosen, and the threshold's rule. On one column, "f1" is the exact best."""


def outcomes(logits: np.ndarray, truth: np.ndarray) -> Iterator[str]:
    """For each way: the F1 on the notes that did not choose, and the threshold, over the draws."""
    for blend, rule in WAYS.values():
        chance, found = np.random.default_rng(0), []
        for _ in range(DRAWS):
            own, rest = np.split(chance.permutation(len(truth)), [CHOOSING])
            blended = np.tensordot(blend(logits[:, own], truth[own]), logits, 1)
            slope, intercept = platt(blended[own], truth[own], each_label=False)
            p = expit(blended * slope + intercept)
            cut = choose_thresholds(rule, p[own].reshape(-1, 1), truth[own].reshape(-1, 1))[0]
            given = p[rest] >= cut
            found.append([2 * truth[rest][given].sum() / (given.sum() + truth[rest].sum()), cut])
        (f1, cut), (f1_spread, cut_spread) = np.mean(found, axis=0), np.std(found, axis=0)
        yield f"{f1:.3f} ± {f1_spread:.3f} at {cut:.2f} ± {cut_spread:.2f}"


def small_samples(data: Path, scratch: Path) -> Iterator[list[object]]:
    """Micro-F1 and threshold, when 150 notes choose them. No test split is read."""
    yield ["Corpus", "Training notes", *WAYS]
    for name, size, end in SAMPLES:
        corpus = Corpus.read(data / name)
        notes = pd.concat([corpus.splits["train"], corpus.splits["valid"]])
        notes = notes.sample(frac=1, random_state=0) if name == "ohsumed" else notes
        given = {"type": "notes", "id": "id", "train": notes[:size]}
        config = {"pipeline": "deeptag", "data": given, "calibrate": False, "threshold": 0.5}
        columns, logits = [f"p_{label}" for label in corpus.labels], []
        for member in MEMBERS:
            model = plugdx.train(config | {"members": [member]}, scratch / "member")
            logits.append(logit(model.predict(notes[size:end])[columns].to_numpy(float)))
        truth = corpus.marks(notes[size:end].labels).astype(float)
        yield [name, size, *outcomes(np.stack(logits).clip(-16, 16), truth)]


if __name__ == "__main__":
    run(small_samples)
