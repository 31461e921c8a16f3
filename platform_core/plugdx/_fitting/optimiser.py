"""AdamW through torch's own function. Its class would import the compiler, which takes seconds."""

from collections.abc import Mapping

import torch
from torch import Tensor, nn
from torch.optim.adamw import adamw

from .._config.keys import Training
from ..parts import Part


def rate_factors(module: nn.Module) -> dict[Tensor, float]:
    """Each parameter that requires a gradient, with what its part multiplies the rate by."""
    parts = (part for part in module.modules() if isinstance(part, Part))
    factors = {p: part.rate_factor(key) for part in parts for key, p in part.named_parameters()}
    return {p: factors.get(p, 1) for p in module.parameters() if p.requires_grad}


class Optimiser:
    def __init__(self, factors: Mapping[Tensor, float], settings: Training) -> None:
        self._settings = settings
        self._parameters, self._factors = list(factors), list(factors.values())
        self.moments = [
            (torch.zeros_like(p), torch.zeros_like(p), torch.zeros((), device=p.device))
            for p in self._parameters
        ]
        """For each parameter: the means of its gradient and of that squared, and its step count."""

    def step(self, rate: float) -> None:
        """Clip the gradients, follow them, and clear them."""
        settings = self._settings
        if settings.clip:
            nn.utils.clip_grad_norm_(self._parameters, settings.clip, foreach=True)
        groups: dict[float, list[tuple[Tensor, ...]]] = {}
        for p, factor, moments in zip(self._parameters, self._factors, self.moments, strict=True):
            if p.grad is not None:
                groups.setdefault(factor, []).append((p.data, p.grad, *moments))
                p.grad = None
        for factor, group in groups.items():
            weights, gradients, means, squares, steps = map(list, zip(*group, strict=True))
            adamw(
                weights,
                gradients,
                means,
                squares,
                [],
                steps,
                fused=True,
                amsgrad=False,
                maximize=False,
                beta1=settings.betas[0],
                beta2=settings.betas[1],
                lr=rate * factor,
                weight_decay=settings.weight_decay,
                eps=1e-8,
            )

    def restore(self, moments: list[tuple[Tensor, Tensor, Tensor]]) -> None:
        for own, saved in zip(self.moments, moments, strict=False):  # a finished one saves none
            for tensor, value in zip(own, saved, strict=True):
                tensor.copy_(value)
