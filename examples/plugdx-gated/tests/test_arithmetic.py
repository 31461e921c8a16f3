from math import log, tanh

import pytest
import torch
from plugdx_gated.encoder import GatedEncoder
from plugdx_gated.loss import FocalLoss

from plugdx.parts import Answers, Batch, Question, Slot, Trace


@pytest.mark.parametrize("gamma", [0, 0.5, 2])
def test_focal_loss_follows_its_formula_over_known_labels(gamma):
    logits = torch.tensor([[[0.9, 0.6, 0.3]]]).logit()
    trace = Trace(torch.empty(0), logits, weights=torch.ones(1, 1))
    targets, known = torch.tensor([[1.0, 0, 1]]), torch.tensor([[True, True, False]])
    batch = Batch(targets, known, Answers(torch.empty(1, 0), torch.empty(1, 0)))
    loss = FocalLoss(FocalLoss.Options(gamma=gamma), Slot())
    expected = -(0.1**gamma * log(0.9) + 0.6**gamma * log(0.4)) / 2
    assert loss(trace, batch).item() == pytest.approx(expected, rel=1e-5)


def test_a_half_open_gate_moves_the_state_halfway_to_the_proposal():
    slot = Slot(width=1, questions=(Question(name="temperature", kind="numeric"),))
    encoder = GatedEncoder(GatedEncoder.Options(caution=3), slot)
    torch.nn.init.zeros_(encoder.recurrent.weight)
    state = encoder.update(torch.tensor([[0.2]]), torch.tensor([[3.0, 1.0]]), question=0)
    assert state.item() == pytest.approx((0.2 + tanh(1)) / 2)
