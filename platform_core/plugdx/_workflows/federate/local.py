"""What a site works out from the trained weights: its calibration, its scores and its own model."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from itertools import product
from typing import Any, cast

import numpy as np
import torch
from pandas import DataFrame

from plugdx_runtime import UserError
from plugdx_runtime.internal import Keys, Scores
from plugdx_runtime.internal.manifest import Manifest

from ..._fitting.copies import Fold, seeded
from ..._fitting.ensemble import finished, fit_members
from ..._fitting.finish import Inheritance, finish
from ..._fitting.fitted import Fitted
from ..._fitting.held_out import Blend, Copy, blend, choose_shares
from ..._fitting.loop import no_log
from ..._model.overlap import data_entry, overlap
from ..._model.scoring import predict_records
from ..._network.network import Network
from ..._network.storage import rebuilt_network
from ..._records.outcomes import outcome_of, scores_of
from ..._records.outcomes.scoring import Scored, score_statistic
from ..._records.records import Records, read_records
from ..._records.schema import Schema, schema_of
from ..._tables import Table
from .messages import FEWEST, Message, Tensors, rounded, under
from .plan import Joint, restated

CALIBRATIONS = sorted(
    product(np.geomspace(0.25, 4, 33).round(4).tolist(), np.linspace(-1, 1, 21).round(2).tolist()),
    key=lambda pair: abs(np.log(pair[0])) + abs(pair[1]),
)
"""The slopes and intercepts among which the shared calibration is chosen, plainest first."""
_MOST_CELLS = 100_000  # of the logits on which each of those is tried


class LocalResults:
    """Every result is out of fold: it comes from the copies that never saw the record."""

    def __init__(self, joint: Joint, records: Records, folds: Sequence[Fold]) -> None:
        self.joint, self._records = joint, records
        self._every = np.arange(len(joint.setting.schema.labels))
        self._copies = [
            Copy(member, fold.held_out)
            for copies in joint.copies
            if copies.index >= 0
            for member, fold in zip(copies.members, folds, strict=True)
        ]

    def blend(self) -> Message:
        """The share of each member that suits this site's records."""
        recipe = self.joint.recipe
        shares = choose_shares(self._copies, self._every, recipe.config.threshold)
        own = [
            round(float(shares[i][0]), 3) if i in shares else 0 for i in range(len(recipe.members))
        ]
        return Message("blend", {"shares": own})

    def calibrate(self, asked: Keys) -> Message:
        """The mean log loss under each of the ``CALIBRATIONS``."""
        blended, link = self._blended(asked["shares"]), self.joint.setting.link
        assert blended.logits is not None and blended.held_out is not None
        rows = slice(None, None, -(-blended.logits.numel() // _MOST_CELLS))
        logits, targets = blended.logits[rows].numpy(), blended.held_out.targets[rows].numpy()
        losses = [round(link.log_loss(logits * a + b, targets), 5) for a, b in CALIBRATIONS]
        return Message("calibrate", {"losses": losses})

    def finish(self, asked: Keys) -> Message:
        """The site's own calibration, its part in the shared one, and how it fares by joining."""
        joint, blended, recipe = self.joint, self._blended(asked["shares"]), self.joint.recipe
        members, ones = joint.shipped([*blended.shares]), np.ones(len(self._every))
        slope, intercept = asked["slope"] * ones, asked["intercept"] * ones
        as_shared = Inheritance(
            slope, intercept, [], np.nan * ones, ones > 0, None, asked["learned"]
        )
        shared = finish(members, blended, recipe, joint.examples, as_shared)
        # Sites differ in how common each label is, so each label gets a calibration of its own.
        config = recipe.config.model_copy(update={"calibrate": bool(recipe.config.calibrate)})
        as_own = replace(as_shared, recalibrated=[ones > 0])
        own = finished(
            members, blended, replace(recipe, config=config), joint.examples, no_log, as_own
        )
        own = own.with_reference(self._records, joint.examples.coded)
        results = {
            "site": _scored(own, blended),
            "shared": _scored(shared, blended),
            "alone": self._alone(),
        }
        outcome, network = joint.setting.outcome, own.network
        findings = outcome.compare(results["alone"], results["site"])
        entry = data_entry(self._records, joint.setting.schema)
        positives = {
            label: rounded(n) for label, n in (entry["positives"] or {}).items() if rounded(n)
        }
        content = {
            "schema": network.setting.schema.model_dump(mode="json"),
            "dataset": recipe.dataset.stored,
            "shared_outcome": shared.network.setting.schema.outcome,
            "scores": {name: sendable(scores_of(outcome, x)) for name, x in results.items()},
            "findings": [[each.change, each.text] for each in findings if each.overall],
            "statistic": score_statistic(results["shared"]),
            "reference": own.reference,
            "data": {**entry, "positives": positives}
            | {k: rounded(entry[k]) for k in ("records", "patients")},
        }
        tensors = under("site", site_state(network)) | {"thresholds": shared.network.thresholds}
        return Message("finish", content, tensors)

    def _blended(self, shares: Sequence[float]) -> Blend:
        return blend(
            self._copies, by_label(shares, len(self._every)), self._every, len(self._every)
        )

    def _alone(self) -> Scored:
        """The results of the model that this site would get by itself, on the same folds."""
        recipe, schema = self.joint.recipe, self.joint.setting.schema
        members, blended, examples = fit_members(recipe, schema, self._records, None, no_log)
        with seeded(recipe.config.seed):
            return _scored(finish(members, blended, recipe, examples), blended)


def by_label(shares: Sequence[float], labels: int) -> dict[int, Any]:
    """The members that have a share, largest first."""
    order = sorted(np.flatnonzero(shares).tolist(), key=lambda index: -shares[index])
    return {index: np.full(labels, shares[index]) for index in order}


def site_state(network: Network) -> Tensors:
    """What one site's model has that another's lacks."""
    own = {name: getattr(network, name) for name in ("slope", "intercept", "thresholds")}
    shared = network.ignored.shareable(FEWEST) if network.ignored else {}
    return own | {f"ignored.{name}": tensor for name, tensor in shared.items()}


def sendable(scores: Scores) -> Scores:
    """The scores that are single numbers, and those of the labels that enough patients have."""
    numbers = {k: x for k, x in scores.items() if x is None or isinstance(x, float)}
    common = {
        label: own | {"positives": rounded(own["positives"])}
        for label, own in scores.get("labels", {}).items()
        if rounded(own["positives"])
    }
    by_name = {"labels": common} if "labels" in scores else {}
    return {"records": rounded(scores["records"]), **numbers, **by_name}


def scores_at_site(
    described: Keys,
    weights: Tensors,
    tables: Mapping[str, Table | DataFrame],
    restate: Callable[[Schema], Schema] | None,
) -> dict[str, Scores]:
    """A model's scores on each table. It is built from its weights, by this site's own plugins."""
    manifest = cast(Manifest, described)
    with seeded(0):
        network = rebuilt_network(manifest, schema_of(manifest), {}, weights)
        if restate:
            setting = replace(network.setting, schema=restate(network.setting.schema))
            members = [restated(member, setting) for member in network.members]
            network = Network(members, network.abstention_part, setting)
            network.load_state_dict(weights, strict=False)  # without the second reading of gaps
    schema, engine = network.setting.schema, Fitted(network, learned=manifest["learned"]).engine
    scores = {}
    for name, table in tables.items():
        records = read_records(table, schema)
        if seen := overlap(manifest["data"], records, schema):
            raise UserError(f"{seen}. Name records that the model has not seen under 'data.test'")
        if len(set(records.patients[records.known])) < 2 * FEWEST:
            raise UserError(
                f"{records.source} has too few patients for its scores to leave the site"
            )
        outcome, scored = outcome_of(schema), predict_records(engine, records).take(records.known)
        scores[name] = sendable(outcome.redacted(scores_of(outcome, scored), records.unseen))
    return scores


@torch.no_grad()
def _scored(fitted: Fitted, blended: Blend) -> Scored:
    network = fitted.network
    assert blended.held_out is not None and blended.logits is not None
    probabilities = network.setting.link.probabilities(network.calibrated(blended.logits))
    return blended.held_out.scored(network.setting, probabilities, network.thresholds)
