import math

import pytest
import torch
from sklearn.metrics import roc_auc_score

import plugdx
from plugdx.parts import Answers, Batch, Outputs, Slot
from plugdx_plugins.abstention.learned import Learned

SLOT = Slot(width=2, labels=("a", "b", "c"))
INPUTS = ["confidences", "probabilities", "logits", "state"]


def fitted(outputs, targets, known=None, **options):
    torch.manual_seed(0)
    part = Learned(Learned.Options(**{"steps": 100, "rate": 0.01, **options}), SLOT)
    known = torch.ones_like(targets).bool() if known is None else known
    part.fit(outputs, Batch(targets, known, Answers(torch.empty(0), torch.empty(0))))
    return part.eval()


def easy_and_hard(count, seed):
    """Calibrated outputs; every kind of input shows which records are hard."""
    torch.manual_seed(seed)
    hard = torch.rand(count, 1) < 0.5
    logits = torch.randn(count, 3).sign() * torch.where(hard, 0.3, 4)
    state = torch.cat([hard.float(), torch.randn(count, 1)], dim=1)
    return Outputs(logits, logits >= 0, state), logits.sigmoid().bernoulli(), hard[:, 0]


@pytest.mark.parametrize("source", INPUTS)
@pytest.mark.parametrize("target", ["accuracy", "loss"])
def test_each_variant_finds_the_hard_records_riskier(target, source):
    part = fitted(*easy_and_hard(600, seed=0)[:2], target=target, input=source)
    outputs, _, hard = easy_and_hard(300, seed=1)
    assert roc_auc_score(hard, part(outputs).detach()) > 0.95
    wild = part(Outputs(outputs.logits * 1e6, outputs.assigned, outputs.state * 1e6))
    assert ((wild >= 0) & (wild <= 1)).all()


@pytest.mark.parametrize(
    ("target", "expected"),
    [("accuracy", 1 / 2), ("loss", 1 - math.exp((math.log(0.8) + math.log(0.2)) / 2))],
)
def test_the_target_is_equation_10_over_known_labels(target, expected):
    logits = torch.full((20, 3), 0.8).logit()
    outputs = Outputs(logits, logits >= 0, torch.zeros(20, 2))
    targets = torch.tensor([[1.0, 0, 0]] * 20)
    known = torch.tensor([[True, True, False]] * 19 + [[False] * 3])
    part = fitted(outputs, targets, known, target=target, rate=1e-5)
    assert part(outputs).tolist() == pytest.approx([expected] * 20, abs=1e-3)


def test_it_has_three_layers_with_selu_between():
    modules = Learned(Learned.Options(), SLOT).modules()
    kinds = [type(module).__name__ for module in modules if not list(module.children())]
    assert kinds == ["Linear", "SELU", "Linear", "SELU", "Linear"]


def test_one_record_is_enough_to_fit():
    outputs, targets, _ = easy_and_hard(1, seed=0)
    assert 0 <= fitted(outputs, targets, steps=5)(outputs).item() <= 1


def test_modn_abstains_on_its_share_and_doubts_a_short_consultation(
    modn_config, make_visits, tmp_path
):
    quick = {"decoder": "linear", "answer_decoder": None, "training": {"min_steps": 60}}
    abstention = {"type": "learned", "share": 0.3, "steps": 100}
    model = plugdx.train({**modn_config, **quick, "abstention": abstention}, tmp_path / "model")
    visits = make_visits(500, seed=1)
    whole = model.predict(visits)
    assert whole.abstain.mean() == pytest.approx(0.3, abs=0.1)
    begun = model.predict(visits.assign(cough=None, rdt=None, temp=None))
    assert begun.risk.mean() > whole.risk.mean() + 0.05


def test_deeptag_can_fit_it_on_the_training_split_as_the_paper_does(
    deeptag_config, make_notes, tmp_path
):
    abstention = {"type": "learned", "target": "loss", "input": "state", "fit_on": "train"}
    config = {**deeptag_config, "encoder": "terms", "abstention": {**abstention, "steps": 40}}
    risks = plugdx.train(config, tmp_path / "model").predict(make_notes(50, seed=2)).risk
    assert risks.between(0, 1).all()
    assert risks.nunique() > 25
