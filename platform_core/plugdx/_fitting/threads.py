"""How many threads a training uses."""

import os
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext

import torch
from threadpoolctl import threadpool_limits

from .._config.resolve import Recipe
from ..parts import TextEncoder


def threads_for(recipe: Recipe) -> AbstractContextManager[None]:
    """One, unless a neural network reads text or the user has chosen a number.

    Other steps are too small to gain from more, and threads that spin as they wait for each other
    slow every training on the machine several times over.
    """
    encoders = [x.plugin for m in recipe.members for x in (m.encoder, *m.encoders.values())]
    large = any(issubclass(x, TextEncoder) and not x.sparse for x in encoders)
    return nullcontext() if large or "OMP_NUM_THREADS" in os.environ else using_threads(1)


@contextmanager
def using_threads(count: int) -> Iterator[None]:
    before = torch.get_num_threads()
    torch.set_num_threads(count)
    try:
        with threadpool_limits(count):
            yield
    finally:
        torch.set_num_threads(before)
