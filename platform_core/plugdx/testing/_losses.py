"""Checks of a loss, on traces from real members."""

from dataclasses import fields, replace

import torch
from torch import Tensor

from .._network.assembly import build_losses
from ..parts import Batch, Trace
from . import _independence
from ._invariant import invariant, require, require_alike, require_tensor
from ._trial import Trial

_MODN_ONLY = {"answer_vectors", "decoded", "every_answer", "repeated"}


class _Case:
    """The loss, with a trace and a batch that have gaps in their answers and labels."""

    def __init__(self, trial: Trial, *steps: str) -> None:
        member, examples = trial.host.prepared(), trial.host.examples
        (self.loss,) = build_losses([trial.specimen.configured], member, len(examples))
        self.loss.prepare((None, batch) for _, batch in examples.batches())
        inputs, self.batch = trial.host.batch()
        self.trace = member.trace(inputs, {*self.loss.needs, *steps})

    def run(self, when: str, trace: Trace | None = None, batch: Batch | None = None) -> Tensor:
        """The loss, then its gradient for each number of the trace. All must be finite."""
        given = {field.name: getattr(trace or self.trace, field.name) for field in fields(Trace)}
        leaves = {
            name: value.detach().clone().requires_grad_()
            for name, value in given.items()
            if value.is_floating_point() and name != "weights"
        }
        torch.manual_seed(0)
        value = self.loss(Trace(**given | leaves), batch or self.batch)
        require_tensor(value, f"the loss {when}")
        if value.requires_grad:
            value.backward()
        results = [value.detach().reshape(1)]
        for name, leaf in leaves.items():
            results.append((torch.zeros_like(leaf) if leaf.grad is None else leaf.grad).flatten())
            require(results[-1].isfinite().all(), f"the gradient of {name} {when} is not finite")
        return torch.cat(results)


def _cases(trial: Trial) -> list[_Case]:
    return [_Case(trial), _Case(trial, "every_answer")]


@invariant(
    "Return one finite number for logits [batch, step, label] with any count of steps, and name "
    "in 'needs' each optional field of the trace that it reads."
)
def shapes(trial: Trial) -> None:
    for case in _cases(trial):
        with torch.no_grad():
            value = case.loss(case.trace, case.batch)
        require_tensor(value, f"the loss of {case.trace.logits.shape[1]} steps")


@invariant(
    "Keep a square root, norm, logarithm or division away from zero before it is computed: "
    "masking a NaN afterwards leaves it in the gradient."
)
def finite_gradients(trial: Trial) -> None:
    for case in _cases(trial):
        case.run("with missing answers")


@invariant("Compute it from the trace with torch, and without detach(), item() or a comparison.")
def responds(trial: Trial) -> None:
    gradients = (case.run("of a usual batch")[1:] for case in _cases(trial))
    require(any(map(torch.any, gradients)), "it has no gradient, so it teaches the model nothing")


@invariant("Multiply by batch.answers.answered wherever it reads batch.answers.values.")
def missing_slots(trial: Trial) -> None:
    case = _Case(trial)
    answers = _independence.refilled(case.batch.answers, case.loss.slot.questions)
    require_alike(
        case.run("of a usual batch"),
        case.run("with other fillings", batch=replace(case.batch, answers=answers)),
        "the loss changes with what fills the slot of an unanswered question",
    )


@invariant(
    "DeepTag's trace has one step, no answers, and no states unless 'needs' names 'states'. Cope "
    "with that, or add 'every_answer' to 'needs' so that DeepTag refuses the loss."
)
def one_step(trial: Trial) -> None:
    case = _Case(trial)
    if "every_answer" not in case.loss.needs:
        last = {name: getattr(case.trace, name)[:, -1:] for name in ("states", "logits", "weights")}
        case.run("of one step", replace(case.trace, **last))
    if not _MODN_ONLY & case.loss.needs:
        state = "tokens" if "states" in case.loss.needs else "sparse"
        _Case(replace(trial, state=state)).run("on DeepTag")


@invariant(
    "Leave out the labels that batch.known leaves out, and clamp their count at 1 before "
    "dividing by it. plugdx.parts.known_mean does both."
)
def unknown_labels(trial: Trial) -> None:
    case = _Case(trial)
    targets, known = case.batch.targets, case.batch.known
    for mask in (known, torch.zeros_like(known)):
        when = "with some labels unknown" if mask.any() else "with every label unknown"
        absent, present = (
            case.run(when, batch=replace(case.batch, targets=targets.where(mask, fill), known=mask))
            for fill in (0, 1)
        )
        require_alike(absent, present, "it takes what fills an unknown label for the truth")


@invariant(
    "Work in logarithms: use binary_cross_entropy_with_logits, logsigmoid or softplus, not the "
    "logarithm of a sigmoid."
)
def extreme_logits(trial: Trial) -> None:
    case = _Case(trial)
    signs = torch.randn_like(case.trace.logits).sign()
    for size in (0, 20, 100, 10_000):
        for direction in (signs, signs.abs(), -signs.abs()):
            case.run(f"at logits of size {size}", replace(case.trace, logits=size * direction))
