"""What parts exchange on the fast path, where the folds' copies of a member train together.

A small model's step spends most of its time in torch's bookkeeping. On the fast path, parts work
in NumPy and give their own gradients. Arrays are float32, and have the records on their last axis.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from torch import Tensor

from ._tensors import State

Array = NDArray[np.float32]
Backward = Callable[[Array], tuple[Array, Mapping[str, Array]]]
"""Takes the gradient of a decoder's outputs. Gives that of its state, and of its weights by
name."""


@dataclass(frozen=True)
class Features:
    """Fixed numbers by which an encoder's answer vectors are multiplied and then added up."""

    dense: Tensor
    """``[batch, row]``: the multipliers of the first vectors, which are 0 without an answer."""
    questions: Tensor
    """``[row]``: for every vector, the place of its question in ``slot.questions``."""
    sparse: State | None = None
    """The multipliers of any further vectors. Its ``terms`` count from the first of those."""


@dataclass(frozen=True)
class StackedTrace:
    """What a loss sees of all copies on one batch. Each record is there thinned, and then whole."""

    outputs: Array
    """``[copy, output, record]``: the decoder's logits, or the answer decoder's places."""
    targets: Array
    """``[label, record]``: 1 or 0, and 0 where the label is unknown."""
    known: NDArray[np.bool_]
    """``[label, record]``."""
    weights: Array
    """``[copy, label, record]``: each cell's share of a copy's mean loss. It is 0 where the label
    is unknown, and for the records that the copy holds out."""
    answers: Array
    """``[question, record]``: the values of ``Batch.answers``."""
    answered: NDArray[np.bool_]
    """``[question, record]``: whether the whole record has the answer."""
    encoded: NDArray[np.bool_]
    """``[question, record]``: whether the answer is in the state."""
    answer_vectors: Array
    """``[copy, width, row]``."""
    decoder_weights: Array
    """``[copy, weight]``: every entry of the decoder's weight matrices."""
