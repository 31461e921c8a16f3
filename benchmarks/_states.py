"""What a MoDN state holds: how well answers decode from it, and whether repeating one moves it."""

import numpy as np
import pandas as pd
import torch

import plugdx
from plugdx._network.examples import Examples
from plugdx._network.storage import load_network
from plugdx.records import read_records

_CHILDREN = 400


def decoding_quality(model: plugdx.Model, train: pd.DataFrame, test: pd.DataFrame) -> list[float]:
    """For numbers and for categories, recalled and then predicted, with a random half answered.

    Each is one minus the squared error of the estimates over that of the training mean or
    frequencies: 1 is perfect, and 0 is no better than knowing nothing about the child.
    """
    kinds = {q["name"]: q["kind"] for q in model.manifest["schema"]["questions"]}
    means, variances = train[list(kinds)].mean(), train[list(kinds)].var()
    shares = {name: train[name].value_counts(normalize=True).to_dict() for name in kinds}
    chance, errors = np.random.default_rng(0), np.zeros((2, 2, 2))
    for _, child in test[list(kinds)].head(_CHILDREN).iterrows():
        visit, answers = model.consult(), child.dropna().to_dict()
        for name, value in answers.items():
            if chance.random() < 0.5:
                visit.answer(name, value)
        for name, value in answers.items():
            estimate = visit.estimate(name)
            if kinds[name] == "numeric":
                pair = [
                    (x - value) ** 2 / variances[name] for x in (estimate["value"], means[name])
                ]
            else:
                pair = [_brier(p, value) for p in (estimate["probabilities"], shares[name])]
            errors[int(not estimate["answered"]), int(kinds[name] != "numeric")] += pair
    return (1 - errors[..., 0] / errors[..., 1]).ravel().tolist()


def _brier(probabilities: dict, value: float) -> float:
    chances = {float(category): p for category, p in probabilities.items()}
    return sum(p**2 for p in chances.values()) - 2 * chances.get(value, 0) + 1


@torch.no_grad()
def idempotence_error(model: plugdx.Model, test: pd.DataFrame) -> float:
    """The mean squared move of the last state when one answer is encoded again, over its variance.

    The exported graph keeps its state to itself, so this reads the model's weights.
    """
    network = load_network(model.folder, model.manifest)
    records = read_records(model._stored.read(test, {}), model._stored.schema)
    examples = Examples.of(records, network.setting, torch.device("cpu"))
    inputs, _ = examples.batch(examples.rows)
    trace = network.members[0].eval().trace(inputs, {"repeated"})
    last = trace.states[:, -1:]
    return float(
        (trace.repeated - last)[inputs.answers.answered].square().mean() / last.var(0).mean()
    )
