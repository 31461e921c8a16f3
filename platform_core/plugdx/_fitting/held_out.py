"""What held-out records decide: the blend, calibration, thresholds and abstention."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch
from torch import Tensor

from plugdx_runtime import UserError
from plugdx_runtime.internal import Rows

from .._config.resolve import Recipe
from .._network.examples import Examples, over
from .._network.member import Member
from .._network.network import Network
from ..parts import Abstention, Outputs
from .fitted import Fitted
from .rules import label_thresholds


@dataclass(frozen=True)
class Copy:
    """A member trained on one split, and the records that it did not learn from."""

    member: Member
    held_out: Examples | None


@dataclass(frozen=True)
class Blend:
    """The members worth keeping: their copies, and their shares from largest to smallest."""

    copies: Sequence[Copy]
    shares: Mapping[int, float]
    #: The records that every kept member held out, and their blended logits.
    held_out: Examples | None = None
    logits: Tensor | None = None

    def thinned_logits(self) -> Tensor:
        """The same as ``logits``, for partial consultations."""
        return _mixed(held_out_logits(self.copies, thinned=True), self.shares)[1]


def blend(copies: Sequence[Copy]) -> Blend:
    indices = sorted({copy.member.blueprint.member for copy in copies})
    if (held_out := copies[0].held_out) is None:
        return Blend(copies, dict.fromkeys(indices, 1 / len(indices)))
    logits = held_out_logits(copies)
    rows = _common_rows(logits.values())
    stacked = torch.stack([logits[index][rows] for index in indices]).cpu().numpy()
    outcome = copies[0].member.setting.outcome
    weights = outcome.blend_weights(stacked, held_out.take(rows).targets.cpu().numpy())
    shares = {indices[i]: float(weights[i]) for i in np.argsort(-weights) if weights[i]}
    rows, mixed = _mixed(logits, shares)
    kept = [copy for copy in copies if copy.member.blueprint.member in shares]
    return Blend(kept, shares, held_out.take(rows), mixed)


def finish(members: Sequence[Member], blended: Blend, recipe: Recipe, train: Examples) -> Fitted:
    """Join the members that will ship into a network, and fit what is left."""
    config = recipe.config
    read = {placed.text for member in members for placed in member.blueprint.encoders}
    texts = {name: text for name, text in members[0].setting.texts.items() if name in read}
    setting = replace(members[0].setting, texts=texts)
    network = Network(members, recipe.abstention, setting).to(train.device).eval()
    indices = [member.blueprint.member for member in members if len(member.decoders)]
    counts = Counter(indices)
    _set(network.blend, [[blended.shares[index] / counts[index]] for index in indices])
    if blended.held_out is None or blended.logits is None:
        rules = setting.schema.threshold_rules
        _set(network.thresholds, [rules.get(x, config.threshold) for x in setting.schema.labels])
        return Fitted(network, fit_abstention(network, blended, train), None)
    targets, outcome = blended.held_out.targets.cpu().numpy(), setting.outcome
    if config.calibrate:
        slope, intercept = outcome.calibration(
            blended.logits.cpu().numpy(), targets, config.calibrate is True
        )
        _set(network.slope, slope)
        _set(network.intercept, intercept)
    probabilities = outcome.probabilities(network.calibrated(blended.logits)).cpu().numpy()
    _set(
        network.thresholds,
        label_thresholds(setting.schema, config.threshold, probabilities, targets),
    )
    assigned = outcome.assigned(probabilities, network.thresholds.cpu().numpy())
    held_out = outcome.scores(targets, probabilities, assigned, setting.schema.labels)
    return Fitted(network, fit_abstention(network, blended, train), held_out)


def fit_abstention(network: Network, blended: Blend, train: Examples) -> float | None:
    """Fit it, for MoDN on partial consultations too, and return the cut-off."""
    abstention, options = network.abstention, network.abstention.options
    learns = type(abstention).fit is not Abstention.fit
    if not learns and not options.share:
        return options.cutoff
    if blended.held_out is None and options.fit_on == "held_out":
        raise UserError(
            f"{network.abstention_part.title} needs held-out records: raise 'holdout', "
            "or give it 'fit_on: train'"
        )

    def outputs(examples: Examples, logits: Tensor | None) -> Outputs:
        logits = over(examples, network.blended) if logits is None else logits
        return network.outputs(logits, over(examples, network.pooled_state))

    if learns:
        held = blended.held_out if options.fit_on == "held_out" else None
        source = held or train
        parts = [outputs(source, blended.logits if held else None)]
        if network.setting.pipeline.consults:
            parts.append(outputs(source.thinned(), blended.thinned_logits() if held else None))
        fields = zip(*((part.logits, part.assigned, part.state) for part in parts), strict=True)
        truth = source.reading(set()).batch(np.tile(source.rows, len(parts)))[1]
        abstention.train().fit(Outputs(*map(torch.cat, fields)), truth)
        abstention.eval()
    if not options.share:
        return options.cutoff
    with torch.no_grad():
        risks = abstention(outputs(blended.held_out or train, blended.logits))
    return float(np.quantile(risks.cpu().numpy(), 1 - options.share))


def held_out_logits(copies: Sequence[Copy], thinned: bool = False) -> dict[int, Tensor]:
    """Member -> ``[row, label]``: the mean over the copies that held a row out, else NaN."""
    held = [(copy.member, copy.held_out) for copy in copies if copy.held_out is not None]
    size = 1 + max(examples.rows.max() for _, examples in held)
    results: dict[int, list[Tensor]] = {}
    for member, examples in held:
        logits = over(examples.thinned() if thinned else examples, member.eval())
        spread = logits.new_full((size, logits.shape[1]), torch.nan)
        spread[examples.rows] = logits
        results.setdefault(member.blueprint.member, []).append(spread)
    return {index: torch.stack(spreads).nanmean(dim=0) for index, spreads in results.items()}


def _mixed(logits: Mapping[int, Tensor], shares: Mapping[int, float]) -> tuple[Rows, Tensor]:
    rows = _common_rows(logits[index] for index in shares)
    return rows, torch.stack([share * logits[i][rows] for i, share in shares.items()]).sum(dim=0)


def _common_rows(logits: Iterable[Tensor]) -> Rows:
    return np.flatnonzero(torch.stack(list(logits)).isfinite().all(dim=(0, 2)).cpu().numpy())


def _set(buffer: Tensor, values: Any) -> None:
    buffer.copy_(torch.as_tensor(values))
