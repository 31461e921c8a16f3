"""The one training loop, for every member of either pipeline."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from copy import deepcopy
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from tqdm import tqdm

from plugdx_runtime import UserError

from .._config.keys import Training
from .._network.examples import Examples, over
from .._network.inputs import Inputs
from .._network.member import Member
from ..parts import Batch, Loss
from . import distributed
from .checkpoints import Checkpoints
from .optimiser import Optimiser

#: Receives metrics by name, and the epoch.
Log = Callable[[Mapping[str, float], int], None]


def no_log(metrics: Mapping[str, float], epoch: int) -> None:
    pass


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


@dataclass
class _Progress:
    """How far a training has come, and its best epoch so far."""

    epochs: int = 0
    finished: bool = False
    best_epoch: int = 0
    best_loss: float = math.inf
    best_weights: dict[str, Tensor] | None = None


def train_member(
    member: Member,
    losses: Sequence[Loss],
    settings: Training,
    examples: Examples,
    held_out: Examples | None,
    title: str,
    log: Log,
    checkpoints: Checkpoints | None = None,
) -> None:
    """Fit the parameters that require a gradient. Randomness comes from torch's seed.

    With held-out records and patience, it stops early and keeps the best epoch's weights.
    """
    objective = _Objective(member, losses).to(examples.device)
    free = any(p.requires_grad for p in objective.parameters())
    if not (member.descends and free and settings.epochs):
        return
    for loss in losses:
        loss.prepare((None, batch) for _, batch in examples.batches())
    loop = _Loop(objective, settings, examples)
    if checkpoints and (saved := checkpoints.restore(title)):
        loop.restore(saved)
    progress, hidden = loop.progress, None if distributed.is_leader() else True
    with tqdm(None, title, loop.epochs, False, initial=progress.epochs, disable=hidden) as bar:
        while not progress.finished:
            metrics = {"train_loss": loop.run_epoch()}
            if held_out is not None and (settings.patience or progress.finished):
                metrics["held_out_loss"] = _held_out_loss(member, held_out)
            metrics = distributed.averaged(metrics)
            if not all(map(math.isfinite, metrics.values())):
                raise UserError(
                    f"the loss of {title} stopped being a number in epoch {progress.epochs}. "
                    f"Lower training.rate (now {settings.rate}) or the weights of the losses, set "
                    "training.clip, or check a custom part for a log or division of zero"
                )
            if held_out is not None and settings.patience:
                loop.compare(metrics["held_out_loss"], settings.patience)
            if progress.finished:
                loop.close()
            if checkpoints:
                checkpoints.offer(title, loop.state)
            log({f"{title}/{name}": value for name, value in metrics.items()}, progress.epochs - 1)
            bar.set_postfix(metrics, refresh=False)
            bar.update()
    member.eval()


class _Loop:
    """The optimiser's side of training one member."""

    def __init__(self, objective: _Objective, settings: Training, examples: Examples) -> None:
        self._objective, self._settings, self._examples = objective, settings, examples
        self._synchronised = distributed.synchronised(objective)
        self._optimiser = Optimiser(objective, settings)
        self._steps = math.ceil(len(examples) / (settings.batch or len(examples)))
        self._seed = int(torch.randint(2**31, ()))
        self.epochs = max(settings.epochs, math.ceil(settings.min_steps / self._steps))
        self.progress = _Progress()

    def run_epoch(self) -> float:
        """Returns the mean training loss."""
        settings, epoch = self._settings, self.progress.epochs
        batches = self._examples.shuffled(
            settings.batch, np.random.default_rng([self._seed, epoch])
        )
        total = torch.zeros(())
        self._objective.train()
        with _no_denormals():
            for step, rows in enumerate(batches):
                value = self._synchronised(*self._examples.batch(distributed.own_share(rows)))
                value.backward()
                progress = (epoch + (step + 0.5) / self._steps) / self.epochs
                self._optimiser.step(_rate(settings, progress))
                total = total + value.detach()
        self.progress.epochs += 1
        self.progress.finished = self.progress.epochs == self.epochs
        return float(total) / self._steps

    def compare(self, held_out_loss: float, patience: int) -> None:
        """Remember the best epoch's weights, and finish once patience runs out."""
        progress = self.progress
        if held_out_loss < progress.best_loss:
            progress.best_loss, progress.best_epoch = held_out_loss, progress.epochs
            progress.best_weights = deepcopy(self._objective.state_dict())
        elif progress.epochs - progress.best_epoch >= patience:
            progress.finished = True

    def close(self) -> None:
        """Go back to the best weights, and let go of what only further epochs would need."""
        if self.progress.best_weights is not None:
            self._objective.load_state_dict(self.progress.best_weights)
        self.progress.best_weights = None
        self._optimiser.moments.clear()

    def state(self) -> dict[str, Any]:
        return {
            "progress": vars(self.progress),
            "weights": self._objective.state_dict(),
            "optimiser": self._optimiser.moments,
            "random": torch.get_rng_state(),
        }

    def restore(self, state: Mapping[str, Any]) -> None:
        self.progress = _Progress(**state["progress"])
        self._objective.load_state_dict(state["weights"])
        self._optimiser.restore(state["optimiser"])
        torch.set_rng_state(state["random"])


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


def _held_out_loss(member: Member, held_out: Examples) -> float:
    logits = over(held_out, member.eval()).double().cpu().numpy()
    return member.setting.outcome.loss(logits, held_out.targets.cpu().numpy())
