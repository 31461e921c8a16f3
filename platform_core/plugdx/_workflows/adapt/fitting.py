"""Fits the adapted model, and a local one to hold it against."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from plugdx_runtime import UserError

from ..._config.resolve import Recipe
from ..._fitting.ensemble import fit_members
from ..._fitting.held_out import Fitted, finish
from ..._fitting.loop import Log
from ..._network.network import Network
from ..._records.schema import Schema
from . import joining
from .config import Plan
from .members import LocalMembers, MemberAdapter
from .site import Site, in_terms_of
from .verdict import Predicted, calibrated, comparison


def fit(
    plan: Plan, site: Site, parent: Network, manifest: Mapping[str, Any], fine_tune: bool, log: Log
) -> tuple[Fitted, Recipe, dict[str, Any]]:
    """The model, the recipe of its members, and the comparison on each set of records."""
    alone = helpers = _local(plan.local, site, site.local, "local_only", log)
    if parent.setting.table_questions and (fine_tune or site.additions.labels):
        # To join the parent's network they must share its scaling and its places of categories.
        asked = {question.name for question in site.local.questions}
        questions = tuple(q for q in site.adapted.questions if q.name in asked)
        schema = site.local.model_copy(update={"questions": questions})
        helpers = _local(plan.local, site, schema, "local", log)
    adapter = MemberAdapter(plan, site, parent, helpers, fine_tune, log)
    mixture = joining.mix(adapter, site, plan, fine_tune)
    network, recipe = joining.network_of(mixture, adapter, plan.local)
    thresholds = joining.thresholds(mixture, site, recipe, manifest, fine_tune)
    network.thresholds.copy_(network.thresholds.new_tensor(thresholds))
    same_abstention = recipe.abstention.stored == parent.abstention_part.stored
    if same_abstention and not (fine_tune or site.additions.labels):
        network.abstention.load_state_dict(parent.abstention.state_dict())
        certificate = manifest.get("certificate")
        cutoff = certificate["previous_cutoff"] if certificate else manifest["cutoff"]
    else:
        cutoff = joining.refit_abstention(network, mixture, adapter)

    labels, logits = site.adapted.labels, alone.blend.logits
    assert alone.blend.held_out is not None and logits is not None
    local = finish(alone.members, alone.blend, plan.local, alone.examples).network
    rows, ours, theirs = np.intersect1d(
        mixture.held_out.rows, alone.blend.held_out.rows, return_indices=True
    )
    held_out = (site.train if site.valid is None else site.valid).take(rows)
    predicted = {
        "as_received": Predicted.on(parent, held_out, labels),
        "adapted": Predicted.of(network, mixture.logits()[ours], labels),
        "local_only": Predicted.of(local, calibrated(local, logits)[theirs], labels),
    }
    results = {"held_out": comparison(site, held_out, predicted)}
    networks = dict(zip(predicted, (parent, network, local), strict=True))
    for name, test in site.splits.items():
        if name not in ("train", "valid"):
            predicted = {key: Predicted.on(model, test, labels) for key, model in networks.items()}
            results[name] = comparison(site, test, predicted)
    return Fitted(network, cutoff, results["held_out"]["scores"]["adapted"]), recipe, results


def _local(recipe: Recipe, site: Site, schema: Schema, title: str, log: Log) -> LocalMembers:
    train = in_terms_of(site.train, site.adapted, schema)
    valid = None if site.valid is None else in_terms_of(site.valid, site.adapted, schema)

    def titled(metrics: Mapping[str, float], epoch: int) -> None:
        log({f"{title}/{name}": value for name, value in metrics.items()}, epoch)

    local = LocalMembers(*fit_members(recipe, schema, train, valid, titled))
    if not local.blend.held_out:
        raise UserError(
            f"{(valid or train).source} leaves no labelled record to judge the adapted model on: "
            "raise 'holdout' or 'folds', or give a 'valid' file"
        )
    return local
