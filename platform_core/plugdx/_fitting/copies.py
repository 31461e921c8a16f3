"""Trains a member's copies, one for each fold: together if that can be done, else in turn."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial, reduce

import numpy as np
import torch

from plugdx_runtime.internal import Rows

from .._config.resolve import MemberRecipe
from .._network.assembly import build_losses, build_member
from .._network.blueprint import Blueprint, Setting
from .._network.examples import Examples
from .._network.inputs import Inputs
from .._network.member import Member
from ..parts import Batch
from .checkpoints import Checkpoints
from .loop import Log, train_copies
from .objective import Objective, Single
from .stack import Stack, can_stack

ALL = -1
"""In place of a fold's number, for the copy that learns from every record."""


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
    index, build = blueprint.member, partial(build_member, blueprint, setting)
    titles = {fold: f"member{index}/{'all' if fold == ALL else f'fold{fold}'}" for fold in parts}
    members = []
    for fold, part in parts.items():
        with seeded(seed, index, fold + 1):
            members.append(build())
            if len(parts) > 1 and can_stack(members[0], recipe):
                members += [build() for _ in range(1, len(parts))]
                copies = stackable_copies(
                    members, recipe, list(parts.values()), list(titles.values())
                )
                stack = Stack(copies, f"member{index}/folds{min(parts)}-{max(parts)}")
                train_copies(stack, recipe.settings.training, log, checkpoints)
                break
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
    training = recipe.settings.training
    if can_stack(member, recipe):
        stack = Stack(stackable_copies([member], recipe, [part], [title]), title)
        return train_copies(stack, training, log, checkpoints)
    part = _read_by(member, part)
    member.to(part.train.device).prepare(part.train.batches)
    copy = objective_of(member, recipe, part, title, len(part.train))
    if copy.descends and training.epochs:
        train_copies(Single(copy), training, log, checkpoints)


def stackable_copies(
    members: Sequence[Member], recipe: MemberRecipe, parts: Sequence[Fold], titles: Sequence[str]
) -> list[Objective]:
    """Copies that share their features, so their encoders are prepared once, without labels."""
    first, parts = members[0], [_read_by(members[0], part) for part in parts]
    every = parts[0].train.take(reduce(np.union1d, (part.train.rows for part in parts)))

    def unlabelled() -> Iterator[tuple[Inputs, Batch]]:
        for inputs, batch in every.batches():
            yield inputs, replace(batch, targets=0 * batch.targets, known=batch.known & False)

    first.to(every.device).prepare_encoders(unlabelled)
    for member, part in zip(members, parts, strict=True):
        buffers = member.to(every.device).encoders.buffers()
        for own, prepared in zip(buffers, first.encoders.buffers(), strict=True):
            own.copy_(prepared)
        member.prepare_decoders(part.train.batches)
    records = sum(len(part.train) for part in parts) // len(parts)
    each = zip(members, parts, titles, strict=True)
    return [objective_of(member, recipe, part, title, records) for member, part, title in each]


def _read_by(member: Member, part: Fold) -> Fold:
    texts = {placed.text for placed in member.blueprint.encoders}
    return Fold(part.train.reading(texts), part.held_out and part.held_out.reading(texts))


def objective_of(
    member: Member, recipe: MemberRecipe, part: Fold, title: str, records: int
) -> Objective:
    losses = build_losses(recipe.losses_for(member.offers()), member, records)
    return Objective(member, losses, part.train, part.held_out, title)
