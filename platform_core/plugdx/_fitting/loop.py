"""The one training loop, for every member of either pipeline."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from copy import deepcopy
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor
from tqdm import tqdm

from plugdx_runtime import UserError

from .._config.keys import Training
from .._network.examples import Examples
from .._network.member import Member
from ..parts import Loss
from . import distributed
from .checkpoints import Checkpoints
from .objective import Objective, Single, Trained
from .optimiser import Optimiser, rate_factors

Log = Callable[[Mapping[str, float], int], None]
"""Receives metrics by name, and the epoch."""


def no_log(metrics: Mapping[str, float], epoch: int) -> None:
    pass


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
    if settings.epochs and (one := Objective(member, losses, examples, held_out, title)).descends:
        train_copies(Single(one), settings, log, checkpoints)


def train_copies(
    trained: Trained, settings: Training, log: Log, checkpoints: Checkpoints | None
) -> None:
    """Patience and clipping are for a single copy."""
    loop, title = _Loop(trained, settings), trained.title
    if checkpoints and (saved := checkpoints.restore(title)):
        loop.restore(saved)
    progress, hidden = loop.progress, None if distributed.is_leader() else True
    tried = [copy for copy in trained.copies if copy.held_out is not None]
    trained.train()
    with tqdm(None, title, loop.epochs, False, initial=progress.epochs, disable=hidden) as bar:
        while not progress.finished:
            metrics = {f"{title}/train_loss": loop.run_epoch()}
            if settings.patience or progress.finished:
                trained.update_copies()
                metrics |= {f"{copy.title}/held_out_loss": copy.held_out_loss() for copy in tried}
                trained.train()
            metrics = distributed.averaged(metrics)
            if not all(map(math.isfinite, metrics.values())):
                raise UserError(
                    f"the loss of {title} stopped being a number in epoch {progress.epochs}. "
                    f"Lower training.rate (now {settings.rate}) or the weights of the losses, set "
                    "training.clip, or check a custom part for a log or division of zero"
                )
            if tried and settings.patience:
                loop.compare(metrics[f"{title}/held_out_loss"], settings.patience)
            if progress.finished:
                loop.close()
            if checkpoints:
                checkpoints.offer(title, loop.state)
            log(metrics, progress.epochs - 1)
            bar.set_postfix({k.rpartition("/")[2]: v for k, v in metrics.items()}, refresh=False)
            bar.update()
    trained.update_copies()
    for copy in trained.copies:
        copy.member.eval()


class _Loop:
    """The optimiser's side of training."""

    def __init__(self, trained: Trained, settings: Training) -> None:
        self._trained, self._settings = trained, settings
        self._optimiser = Optimiser(rate_factors(trained), settings)
        # A stack's batch is larger by the records that each of its copies holds out.
        own = max(len(copy.examples) for copy in trained.copies)
        self._batch = settings.batch and math.ceil(settings.batch * len(trained.examples) / own)
        self._steps = math.ceil(len(trained.examples) / (self._batch or len(trained.examples)))
        self._seed = int(torch.randint(2**31, ()))
        self.epochs = max(settings.epochs, math.ceil(settings.min_steps / self._steps))
        self.progress = _Progress()

    def run_epoch(self) -> float:
        """Returns the mean training loss."""
        settings, epoch = self._settings, self.progress.epochs
        chance = np.random.default_rng([self._seed, epoch])
        losses = []
        with _no_denormals():
            for step, rows in enumerate(self._trained.examples.shuffled(self._batch, chance)):
                losses.append(self._trained.backward(rows, chance))
                progress = (epoch + (step + 0.5) / self._steps) / self.epochs
                self._optimiser.step(_rate(settings, progress))
        self.progress.epochs += 1
        self.progress.finished = self.progress.epochs == self.epochs
        return float(sum(losses)) / len(losses)

    def compare(self, held_out_loss: float, patience: int) -> None:
        """Remember the best epoch's weights, and finish once patience runs out."""
        progress = self.progress
        if held_out_loss < progress.best_loss:
            progress.best_loss, progress.best_epoch = held_out_loss, progress.epochs
            progress.best_weights = deepcopy(self._trained.state_dict())
        elif progress.epochs - progress.best_epoch >= patience:
            progress.finished = True

    def close(self) -> None:
        """Go back to the best weights, and let go of what only further epochs would need."""
        if self.progress.best_weights is not None:
            self._trained.load_state_dict(self.progress.best_weights)
        self.progress.best_weights = None
        self._optimiser.moments.clear()

    def state(self) -> dict[str, Any]:
        return {
            "progress": vars(self.progress),
            "weights": self._trained.state_dict(),
            "optimiser": self._optimiser.moments,
            "random": torch.get_rng_state(),
        }

    def restore(self, state: Mapping[str, Any]) -> None:
        self.progress = _Progress(**state["progress"])
        self._trained.load_state_dict(state["weights"])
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
