"""What a training step lowers, for one copy of a member or for several."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
from torch import Tensor, nn

from plugdx_runtime.internal import Rows

from .._network.examples import Examples, over
from .._network.inputs import Inputs
from .._network.member import Member
from ..parts import Batch, Loss, Trace
from . import distributed


class Objective(nn.Module):
    """A member with its losses, the records that it learns from, and those that it is tried on."""

    def __init__(
        self,
        member: Member,
        losses: Sequence[Loss],
        examples: Examples,
        held_out: Examples | None,
        title: str,
    ) -> None:
        super().__init__()
        self.member = member
        self.losses: Any = nn.ModuleList(losses)
        self.examples, self.held_out, self.title = examples, held_out, title
        self._needs = frozenset().union(*(loss.needs for loss in losses))
        self.to(examples.device)
        self.descends = member.descends and any(p.requires_grad for p in self.parameters())
        """Whether gradient descent has anything to do."""
        for loss in losses if self.descends else ():
            loss.prepare((None, batch) for _, batch in examples.batches())

    def forward(self, inputs: Inputs, batch: Batch) -> Tensor:
        return weighted_sum(self.losses, self.member.trace(inputs, self._needs), batch)

    def held_out_loss(self) -> float:
        assert self.held_out is not None
        logits = over(self.held_out, self.member.eval()).double().cpu().numpy()
        return self.member.setting.link.log_loss(logits, self.held_out.targets.cpu().numpy())


def weighted_sum(losses: Any, trace: Trace, batch: Batch) -> Tensor:
    """The sum of the losses, each times its option ``weight``."""
    each = ((loss.options.weight, loss(trace, batch)) for loss in losses)
    terms = [value if weight == 1 else weight * value for weight, value in each]
    return sum(terms[1:], terms[0])


class Trained(nn.Module):
    """What the loop needs of the copies that it trains."""

    def __init__(self, copies: Sequence[Objective], title: str) -> None:
        super().__init__()
        self.copies, self.title = tuple(copies), title
        self.examples = copies[0].examples
        """The records that any of them learns from."""

    def backward(self, rows: Rows, chance: np.random.Generator) -> float | Tensor:
        """Give each parameter its gradient on a batch. Returns the copies' mean loss."""
        raise NotImplementedError

    def update_copies(self) -> None:
        """Leave what has been learned in the copies themselves."""


class Single(Trained):
    """One copy, which torch trains in place."""

    def __init__(self, objective: Objective) -> None:
        super().__init__([objective], objective.title)
        self.objective = objective

    @cached_property
    def _synchronised(self) -> nn.Module:
        return distributed.synchronised(self.objective)

    def backward(self, rows: Rows, chance: np.random.Generator) -> Tensor:
        loss = self._synchronised(*self.examples.batch(distributed.own_share(rows)))
        loss.backward()
        return loss.detach()
