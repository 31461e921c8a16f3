"""The folds' copies of a member, trained as one computation."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from torch import nn

from plugdx._config.file import read_config
from plugdx._config.resolve import resolve
from plugdx._fitting import copies, ensemble
from plugdx._fitting.checkpoints import Checkpoints
from plugdx._model.labelled import read_splits
from plugdx_plugins.decoders.mlp import Mlp
from plugdx_plugins.losses.labels import BinaryCrossEntropy

TRAINING = {"epochs": 4, "min_steps": 0, "batch": 128}


@pytest.fixture
def fit(modn_config):
    """``fit(**training)``: the weights of each of three copies, and the epochs that were logged."""

    def fit(targets=lambda same: same, log=None, checkpoints=None, **training):
        keys = {"encoder": "additive", "folds": 3, "training": TRAINING | training}
        recipe = resolve(read_config(modn_config | keys, ()))
        data, logged = recipe.dataset.build().load(), []
        records = read_splits(data)["train"]
        schema = ensemble.fitted_schema(data.schema, records, recipe)
        records = replace(records, targets=targets(records.targets.copy()))
        log = log or (lambda metrics, _: logged.append(metrics))
        members, _, _ = ensemble.fit_members(recipe, schema, records, None, log, checkpoints)
        return [nn.utils.parameters_to_vector(x.parameters()) for x in members], logged

    return fit


def test_the_default_copies_share_each_step_and_are_logged_apart(fit):
    _, logged = fit()
    assert len(logged) == TRAINING["epochs"]
    kinds = "train_loss", "held_out_loss"
    assert set(logged[-1]) == {f"member0/fold{i}/{kind}" for i in range(3) for kind in kinds}


def test_a_copy_learns_nothing_of_the_labels_that_it_holds_out(fit, monkeypatch):
    def thirds(records, *_):
        return [np.arange(fold, len(records), 3) for fold in range(3)]

    def flipped(targets):
        targets[1::3] = 1 - targets[1::3]
        return targets

    monkeypatch.setattr(ensemble, "folds", thirds)
    pairs = zip(fit()[0], fit(flipped)[0], strict=True)
    assert [before.equal(after) for before, after in pairs] == [False, True, False]


def test_together_they_fit_as_well_as_in_turn(fit):
    def held_out_loss(**training):
        logged = fit(min_steps=60, **training)[1]
        return np.mean([x for step in logged for name, x in step.items() if "held_out" in name])

    assert held_out_loss() == pytest.approx(held_out_loss(together=False), abs=0.01)


def test_a_stack_resumes_to_the_same_weights(fit, tmp_path):
    def interrupt(_, epoch):
        if epoch == 1:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        fit(log=interrupt, checkpoints=Checkpoints(tmp_path / "model", "same", 0))
    resumed, logged = fit(checkpoints=Checkpoints(tmp_path / "model", "same", 0))
    assert len(logged) == TRAINING["epochs"] - 2
    assert all(map(torch.equal, resumed, fit()[0]))


def keeps_a_number(patch, forward):
    patch.setattr(Mlp, "start_from", lambda self, prior: setattr(self, "prior", prior[0].item()))
    patch.setattr(Mlp, "forward", lambda self, state: forward(self, state) + self.prior)


def branches_on_a_value(patch, forward):
    patch.setattr(Mlp, "forward", lambda self, x: forward(self, x) * bool(x.values.any()))


def counts_its_calls(patch, forward):
    patch.setattr(Mlp, "start_from", lambda self, _: self.register_buffer("n", torch.zeros(())))
    patch.setattr(Mlp, "forward", lambda self, state: forward(self, state) + 0 * self.n.add_(1))


def reads_unknown_labels(patch, _):
    def loss(_, trace, batch):
        return (trace.logits[:, -1].sigmoid() - batch.targets).square().mean()

    patch.setattr(BinaryCrossEntropy, "forward", loss)


@pytest.mark.parametrize(
    "habit", [keeps_a_number, branches_on_a_value, counts_its_calls, reads_unknown_labels]
)
def test_a_part_that_cannot_be_stacked_is_trained_in_turn(fit, monkeypatch, habit):
    habit(monkeypatch, Mlp.forward)
    assert all(map(torch.equal, fit(epochs=1)[0], fit(epochs=1, together=False)[0]))


@pytest.mark.parametrize("own", [{"patience": 2}, {"clip": 1}])
def test_copies_that_stop_or_clip_on_their_own_are_not_stacked(fit, monkeypatch, own):
    monkeypatch.delattr(copies, "stacked")
    assert len(fit(epochs=1, **own)[1]) == 3
