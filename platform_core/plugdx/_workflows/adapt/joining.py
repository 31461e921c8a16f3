"""Decides each label's members on held-out records, and builds the adapted network."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor

from plugdx_runtime.internal import Manifest

from ..._config.resolve import Recipe
from ..._fitting.held_out import Blend, fit_abstention
from ..._fitting.rules import label_thresholds
from ..._network.examples import Examples
from ..._network.member import Member
from ..._network.network import Network
from ..._statistics.thresholds import ENOUGH_POSITIVES
from .config import Plan
from .members import MemberAdapter, without_answers
from .mixture import Array, MemberEnsemble, Mixture
from .site import Site


def mix(adapter: MemberAdapter, site: Site, plan: Plan, fine_tune: bool) -> Mixture:
    """A label that the site cannot train stays as received, but for where it was rejected."""
    received = adapter.corrected(adapter.received())
    old, calibrate = site.trained & ~site.is_new & fine_tune, plan.local.config.calibrate
    firmest, *looser = plan.porting.anchors
    mixture = adapter.trained(received, firmest)
    if not (fine_tune or site.additions.labels):
        return mixture.mixed(received, 1.0 * ~site.trained)
    local = adapter.local()
    for anchor in looser if old.any() else ():
        if mixture.loss(old) <= local.loss(old):  # the site does not contradict the model
            break
        if (freer := adapter.trained(received, anchor)).loss(old) >= mixture.loss(old):
            break
        mixture = freer
    mixture = mixture.mixed(received, 1.0 * ~site.trained)
    if any(weight[site.is_new].any() for weight in mixture.weights.values()):
        mixture = mixture.with_local(local, site.is_new)
    else:
        mixture = mixture.mixed(local, 1.0 * site.is_new)
    mixture = mixture.with_local(local, old, site.positives)
    if calibrate:
        mixture = mixture.calibrated(old, calibrate is True).calibrated(
            site.is_new, calibrate is True
        )
    return mixture


def network_of(mixture: Mixture, adapter: MemberAdapter, recipe: Recipe) -> tuple[Network, Recipe]:
    """The network, and the recipe whose members are the network's."""
    members: list[Member] = []
    ensembles: list[MemberEnsemble] = []
    shares: list[Array] = []
    for ensemble, weight in mixture.weights.items():
        answers = any(len(member.answer_decoders) for member in members)
        copies = [without_answers(member) if answers else member for member in ensemble.members]
        if not (weight.any() or any(len(copy.answer_decoders) for copy in copies)):
            continue
        for copy in copies:
            copy.blueprint = replace(copy.blueprint, member=len(ensembles))
            untrained = len(copy.answer_decoders) and "decoded" not in ensemble.recipe.needs
            members.append(adapter.with_answers(copy) if untrained else copy)
            shares.append(weight / len(copies))
        ensembles.append(ensemble)
    members += map(adapter.with_answers, adapter.answering())
    read = {placed.text for member in members for placed in member.blueprint.encoders}
    texts = {name: text for name, text in adapter.setting.texts.items() if name in read}
    network = Network(members, recipe.abstention, replace(adapter.setting, texts=texts))
    slope = np.abs(shares).sum(axis=0)  # a corrector's share is negative
    network.blend.copy_(torch.from_numpy(np.stack(shares) / slope))
    network.slope.copy_(torch.from_numpy(slope))
    network.intercept.copy_(torch.from_numpy(mixture.intercept))
    recipe = replace(recipe, members=tuple(ensemble.recipe for ensemble in ensembles))
    return network.to(adapter.examples.device).eval(), recipe


def thresholds(
    mixture: Mixture, site: Site, recipe: Recipe, parent: Manifest, fine_tune: bool
) -> Array:
    """An old label keeps its threshold unless the site has enough positives to choose another."""
    result = np.pad(np.array(parent["thresholds"]), (0, len(site.additions.labels)))
    targets, rule = mixture.held_out.targets.cpu().numpy(), recipe.config.threshold
    had, has = site.received.threshold_rules, site.adapted.threshold_rules
    other_rule = recipe.stored["threshold"] != parent["config"]["threshold"]
    own_rule = np.array([had.get(label) != has.get(label) for label in site.adapted.labels])
    enough = (targets == 1).sum(axis=0) >= ENOUGH_POSITIVES
    chosen = (
        site.is_new | (fine_tune & site.trained & (enough | other_rule)) | (own_rule & site.trained)
    )
    if chosen.any():
        # A frozen label may be far off at this site, and would drag a shared threshold with it.
        pooled = site.trained if fine_tune else chosen
        probabilities = mixture.outcome.probabilities(mixture.logits())
        local = label_thresholds(
            site.adapted, rule, probabilities, np.where(pooled, targets, np.nan)
        )
        result[chosen] = local[chosen]
    return result


@dataclass(frozen=True, kw_only=True)
class _HeldOut(Blend):
    """The mixture's held-out logits, before the network's slope and intercept."""

    uncalibrated: Callable[[Examples], Tensor]

    def logits_of(self, examples: Examples) -> Tensor:
        return self.uncalibrated(examples)


def refit_abstention(network: Network, mixture: Mixture, adapter: MemberAdapter) -> float | None:
    def uncalibrated(of: Examples | None) -> Tensor:
        return (network.slope.new_tensor(mixture.logits(of)) - network.intercept) / network.slope

    held_out = _HeldOut((), {}, mixture.held_out, uncalibrated(None), uncalibrated=uncalibrated)
    return fit_abstention(network, held_out, adapter.examples)
