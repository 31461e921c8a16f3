"""How MoDN walks through a consultation in training."""

import pytest
import torch

import plugdx
from plugdx._network.inputs import Inputs
from plugdx._network.storage import load_network
from plugdx.parts import Answers


def test_a_state_counts_for_every_step_that_it_lasts(modn_config, tmp_path):
    config = {**modn_config, "preset": "paper", "folds": 1, "training": {"epochs": 1}}
    model = plugdx.train({**config, "levels": [["noise"], ["*"]]}, tmp_path / "model")
    member = load_network(model.folder, model.manifest).members[0]
    answered = torch.tensor([[False, True, False, False, True]])  # age, and noise, which is first
    trace = member.trace(Inputs(Answers(torch.zeros(1, 5), answered), {}), {"decoded"})
    assert (6 * trace.weights[0]).tolist() == pytest.approx([1, 2, 0, 3, 0, 0])
    assert trace.states[0].diff(dim=0).any(dim=1).tolist() == [True, False, True, False, False]
    assert trace.encoded[0].tolist() == [[False] * 4 + [True], answered[0].tolist()]
