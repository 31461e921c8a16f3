"""What passes between a coordinator and a site: JSON and named tensors, and never a pickle."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Self

import safetensors.torch
from safetensors import SafetensorError
from torch import Tensor

from plugdx_runtime import UserError

FEWEST = 5
"""No count of fewer patients than this leaves a site, and the others are rounded to it."""

Tensors = Mapping[str, Tensor]


def rounded(count: float) -> int:
    """A count as a site gives it: 0 if it is small, and else rounded, so no total betrays one."""
    return FEWEST * round(count / FEWEST) if count >= FEWEST else 0


@dataclass(frozen=True)
class Message:
    """A coordinator's request, or a site's reply.

    >>> sent = plugdx.training.Message("describe", {"plugdx": "0.1.0"}).encoded()
    >>> plugdx.training.Message.decoded(sent, "the coordinator").step
    'describe'
    """

    step: str
    """The step of the run that it asks for, or answers."""
    content: Mapping[str, Any] = field(default_factory=dict)
    tensors: Tensors = field(default_factory=dict)

    def encoded(self) -> bytes:
        """One line of JSON, followed by the tensors in the safetensors format."""
        text = json.dumps([self.step, self.content], allow_nan=False).encode()
        return text + b"\n" + _saved(self.tensors)

    @classmethod
    def decoded(cls, payload: bytes, sender: str) -> Self:
        """The message that some bytes hold.

        Args:
            payload: From ``encoded``.
            sender: Who sent them, for the error if they cannot be read.
        """
        text, _, tensors = payload.partition(b"\n")
        try:
            step, content = json.loads(text, parse_constant=_refuse_constant)
            return cls(step, dict(content), safetensors.torch.load(tensors))
        except (ValueError, TypeError, SafetensorError) as error:
            raise UserError(f"{sender} sent a message that cannot be read: {error}") from None


def under(prefix: str, tensors: Tensors) -> dict[str, Tensor]:
    return {f"{prefix}/{name}": tensor for name, tensor in tensors.items()}


def within(prefix: str, tensors: Tensors) -> dict[str, Tensor]:
    """The inverse of ``under``."""
    start = f"{prefix}/"
    return {name.removeprefix(start): x for name, x in tensors.items() if name.startswith(start)}


def _saved(tensors: Tensors) -> bytes:
    return safetensors.torch.save({k: x.detach().contiguous().clone() for k, x in tensors.items()})


def _refuse_constant(name: str) -> None:
    raise ValueError(f"it holds {name}, which is not a finite number")
