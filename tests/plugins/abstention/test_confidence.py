from itertools import combinations
from math import prod

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import plugdx
from plugdx.parts import Outputs, Slot
from plugdx_plugins.abstention.confidence import Confidence


def risk(probabilities, k=None, threshold=0.5):
    p = torch.tensor([probabilities], dtype=torch.float64)
    part = Confidence(Confidence.Options(k=k), Slot(labels=tuple(map(str, range(p.shape[1])))))
    return part(Outputs(p.logit(), p >= threshold, torch.zeros(1, 1))).item()


def equation_9(probabilities, k):
    g = [max(p, 1 - p) for p in probabilities]
    return sum(
        prod(g[i] if i in right else 1 - g[i] for i in range(len(g)))
        for right in combinations(range(len(g)), k)
    )


@given(st.lists(st.floats(0, 1), min_size=1, max_size=8))
def test_the_risk_is_equation_9_summed_over_fewer_than_k_right(probabilities):
    for k in range(1, len(probabilities) + 1):
        enumerated = sum(equation_9(probabilities, fewer) for fewer in range(k))
        assert risk(probabilities, k) == pytest.approx(enumerated, abs=1e-12)


def test_k_defaults_to_all_labels():
    assert risk([0.9, 0.2, 0.5]) == pytest.approx(1 - 0.9 * 0.8 * 0.5)


def test_a_label_assigned_against_the_odds_is_probably_wrong():
    assert risk([0.3], threshold=0.2) == pytest.approx(0.7)


def test_k_cannot_exceed_the_labels():
    with pytest.raises(plugdx.UserError, match="k = 3, but there are only 2 labels"):
        risk([0.1, 0.2], k=3)


def test_the_exported_model_uses_k_and_abstains_above_the_cutoff(
    modn_config, make_visits, tmp_path
):
    quick = {"decoder": "linear", "answer_decoder": None, "training": {"min_steps": 30}}
    abstention = {"type": "confidence", "k": 1, "cutoff": 0.05}
    config = {**modn_config, **quick, "threshold": 0.5, "abstention": abstention}
    predicted = plugdx.train(config, tmp_path / "model").predict(make_visits(100, seed=1))
    both_wrong = [equation_9(row, 0) for row in predicted.filter(like="p_dx").to_numpy()]
    assert predicted.risk.tolist() == pytest.approx(both_wrong, abs=1e-5)
    assert (predicted.abstain == (predicted.risk > 0.05)).all()
    assert 0 < predicted.abstain.mean() < 1
