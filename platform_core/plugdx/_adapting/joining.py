"""Decides each label's vote on held-out records, and builds the adapted network."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch
from torch import Tensor

from .._calibration import sigmoid
from .._finishing import Blend, fit_abstention
from .._network.member import Member
from .._network.network import Network
from .._recipe import Recipe
from .._thresholds import _ENOUGH_POSITIVES, choose_thresholds
from .config import Plan
from .site import Site
from .teaching import Teacher, without_answers
from .votes import Array, Team, Votes


def vote(teacher: Teacher, site: Site, plan: Plan, fine_tune: bool) -> Votes:
    """A label that the site does not teach keeps the received members and their calibration."""
    received = teacher.received()
    old, calibrate = site.taught & ~site.is_new & fine_tune, plan.local.config.calibrate
    firmest, *looser = plan.porting.anchors
    votes = teacher.taught(received, firmest)
    if not (fine_tune or site.news.labels):
        return votes.mixed(received, 1.0 * ~site.taught)
    local = teacher.local()
    for anchor in looser if old.any() else ():
        if votes.loss(old) <= local.loss(old):  # the site does not contradict the model
            break
        if (freer := teacher.taught(received, anchor)).loss(old) >= votes.loss(old):
            break
        votes = freer
    votes = votes.mixed(received, 1.0 * ~site.taught)
    if any(weight[site.is_new].any() for weight in votes.weights.values()):
        votes = votes.with_local(local, site.is_new)
    else:
        votes = votes.mixed(local, 1.0 * site.is_new)
    votes = votes.with_local(local, old, site.positives)
    if calibrate:
        votes = votes.calibrated(old, calibrate is True).calibrated(site.is_new, calibrate is True)
    return votes


def network_of(votes: Votes, teacher: Teacher, recipe: Recipe) -> tuple[Network, Recipe]:
    """The network, and the recipe whose members are the network's."""
    members: list[Member] = []
    teams: list[Team] = []
    shares: list[Array] = []
    for team, weight in votes.weights.items():
        answers = any(len(member.answer_decoders) for member in members)
        copies = [without_answers(member) if answers else member for member in team.members]
        if not (weight.any() or any(len(copy.answer_decoders) for copy in copies)):
            continue
        for copy in copies:
            copy.blueprint = replace(copy.blueprint, member=len(teams))
            untaught = len(copy.answer_decoders) and "decoded" not in team.recipe.needs
            members.append(teacher.with_answers(copy) if untaught else copy)
            shares.append(weight / len(copies))
        teams.append(team)
    members += map(teacher.with_answers, teacher.answering())
    read = {placed.text for member in members for placed in member.blueprint.encoders}
    texts = {name: text for name, text in teacher.setting.texts.items() if name in read}
    network = Network(members, recipe.abstention, replace(teacher.setting, texts=texts))
    slope = np.sum(shares, axis=0)
    network.blend.copy_(torch.from_numpy(np.stack(shares) / slope))
    network.slope.copy_(torch.from_numpy(slope))
    network.intercept.copy_(torch.from_numpy(votes.intercept))
    recipe = replace(recipe, members=tuple(team.recipe for team in teams))
    return network.to(teacher.examples.device).eval(), recipe


def thresholds(
    votes: Votes, site: Site, recipe: Recipe, parent: Mapping[str, Any], fine_tune: bool
) -> Array:
    """An old label keeps its threshold unless the site has enough positives to choose another."""
    result = np.pad(np.array(parent["thresholds"]), (0, len(site.news.labels)))
    targets, rule = votes.held_out.targets.cpu().numpy(), recipe.config.threshold
    other_rule = recipe.stored["threshold"] != parent["config"]["threshold"]
    enough = (targets == 1).sum(axis=0) >= _ENOUGH_POSITIVES
    chosen = site.is_new | (fine_tune & site.taught & (enough | other_rule))
    if chosen.any():
        # A frozen label may be far off at this site, and would drag a shared threshold with it.
        pooled = site.taught if fine_tune else chosen
        local = choose_thresholds(rule, sigmoid(votes.logits())[:, pooled], targets[:, pooled])
        result[chosen] = local[chosen[pooled]]
    return result


@dataclass(frozen=True, kw_only=True)
class _HeldOut(Blend):
    """The votes' held-out logits, before the network's slope and intercept."""

    thinned: Tensor

    def thinned_logits(self) -> Tensor:
        return self.thinned


def refit_abstention(network: Network, votes: Votes, teacher: Teacher) -> float | None:
    def uncalibrated(thinned: bool) -> Tensor:
        logits = network.slope.new_tensor(votes.logits(thinned))
        return (logits - network.intercept) / network.slope

    whole = uncalibrated(False)
    thinned = uncalibrated(True) if network.setting.table_questions else whole
    held_out = _HeldOut((), {}, votes.held_out, whole, thinned=thinned)
    return fit_abstention(network, held_out, teacher.examples)
