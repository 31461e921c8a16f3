"""Checks of abstention, on synthetic outputs where it is known which records are hard."""

from dataclasses import replace
from typing import Any

import torch
from torch import Tensor

from ..parts import Answers, Batch, Outputs, Slot
from ._invariant import invariant, require, require_tensor
from ._trial import Trial

_RECORDS, _WIDTH, _HARD_SHARE = 400, 16, 0.25


def _outputs(slot: Slot) -> tuple[Outputs, Batch, Tensor]:
    """Hard records have logits near 0, unusual states and few answers, and are often wrong."""
    hard = torch.rand(_RECORDS, 1) < _HARD_SHARE
    noise = torch.randn(_RECORDS, len(slot.labels))
    logits = torch.where(hard, noise / 2, 4 * noise.sign() + noise)
    state = torch.randn(_RECORDS, slot.width) + 2 * hard
    answered = torch.rand(_RECORDS, len(slot.questions)) < torch.where(hard, 0.3, 0.9)
    answers = Answers(torch.zeros(answered.shape), answered)
    batch = Batch(logits.sigmoid().bernoulli(), torch.rand_like(logits) < 0.95, answers)
    truth = replace(batch, targets=batch.targets * batch.known)
    return Outputs(logits, logits >= 0, state), truth, hard[:, 0]


def _fitted(trial: Trial) -> Any:
    abstention = trial.specimen.configured.build(trial.host.assemble().setting.whole_slot(_WIDTH))
    abstention.train().fit(*_outputs(abstention.slot)[:2])
    return abstention.eval()


@invariant("Return a risk from 0 to 1 for each record, however sure the logits are.")
def shapes(trial: Trial) -> None:
    abstention = _fitted(trial)
    usual = _outputs(abstention.slot)[0]
    first = Outputs(usual.logits[:1], usual.assigned[:1], usual.state[:1])
    for outputs in (usual, first, replace(usual, logits=100 * usual.logits)):
        with torch.no_grad():
            risk = abstention(outputs)
        require_tensor(risk, "the risk", batch=len(outputs.logits))
        low, high = risk.aminmax()
        require(low >= 0 and high <= 1, f"the risk runs from {low:.3g} to {high:.3g}")


@invariant("Higher must mean riskier: if it computes a confidence, return 1 minus that.")
def risk_direction(trial: Trial) -> None:
    abstention = _fitted(trial)
    outputs, _, hard = _outputs(abstention.slot)
    with torch.no_grad():
        risk = abstention(outputs)
    require(
        risk[hard].mean() > risk[~hard].mean(),
        f"unsure records that are mostly wrong get a mean risk of {risk[hard].mean():.2f}, and "
        f"sure ones that are mostly right get {risk[~hard].mean():.2f}",
    )
