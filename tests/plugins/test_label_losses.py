import math

import pytest
import torch

from plugdx._plugins.lookup import choose
from plugdx.parts import Answers, Batch, Slot, Trace


def value(name, logits, weights, targets, known):
    nothing = torch.empty(0)
    trace = Trace(nothing, torch.tensor(logits), torch.tensor(weights))
    batch = Batch(torch.tensor(targets), torch.tensor(known), Answers(nothing, nothing))
    return float(choose("loss", name).build(Slot())(trace, batch))


def test_cross_entropy_is_the_mean_over_known_labels_and_weighted_steps():
    logits = [[[0.0, math.log(3), 50], [math.log(4), -math.log(9), -50]]]
    first, second = -math.log(0.5) - math.log(0.25), -math.log(0.8) - math.log(0.9)
    found = value("bce", logits, [[0.25, 0.75]], [[1.0, 0, 0]], [[True, True, False]])
    assert found == pytest.approx((0.25 * first + 0.75 * second) / 2)


def test_the_hinge_loss_counts_only_what_falls_short_of_the_margin():
    found = value("hinge", [[[2.0, 0.25, 0.5]]], [[1.0]], [[1.0, 1, 0]], [[True] * 3])
    assert found == pytest.approx((0 + 0.75 + 1.5) / 3)


@pytest.mark.parametrize("name", ["bce", "hinge"])
def test_a_batch_with_no_known_label_costs_nothing(name):
    assert value(name, [[[3.0]]], [[1.0]], [[0.0]], [[False]]) == 0
