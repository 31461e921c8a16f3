import math
from importlib.resources import files

import pandas as pd
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import plugdx
from plugdx._plugins.lookup import choose
from plugdx.parts import Answers, Batch, Slot, Trace

NOTHING = torch.empty(0)
SLOT = Slot(labels=("a", "b", "c", "loose"), groups={"a": "x", "b": "x", "c": "y"})


def meta_disease(logits, targets, known=(True,) * 4):
    trace = Trace(NOTHING, torch.as_tensor(logits).reshape(1, 1, -1), torch.ones(1, 1))
    batch = Batch(torch.tensor([targets]).float(), torch.tensor([known]), Answers(NOTHING, NOTHING))
    return choose("loss", "meta_disease").build(SLOT)(trace, batch)


@pytest.mark.parametrize(
    ("strength", "expected"),
    [
        # The groups' centres are (2, 0) and (0, 4), and the mean of all labels is (2, 2).
        ("norm", 1 + 9 + 16 + 32),
        ("between", 4 + 8),
        ("within", 1 + 1 + 0),
    ],
)
def test_each_term_of_the_cluster_penalty_follows_equation_5(strength, expected):
    options = {"type": "cluster", "norm": 0, "between": 0, "within": 0, strength: 0.5}
    vectors = torch.tensor([[1.0, 0], [3, 0], [0, 4], [4, 4]])
    trace = Trace(NOTHING, NOTHING, NOTHING, label_vectors=vectors)
    assert choose("loss", options).build(SLOT)(trace, None).item() == pytest.approx(expected / 2)


def test_the_meta_disease_loss_follows_equations_6_and_7():
    logits = torch.tensor([0.5, 0.2, 0.1, 0.9]).logit()
    expected = -(math.log(1 - 0.5 * 0.8) + math.log(1 - 0.1)) / 2
    assert meta_disease(logits, [0, 1, 0, 0]).item() == pytest.approx(expected)


def test_a_group_is_left_out_when_an_unknown_label_could_decide_it():
    known = [True, False, True, True]
    assert meta_disease([0.0] * 4, [0, 0, 1, 0], known).item() == pytest.approx(math.log(2))
    both = -(math.log(0.75) + math.log(0.5)) / 2
    assert meta_disease([0.0] * 4, [1, 0, 1, 0], known).item() == pytest.approx(both)


def test_a_confidently_wrong_group_still_gets_its_true_loss_and_gradient():
    logits = torch.tensor([-500.0, -500, 700, 0], requires_grad=True)
    (loss := meta_disease(logits, [1, 0, 0, 0])).backward()
    assert loss.item() == pytest.approx((500 - math.log(2) + 700) / 2)
    assert logits.grad.tolist() == pytest.approx([-0.25, -0.25, 0.5, 0])


@given(st.floats(-1e4, 1e4, width=32), st.booleans())
def test_for_a_group_of_one_it_is_cross_entropy_at_any_logit(logit, present):
    logits = torch.tensor([0, 0, logit, 0], requires_grad=True)
    (loss := meta_disease(logits, [0, 0, present, 0], [False, False, True, True])).backward()
    expected = torch.nn.functional.softplus(torch.tensor(-logit if present else logit))
    assert loss.item() == pytest.approx(expected.item(), abs=1e-5, rel=1e-5)
    assert logits.grad.isfinite().all()


@pytest.mark.parametrize("loss", [{"type": "cluster", "within": 1}, {"type": "meta_disease"}])
def test_both_losses_change_what_modn_learns(modn_config, make_visits, tmp_path, loss):
    (groups := tmp_path / "groups.csv").write_text("label,group\ndx_malaria,ill\ndx_pneumonia,ill")
    config = modn_config | {"data": modn_config["data"] | {"hierarchy": str(groups)}}
    config |= {"decoder": "linear", "answer_decoder": None, "folds": 1}
    config |= {"training": {"epochs": 5, "min_steps": 0}}
    off, on = (
        plugdx.train(config | {"losses": ["bce", loss | {"weight": weight}]}, tmp_path / "model")
        .predict(make_visits(20))
        .p_dx_malaria
        for weight in (0, 5)
    )
    assert (off - on).abs().max() > 1e-3


def test_the_built_in_hierarchy_has_42_codes_in_18_meta_diseases():
    table = pd.read_csv(files("plugdx_plugins.datasets") / "meta_diseases.csv")
    assert (len(table), table.label.nunique(), table.group.nunique()) == (42, 42, 18)
