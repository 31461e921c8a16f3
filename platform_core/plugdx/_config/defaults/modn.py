"""MoDN's default and its published settings."""

from plugdx_runtime.internal import Keys

from ..pipeline import Pipeline

BASE: Keys = {
    "encoder": "additive",
    "decoder": "linear",
    "answer_decoder": "answers",
    "correction": "latent_classes",
    "training": {"epochs": 60, "batch": 256, "rate": 0.01, "weight_decay": 0.01, "patience": 8},
}
"""Under every config."""

_LINEAR: Keys = {
    "decoder": "linear",
    "training": {"epochs": 2, "min_steps": 50, "batch": 256, "rate": 0.03},
}

MEMBERS: list[Keys] = [
    {},
    {
        **_LINEAR,
        "encoder": {"type": "additive", "most_bins": 8, "bend": 0.15, "slope": 0.5},
        "penalties": [{"type": "coefficient_ridge", "weight": 5}],
    },
    {
        **_LINEAR,
        "encoder": {"type": "additive", "most_bins": 8, "bend": 0.3, "slope": 0.5},
        "penalties": [
            {"type": "group_lasso", "weight": 1.3, "by_labels": True},
            {"type": "decoder_ridge", "weight": 1},
        ],
    },
]
"""The members of a config that names no encoder, decoder or preset. The first, with the additive
encoder's own defaults, finds cut-offs and interactions. The others are logistic regressions for
when there are too few records for that: one shrinks all answers alike, and one picks a few."""

ANSWERS: Keys = {
    "encoder": {"type": "additive", "bins": 4, "bend": 0.3, "slope": 1},
    "state": 64,
    "thinned": 0.8,
    "losses": ["known_answers", "unknown_answers"],
    "penalties": [{"type": "ridge", "weight": 1}, {"type": "decoder_ridge", "weight": 1}],
    "training": {"epochs": 1, "min_steps": 150, "batch": 128, "rate": 0.02, "warmup": 0.05},
}
"""Fits the answer decoder, and the state of its own, when no loss has trained it with the rest."""

PRESETS: dict[str, Keys] = {
    "accurate": {"members": [*MEMBERS, {"estimator": "forest"}]},
    "paper": {
        "state": 30,
        "encoder": {"type": "mlp", "hidden": 32},
        "decoder": "linear",
        "answer_decoder": {"type": "answers", "hidden": 10, "shared": False},
        "losses": ["bce", "known_answers", "unknown_answers", "idempotence", "state_change"],
        "penalties": [],
        "steps": "every_answer",
        "levels": "infer",
        "answer_state": "frozen",
        "gaps": "informative",
        "training": {
            "epochs": 270,
            "batch": None,
            "rate": 0.01,
            "weight_decay": 0,
            "patience": None,
            "schedule": "cosine",
        },
        "folds": 1,
        "holdout": 0,
        "calibrate": False,
        "threshold": 0.5,
    },
}

MODN = Pipeline(
    name="modn",
    consults=True,
    base=BASE,
    members=MEMBERS,
    presets=PRESETS,
    answers=ANSWERS,
    own_keys=frozenset(
        ["encoders", "answer_decoder", "state", "steps", "thinned", "levels", "answer_state"]
    )
    | {"estimator", "gaps", "correction", "min_gain"},
    accepted="records that the model accepts",
    limit="Thresholds suit complete consultations. Earlier in one, fewer labels reach them.",
)
