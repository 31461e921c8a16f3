"""What a check is made of: a rule that can fail, and the way to mend it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

_TOLERANCE = 1e-4  # float32 sums differ this much with their order


class CheckFailed(AssertionError):
    """A plugin breaks its contract. The message says how, and what to change."""


@dataclass(frozen=True)
class Invariant:
    name: str
    verify: Callable[[Any], None]
    remedy: str


def invariant(remedy: str) -> Callable[[Callable[[Any], None]], Invariant]:
    """Make a check of a function, under the function's name."""
    return lambda verify: Invariant(verify.__name__, verify, remedy)


def require(holds: object, problem: str) -> None:
    if not holds:
        raise CheckFailed(problem)


def alike(first: Tensor, second: Tensor) -> bool:
    return first.shape == second.shape and torch.allclose(first, second, _TOLERANCE, _TOLERANCE)


def require_alike(first: Tensor, second: Tensor, problem: str) -> None:
    if not alike(first, second):
        comparable = first.shape == second.shape
        size = f" (by up to {(first - second).abs().max():.2g})" if comparable else ""
        raise CheckFailed(problem + size)


def require_tensor(value: Any, what: str, **sizes: int | None) -> None:
    """A finite tensor with these axes. An axis of size None may have any."""
    axes = ", ".join(axis if size is None else f"{axis}={size}" for axis, size in sizes.items())
    wanted = f"[{axes}]" if sizes else "a single number"
    require(isinstance(value, Tensor), f"{what} is {type(value).__name__}, not a tensor")
    fits = value.ndim == len(sizes) and all(
        size in (None, found) for size, found in zip(sizes.values(), value.shape, strict=True)
    )
    require(fits, f"{what} has the shape {list(value.shape)}, not {wanted}")
    require(value.isfinite().all(), f"{what} holds NaN or infinity")
