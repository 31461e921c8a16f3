"""The out-of-fold logits of a model's members, and each member's share of their blend."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from plugdx_runtime.internal import Rows

from .._network.examples import Examples, over
from .._network.member import Member
from .._records.schema import ThresholdRule

Shares = Mapping[int, NDArray[np.float64]]
"""A member's place in the config -> its share of each label's logit."""

_EVERY = slice(None)
_UNLIKELY, _NEVER = -4.0, -20.0  # log odds


@dataclass(frozen=True)
class Copy:
    """A member trained on one split, and the records that it did not learn from."""

    member: Member
    held_out: Examples | None


@dataclass(frozen=True)
class Blend:
    """The members worth keeping: their copies, and their shares from largest to smallest."""

    copies: Sequence[Copy]
    shares: Shares
    held_out: Examples | None = None
    """The records that every kept member held out."""
    logits: Tensor | None = None
    """Their blended logits, for the labels in ``scored``."""
    common: Rows | slice = field(default_factory=lambda: _EVERY)
    """The places of the labels that every member scores."""
    scored: Rows | slice = field(default_factory=lambda: _EVERY)
    """The places of the labels that are worth scoring at all."""

    def logits_of(self, examples: Examples) -> Tensor:
        """The blended logits of some held-out records, after their answers have been changed."""
        rows, mixed = _mixed(held_out_logits(self.copies, examples), self.shares)
        return mixed[np.searchsorted(rows, examples.rows)]

    def every_logit(self, labels: int) -> Tensor | None:
        """The blended logits of all labels, including those that are not scored."""
        if self.logits is None:
            return None
        every = self.logits.new_full((len(self.logits), labels), _NEVER)
        every[:, self.scored] = self.logits
        return every


def choose_shares(copies: Sequence[Copy], common: Rows, rule: ThresholdRule) -> Shares:
    """Held-out records weigh the members on the common labels. Those that share have the rest."""
    members = {copy.member.blueprint.member: copy.member for copy in copies}
    indices, setting = sorted(members), copies[0].member.setting
    weights = np.full(len(indices), 1 / len(indices))
    if len(indices) > 1 and (held_out := copies[0].held_out) is not None:
        logits = held_out_logits(copies, labels=common)
        rows = _common_rows(logits.values())
        stacked = torch.stack([logits[index][rows] for index in indices]).cpu().numpy()
        targets = held_out.take(rows).of_labels(common).targets.cpu().numpy()
        weights = setting.outcome.blend(rule, stacked, targets)
    sharing = np.array([members[index].shares for index in indices])
    shares = np.outer(sharing / max(sharing.sum(), 1), np.ones(len(setting.schema.labels)))
    shares[:, common] = weights[:, None]
    return {indices[i]: shares[i] for i in np.argsort(-weights) if shares[i].any()}


def blend(copies: Sequence[Copy], shares: Shares, common: Rows, seen: int) -> Blend:
    """The first ``seen`` labels are those of the training records."""
    kept = [copy for copy in copies if copy.member.blueprint.member in shares]
    if (held_out := kept[0].held_out) is None:
        return Blend(kept, shares)
    scored = _worth_scoring(kept, seen)
    logits = held_out_logits(kept, labels=scored)
    rows, mixed = _mixed(logits, {index: share[scored] for index, share in shares.items()})
    return Blend(kept, shares, held_out.take(rows), mixed, common, scored)


@torch.no_grad()
def _worth_scoring(copies: Sequence[Copy], seen: int) -> Rows:
    """The labels to score, leaving out listed codes that no held-out note has or might get."""
    worth = np.arange(len(copies[0].member.setting.schema.labels)) < seen
    for copy in () if worth.all() else copies:
        if copy.member.shares and copy.held_out is not None:
            for inputs, batch in copy.held_out.batches():
                likely = (copy.member.eval()(inputs) > _UNLIKELY) | (batch.targets > 0)
                worth |= likely.any(dim=0).cpu().numpy()
    return np.flatnonzero(worth)


def held_out_logits(
    copies: Sequence[Copy], of: Examples | None = None, labels: Rows | slice = _EVERY
) -> dict[int, Tensor]:
    """Member -> ``[row, label]``: the mean over the copies that held a row out, else NaN.

    ``of`` stands in for the held-out records: some of their rows, with other answers.
    """
    held = [(copy.member, copy.held_out) for copy in copies if copy.held_out is not None]
    if of is not None:
        shared = ((member, np.intersect1d(own.rows, of.rows)) for member, own in held)
        held = [(member, of.take(rows)) for member, rows in shared if len(rows)]
    size = 1 + max(examples.rows.max() for _, examples in held)
    results: dict[int, list[Tensor]] = {}
    for member, examples in held:
        logits = over(examples, member.eval() if member.training else member, labels)
        spread = logits.new_full((size, logits.shape[1]), torch.nan)
        spread[examples.rows] = logits
        results.setdefault(member.blueprint.member, []).append(spread)
    return {index: torch.stack(spreads).nanmean(dim=0) for index, spreads in results.items()}


def _mixed(logits: Mapping[int, Tensor], shares: Shares) -> tuple[Rows, Tensor]:
    rows = _common_rows(logits[index] for index in shares)
    return rows, torch.stack(
        [logits[i].new_tensor(share) * logits[i][rows] for i, share in shares.items()]
    ).sum(dim=0)


def _common_rows(logits: Iterable[Tensor]) -> Rows:
    return np.flatnonzero(torch.stack(list(logits)).isfinite().all(dim=(0, 2)).cpu().numpy())
