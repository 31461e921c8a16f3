"""Arithmetic on labels, some of them unknown, that most losses and decoders need."""

from collections.abc import Iterable

import torch
from torch import Tensor

from ._tensors import Batch


def known_mean(each: Tensor, steps: Tensor, known: Tensor) -> Tensor:
    """The mean of ``[batch, step, label]`` over weighted steps and ``known [batch, label]``."""
    return ((each * steps.unsqueeze(-1)).sum(dim=1) * known).sum() / known.sum().clamp(min=1)


def log_odds(batches: Iterable[Batch]) -> Tensor:
    """``[label]``: how common each label is, smoothed. A decoder's bias can start there."""
    counts = [torch.stack([(b.targets * b.known).sum(0), b.known.sum(0)]) for b in batches]
    positives, known = torch.stack(counts).sum(dim=0)
    return ((positives + 0.5) / (known + 1)).logit()
