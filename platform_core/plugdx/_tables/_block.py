"""What the reader of each format hands over."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from ._arrays import TEXT


class Block(NamedTuple):
    """Consecutive rows. Every block of a file has the same names and types."""

    names: list[str]  # cleaned; "" for a column without one
    arrays: list[pa.Array]
    rows: NDArray[Any]
    lines: NDArray[Any] | None = None
    delimiter: str | None = None
    value_labels: Mapping[str, Mapping[str, str]] = {}
    sheet: str | None = None


def text_block(names: list[str], records: Sequence[Sequence[str]], rows: Sequence[int]) -> Block:
    """A block from records that are all as wide as ``names``."""
    columns = zip(*records, strict=True) if records else [()] * len(names)
    return Block(names, [pa.array(cells, TEXT) for cells in columns], np.array(rows, dtype=int))
