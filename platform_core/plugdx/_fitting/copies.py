"""Trains a member's copies, one for each fold: together if that can be done, else in turn."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial

import numpy as np
import torch

from plugdx_runtime.internal import Rows

from .._config.resolve import MemberRecipe
from .._network.assembly import build_losses, build_member
from .._network.blueprint import Blueprint, Setting
from .._network.examples import Examples
from .._network.member import Member
from .checkpoints import Checkpoints
from .loop import Log, train_copies
from .objective import Objective
from .stack import Single, stacked

#: In place of a fold's number, for the copy that learns from every record.
ALL = -1


@dataclass(frozen=True)
class Fold:
    train: Examples
    held_out: Examples | None

    def of_labels(self, places: Rows) -> "Fold":
        return Fold(self.train.of_labels(places), self.held_out and self.held_out.of_labels(places))


@contextmanager
def seeded(*keys: int) -> Iterator[None]:
    """Seed torch from the keys, and leave the caller's random state as it was."""
    # Reading a GPU's state starts CUDA, which fails under an old driver.
    in_use = torch.cuda.device_count() if torch.cuda.is_initialized() else 0
    with torch.random.fork_rng(devices=range(in_use)):
        torch.manual_seed(int(np.random.SeedSequence(keys).generate_state(1)[0]))
        yield


def fit_copies(
    blueprint: Blueprint,
    setting: Setting,
    recipe: MemberRecipe,
    parts: Mapping[int, Fold],
    seed: int,
    log: Log,
    checkpoints: Checkpoints | None,
) -> list[Member]:
    """A trained copy for each of the folds, given by number."""
    settings, index = recipe.settings.training, blueprint.member
    name, build = f"member{index}", partial(build_member, blueprint, setting)
    titles = {fold: f"{name}/{'all' if fold == ALL else f'fold{fold}'}" for fold in parts}
    in_turn = settings.patience or settings.clip or any(x.text for x in blueprint.encoders)
    if settings.together and settings.epochs and len(parts) > 1 and not in_turn:
        records = sum(len(part.train) for part in parts.values()) // len(parts)
        with seeded(seed, index, min(parts) + 1):
            copies = [_prepared(build(), recipe, parts[i], titles[i], records) for i in parts]
            if stack := stacked(copies, f"{name}/folds{min(parts)}-{max(parts)}"):
                train_copies(stack, settings, log, checkpoints)
                return [copy.member for copy in copies]
    members = []
    for fold, part in parts.items():
        with seeded(seed, index, fold + 1):
            members.append(build())
            fit_copy(members[-1], recipe, part, titles[fold], log, checkpoints)
    return members


def fit_copy(
    member: Member,
    recipe: MemberRecipe,
    part: Fold,
    title: str,
    log: Log,
    checkpoints: Checkpoints | None = None,
) -> None:
    """Prepare and train the parts of a member that are not frozen."""
    copy = _prepared(member, recipe, part, title, len(part.train))
    if copy.descends and recipe.settings.training.epochs:
        train_copies(Single(copy), recipe.settings.training, log, checkpoints)


def _prepared(
    member: Member, recipe: MemberRecipe, part: Fold, title: str, records: int
) -> Objective:
    member.to(part.train.device)
    texts = {placed.text for placed in member.blueprint.encoders}
    train, held_out = part.train.reading(texts), part.held_out and part.held_out.reading(texts)
    member.prepare(train.batches)
    losses = build_losses(recipe.losses_for(member.offers()), member, records)
    return Objective(member, losses, train, held_out, title)
