"""MoDN's default and its published settings."""

from typing import Any

#: Under every config.
BASE: dict[str, Any] = {
    "encoder": "additive",
    "decoder": "linear",
    "answer_decoder": "answers",
    "state": 32,
    "threshold": "f1",
    "training": {"epochs": 60, "batch": 256, "rate": 0.01, "weight_decay": 0.01, "patience": 8},
}

#: For a kind of question that the chosen encoder cannot serve.
ENCODERS: dict[str, Any] = {"numeric": "additive", "categorical": "additive", "text": "terms"}

#: The members of a config that names no encoder, decoder or preset.
MEMBERS: list[dict[str, Any]] = [{}]

#: Fits the answer decoder, and the state of its own, when no loss has trained it with the rest.
ANSWERS: dict[str, Any] = {
    "state": 64,
    "thinned": 0.8,
    "losses": ["known_answers", "unknown_answers"],
    "training": {"epochs": 20, "batch": 256, "rate": 0.02, "patience": None, "schedule": "cosine"},
}

PRESETS: dict[str, dict[str, Any]] = {
    "paper": {
        "state": 30,
        "encoder": {"type": "mlp", "hidden": 32},
        "decoder": "linear",
        "answer_decoder": {"type": "answers", "hidden": 10, "shared": False},
        "losses": ["bce", "known_answers", "unknown_answers", "idempotence", "state_change"],
        "steps": "every_answer",
        "levels": "infer",
        "answer_state": "frozen",
        "training": {
            "epochs": 270,
            "batch": None,
            "rate": 0.01,
            "weight_decay": 0,
            "patience": None,
            "schedule": "constant",
        },
        "folds": 1,
        "holdout": 0,
        "calibrate": False,
        "threshold": 0.5,
    },
}
