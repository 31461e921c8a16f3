"""Synthetic records for checking a model where no patient's may be used."""

from typing import Any

from plugdx_runtime import Model
from plugdx_runtime.internal import engine_of
from plugdx_runtime.internal.tensors import Synthetic


def synthetic_records(model: Model, count: int, seed: int = 0) -> list[dict[str, Any]]:
    """Random answers and notes that the model can read. The first record is empty.

    Args:
        model: The model, as the runtime opens it.
        count: How many records.
        seed: The same seed gives the same records.

    >>> empty, full = plugdx.exporting.synthetic_records(plugdx_runtime.load("coder"), 2)
    >>> empty, list(full)
    ({}, ['text'])
    """
    return Synthetic(engine_of(model).coder, seed).records(count)
