"""The one training loop, for every member of either pipeline."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from copy import deepcopy
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional
from tqdm import tqdm

from plugdx_runtime import UserError

from ._config import Training
from ._examples import Examples
from ._network.inputs import Inputs
from ._network.member import Member
from .parts import Batch, Loss, Part

#: Receives metrics by name, and the epoch.
Log = Callable[[Mapping[str, float], int], None]


class _Objective(nn.Module):
    """A member with its losses: the weighted sum is what a step lowers."""

    def __init__(self, member: Member, losses: Sequence[Loss]) -> None:
        super().__init__()
        self.member, self.losses = member, nn.ModuleList(losses)
        self._weights = [loss.options.weight for loss in losses]
        self._needs = frozenset().union(*(loss.needs for loss in losses))

    def forward(self, inputs: Inputs, batch: Batch) -> Tensor:
        trace = self.member.trace(inputs, self._needs)
        terms = [w * loss(trace, batch) for w, loss in zip(self._weights, self.losses, strict=True)]
        return sum(terms[1:], terms[0])


def train_member(
    member: Member,
    losses: Sequence[Loss],
    settings: Training,
    examples: Examples,
    held_out: Examples | None,
    title: str,
    log: Log,
) -> None:
    """Fit the parameters that require a gradient. Randomness comes from torch's seed.

    With held-out records and patience, it stops early and keeps the best epoch's weights.
    """
    objective = _Objective(member, losses).to(examples.device)
    groups = _parameter_groups(objective)
    parameters = [parameter for group in groups for parameter in group["params"]]
    if not parameters or not settings.epochs:
        return
    for loss in losses:
        loss.prepare((None, batch) for _, batch in examples.batches())
    optimiser = torch.optim.AdamW(
        groups, betas=settings.betas, weight_decay=settings.weight_decay, fused=True
    )
    steps = math.ceil(len(examples) / (settings.batch or len(examples)))
    epochs = max(settings.epochs, math.ceil(settings.min_steps / steps))
    chance = np.random.default_rng(int(torch.randint(2**31, ())))
    best_loss, best_epoch, best_weights = math.inf, 0, None
    with (
        _no_denormals(),
        tqdm(range(epochs), title, unit="epoch", leave=False, disable=None) as bar,
    ):
        for epoch in bar:
            objective.train()
            total = torch.zeros(())
            for step, rows in enumerate(examples.shuffled(settings.batch, chance)):
                rate = _rate(settings, (epoch * steps + step + 0.5) / (epochs * steps))
                for group in optimiser.param_groups:
                    group["lr"] = rate * group["factor"]
                optimiser.zero_grad()
                value = objective(*examples.batch(rows))
                value.backward()
                if settings.clip:
                    nn.utils.clip_grad_norm_(parameters, settings.clip, foreach=True)
                optimiser.step()
                total = total + value.detach()
            metrics = {"train_loss": float(total) / steps}
            if held_out is not None and (settings.patience or epoch == epochs - 1):
                metrics["held_out_loss"] = _held_out_loss(member, held_out)
            _require_finite(metrics, title, epoch, settings)
            bar.set_postfix(metrics, refresh=False)
            log({f"{title}/{name}": value for name, value in metrics.items()}, epoch)
            if held_out is None or settings.patience is None:
                continue
            if metrics["held_out_loss"] < best_loss:
                best_loss, best_epoch = metrics["held_out_loss"], epoch
                best_weights = deepcopy(member.state_dict())
            elif epoch - best_epoch >= settings.patience:
                break
    if best_weights is not None:
        member.load_state_dict(best_weights)
    member.zero_grad()
    member.eval()


def _parameter_groups(objective: _Objective) -> list[dict[str, Any]]:
    """The trainable parameters, by what their part multiplies the rate with."""
    parts = (module for module in objective.modules() if isinstance(module, Part))
    factors = {p: part.rate_factor(name) for part in parts for name, p in part.named_parameters()}
    groups: dict[float, list[Tensor]] = {}
    for parameter in (p for p in objective.parameters() if p.requires_grad):
        groups.setdefault(factors.get(parameter, 1), []).append(parameter)
    return [{"params": parameters, "factor": factor} for factor, parameters in groups.items()]


@contextmanager
def _no_denormals() -> Iterator[None]:
    """Penalties drive weights toward zero, where a CPU computes many times more slowly."""
    torch.set_flush_denormal(True)
    try:
        yield
    finally:
        torch.set_flush_denormal(False)


def _rate(settings: Training, progress: float) -> float:
    rise = min(progress / settings.warmup, 1) if settings.warmup else 1
    fall = (1 + math.cos(math.pi * progress)) / 2 if settings.schedule == "cosine" else 1
    return settings.rate * rise * fall


@torch.no_grad()
def _held_out_loss(member: Member, held_out: Examples) -> float:
    """Cross-entropy over known labels of whole records: unlike AUROC, it is always defined."""
    member.eval()
    total = known = 0.0
    for inputs, batch in held_out.batches():
        total += float(
            functional.binary_cross_entropy_with_logits(
                member(inputs), batch.targets, batch.known.float(), reduction="sum"
            )
        )
        known += float(batch.known.sum())
    return total / max(known, 1)


def _require_finite(
    metrics: Mapping[str, float], title: str, epoch: int, settings: Training
) -> None:
    if not all(map(math.isfinite, metrics.values())):
        raise UserError(
            f"the loss of {title} stopped being a number in epoch {epoch + 1}. Lower "
            f"training.rate (now {settings.rate}) or the weights of the losses, set "
            "training.clip, or check a custom part for a log or division of zero"
        )
