"""Arithmetic on labels, some of them unknown, that most losses and decoders need."""

from collections.abc import Iterable

import torch
from torch import Tensor

from ._tensors import Batch


def known_mean(each: Tensor, steps: Tensor, known: Tensor) -> Tensor:
    """The mean over weighted steps and known labels.

    Args:
        each: ``[batch, step, label]``.
        steps: ``[batch, step]``: a trace's ``weights``.
        known: ``[batch, label]``, boolean.

    >>> each, known = torch.tensor([[[2.0, 9.0]]]), torch.tensor([[True, False]])
    >>> plugdx.parts.known_mean(each, torch.ones(1, 1), known)
    tensor(2.)
    """
    return ((each * steps.unsqueeze(-1)).sum(dim=1) * known).sum() / known.sum().clamp(min=1)


def log_odds(batches: Iterable[Batch]) -> Tensor:
    """``[label]``: how common each label is, smoothed. A decoder's bias can start there.

    Args:
        batches: The truth about the training records.

    >>> batch.targets.T, plugdx.parts.log_odds([batch])
    (tensor([[1., 0.]]), tensor([0.]))
    """
    counts = [torch.stack([(b.targets * b.known).sum(0), b.known.sum(0)]) for b in batches]
    positives, known = torch.stack(counts).sum(dim=0)
    return ((positives + 0.5) / (known + 1)).logit()
