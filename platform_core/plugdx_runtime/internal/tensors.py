"""How coded records become the inputs of a graph."""

from .._arrays.coder import ArrayCoder, Deferred, is_given, stacked
from .._coding import Feed, join_fields, pad
from .._gaps import RunGraph
from .._synthetic import Synthetic

__all__ = [
    "ArrayCoder",
    "Deferred",
    "Feed",
    "RunGraph",
    "Synthetic",
    "is_given",
    "join_fields",
    "pad",
    "stacked",
]
