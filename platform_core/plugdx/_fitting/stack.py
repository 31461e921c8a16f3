"""The copies of a member that one step trains: one alone, or several as one computation."""

import warnings
from collections.abc import Sequence
from dataclasses import replace
from functools import reduce

import numpy as np
import torch
from torch import Tensor, nn
from torch.func import functional_call, vmap

from plugdx_runtime.internal import Rows

from .objective import Objective
from .optimiser import rate_factors

_TRIED_ROWS = 64


class Trained(nn.Module):
    """What the loop needs of the copies that it trains."""

    def __init__(self, copies: Sequence[Objective], title: str) -> None:
        super().__init__()
        self.copies, self.title = tuple(copies), title
        #: The records that any of them learns from.
        self.examples = copies[0].examples

    def forward(self, rows: Rows) -> Tensor:
        """``[copy]``: each one's loss on a batch."""
        raise NotImplementedError

    def rate_factors(self) -> dict[Tensor, float]:
        raise NotImplementedError

    def update_copies(self) -> None:
        """Leave what has been learned in the copies themselves."""


class Single(Trained):
    def __init__(self, objective: Objective) -> None:
        super().__init__([objective], objective.title)
        self.objective = objective

    def forward(self, rows: Rows) -> Tensor:
        value: Tensor = self.objective(*self.examples.batch(rows))
        return value.reshape(1)

    def rate_factors(self) -> dict[Tensor, float]:
        return rate_factors(self.objective)


class Stack(Trained):
    """Copies whose weights are stacked, and run through the first one's code by ``vmap``.

    They share each batch, so whatever depends on the answers alone is worked out once. To each
    copy, the labels of the records that it holds out are unknown.
    """

    def __init__(self, copies: Sequence[Objective], title: str) -> None:
        super().__init__(copies, title)
        rows = reduce(np.union1d, (copy.examples.rows for copy in copies))
        self.examples = self.examples.take(rows)
        learns = [np.isin(np.arange(rows[-1] + 1), copy.examples.rows) for copy in copies]
        self._learns = torch.from_numpy(np.stack(learns)).to(self.examples.device)
        self._names = [name for name, p in copies[0].named_parameters() if p.requires_grad]
        self.weights = nn.ParameterList(
            torch.stack([copy.get_parameter(name).detach() for copy in copies])
            for name in self._names
        )
        first, *others = tensors = [_fixed_tensors(copy) for copy in copies]
        self._fixed = {
            name: torch.stack([own[name] for own in tensors])
            for name, tensor in first.items()
            if not all(tensor.equal(own[name]) for own in others)
        }
        self._tied = len(list(copies[0].parameters())) < len(
            list(copies[0].named_parameters(remove_duplicate=False))
        )

    def forward(self, rows: Rows) -> Tensor:
        inputs, batch = self.examples.batch(rows)
        known = batch.known & self._learns[:, rows, None]

        def loss(tensors: dict[str, Tensor], targets: Tensor, known: Tensor) -> Tensor:
            given = inputs, replace(batch, targets=targets, known=known)
            value: Tensor = functional_call(self.copies[0], tensors, given, tie_weights=self._tied)
            return value

        tensors = dict(zip(self._names, self.weights, strict=True)) | self._fixed
        losses: Tensor = vmap(loss, randomness="same")(tensors, batch.targets * known, known)
        return losses

    def train(self, mode: bool = True) -> "Stack":
        self.copies[0].train(mode)
        return self

    def rate_factors(self) -> dict[Tensor, float]:
        first = self.copies[0]
        own, pairs = rate_factors(first), zip(self._names, self.weights, strict=True)
        return {stacked: own[first.get_parameter(name)] for name, stacked in pairs}

    @torch.no_grad()
    def update_copies(self) -> None:
        for name, stacked in zip(self._names, self.weights, strict=True):
            for copy, weight in zip(self.copies, stacked, strict=True):
                copy.get_parameter(name).copy_(weight)

    def is_faithful(self, rows: Rows) -> bool:
        """Whether it gives each copy the loss and gradients that the copy's own code gives.

        It does not if a part keeps something outside its tensors, changes a buffer as it runs, or
        reads the labels that are unknown. Torch itself refuses to branch on a stacked value.
        """
        seed, first = int(torch.randint(2**31, ())), self.copies[0]
        before = [buffer.clone() for buffer in first.buffers()]
        alone = [self._alone(place, seed, rows) for place in range(len(self.copies))]
        if not all(map(torch.equal, before, first.buffers())):
            return False
        torch.manual_seed(seed)
        found = _with_gradients(self.train()(rows), list(self.weights))
        pairs = zip(found, zip(*alone, strict=True), strict=True)
        return all(torch.allclose(x, torch.stack(own), 1e-3, 1e-6) for x, own in pairs)

    def _alone(self, place: int, seed: int, rows: Rows) -> list[Tensor]:
        (inputs, batch), copy = self.examples.batch(rows), self.copies[place].train()
        known = batch.known & self._learns[place, rows, None]
        truth = replace(batch, targets=batch.targets.masked_fill(~known, 1), known=known)
        torch.manual_seed(seed)
        return _with_gradients(copy(inputs, truth), list(map(copy.get_parameter, self._names)))


def _with_gradients(loss: Tensor, weights: Sequence[Tensor]) -> list[Tensor]:
    return [loss.detach(), *torch.autograd.grad(loss.sum(), weights, materialize_grads=True)]


def stacked(copies: Sequence[Objective], title: str) -> Stack | None:
    """The copies as one computation, if their parts allow it."""
    if not copies[0].descends:
        return None
    with warnings.catch_warnings():
        warnings.filterwarnings("error", "There is a performance drop")  # vmap would loop
        try:
            stack = Stack(copies, title)
            some = np.random.default_rng(0).permutation(stack.examples.rows)[:_TRIED_ROWS]
            return stack if stack.is_faithful(some) else None
        except Exception:  # a real fault shows again when the copies are trained one by one
            return None


def _fixed_tensors(copy: Objective) -> dict[str, Tensor]:
    frozen = {name: p for name, p in copy.named_parameters() if not p.requires_grad}
    return dict(copy.named_buffers()) | frozen
