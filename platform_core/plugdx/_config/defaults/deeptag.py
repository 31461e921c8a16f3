"""DeepTag's default and its published settings."""

from plugdx_runtime.internal import Keys

from ..pipeline import Pipeline

BASE: Keys = {
    "encoder": "cnn",
    "decoder": "linear",
    "threshold": "micro_f1",
    "copies": 1,
}
"""Under every config."""

_LINEAR: list[Keys] = [
    # What a note is about: many terms, each of which says a little.
    {"encoder": "terms"},
    # What a note mentions: a few telling terms, wherever and however often they occur.
    {
        "encoder": {"type": "terms", "weighting": "presence"},
        "decoder": {
            "type": "nb_svm",
            "cost": 0.3,
            "smoothing": 3,
            "power": 2,
            "against": 0.5,
            "floor": 0.5,
        },
    },
]

MEMBERS: list[Keys] = [
    *_LINEAR,
    # What phrases stand for, learned across codes, so that it serves rare and unseen ones.
    {"encoder": "phrases"},
]
"""The members of a config that names no encoder, decoder or preset."""

_PAPER: Keys = {
    "encoder": {"type": "lstm", "dimension": 100, "hidden": 512, "dropout": 0.2},
    "decoder": "linear",
    "training": {
        "epochs": 5,
        "batch": 32,
        "rate": 0.001,
        "clip": 5,
        "weight_decay": 0,
        "patience": 2,
        "schedule": "constant",
    },
    "folds": 1,
    "holdout": 0.1,
    "calibrate": False,
    "threshold": 0.5,
}

PRESETS: dict[str, Keys] = {
    "paper": {
        **_PAPER,
        "losses": ["bce", {"type": "cluster", "norm": 1e-4, "between": 1e-3, "within": 1e-3}],
    },
    "paper-m": {**_PAPER, "losses": ["bce", {"type": "meta_disease", "weight": 0.001}]},
    "pretrained": {"members": [*_LINEAR, {"encoder": "word_pieces"}]},
}

DEEPTAG = Pipeline(
    name="deeptag",
    consults=False,
    base=BASE,
    members=MEMBERS,
    presets=PRESETS,
    main_score="micro_f1",
    accepted="notes coded automatically",
    limit="It reads the language and style of its training notes, and can miss a negation.",
)
