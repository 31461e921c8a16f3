"""Whole models as weighted sums of members' logits, so that they can be mixed label by label."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..._config.resolve import MemberRecipe
from ..._fitting.held_out import Copy, held_out_logits
from ..._network.examples import Examples, over
from ..._network.member import Member
from ..._statistics.calibration import blend_weights
from ..._statistics.links import Link

Array = NDArray[Any]

# The local members' largest share of an old label. The site's held-out records cannot speak for
# the answers and words that only the first site has, so they alone would give those up.
_MOST_LOCAL = 0.5
_FEW_POSITIVES = 5  # with this many, the local members get half of the share that they earned


@dataclass(eq=False)
class MemberEnsemble:
    """The copies of one member, which share its weight equally."""

    recipe: MemberRecipe
    members: list[Member]
    trials: list[tuple[int, list[Copy]]]
    """Its held-out logits are the signed sum of these copies' mean held-out logits."""
    _logits: Array | None = None

    def logits(self, held_out: Examples, of: Examples | None) -> Array:
        if of is None and self._logits is not None:
            return self._logits
        terms = [
            sign * logits[(of or held_out).rows].cpu().numpy()
            for sign, copies in self.trials
            for logits in held_out_logits(copies, of).values()
        ]
        total: Array = np.sum(terms, axis=0)
        self._logits = total if of is None else self._logits
        return total


@dataclass(frozen=True)
class Mixture:
    """A model's logits: each ensemble's times its weights ``[label]``, plus an intercept."""

    weights: Mapping[MemberEnsemble, Array]
    intercept: Array
    held_out: Examples
    link: Link

    def logits(self, of: Examples | None = None) -> Array:
        """``[held-out record, label]``; or for some of them with other answers, as ``of`` has."""
        start = np.tile(self.intercept, (len(of or self.held_out), 1))
        serving = ((ensemble, weight) for ensemble, weight in self.weights.items() if weight.any())
        return sum((w * ensemble.logits(self.held_out, of) for ensemble, w in serving), start)

    def served(self, examples: Examples) -> Array:
        """``[record, label]``, from the members themselves and not their held-out copies."""
        terms = (
            weight * over(examples, member.eval()).cpu().numpy() / len(ensemble.members)
            for ensemble, weight in self.weights.items()
            for member in ensemble.members
        )
        return sum(terms, self.intercept)

    def mixed(self, other: "Mixture", share: Array) -> "Mixture":
        """With ``share [label]`` of the other's logits in place of its own."""
        weights = {
            ensemble: (1 - share) * self.weights.get(ensemble, 0)
            + share * other.weights.get(ensemble, 0)
            for ensemble in (*self.weights, *other.weights)
        }
        intercept = (1 - share) * self.intercept + share * other.intercept
        return replace(self, weights=weights, intercept=intercept)

    def with_local(
        self, local: "Mixture", labels: Array, positives: Array | None = None
    ) -> "Mixture":
        """Blended with the local members on the labels in a mask, by held-out log loss.

        Given each old label's local ``positives``, their share is capped, and smaller for a label
        that they saw too seldom to learn.
        """
        if not labels.any():
            return self
        trust = labels * (1.0 if positives is None else positives / (positives + _FEW_POSITIVES))
        both: Sequence[Array] = self.logits(), self.mixed(local, trust).logits()
        moved = labels | self.link.exclusive  # then all probabilities move with any logit
        share = blend_weights(
            np.stack(both)[..., moved], self._targets[:, moved], self.link.member_weights
        )[1]
        return self.mixed(local, np.minimum(share * trust, 1 if positives is None else _MOST_LOCAL))

    def loss(self, labels: Array) -> float:
        """The held-out log loss on the labels in a mask, at their best shared calibration."""
        logits, targets = self.logits(), self._targets
        slope, shift = self.link.calibration(logits, targets, False, labels)
        return self.link.log_loss((logits * slope + shift)[:, labels], targets[:, labels])

    @property
    def _targets(self) -> Array:
        return self.held_out.targets.cpu().numpy()
