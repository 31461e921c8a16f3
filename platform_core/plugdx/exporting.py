"""The contract of an exporter plugin, and what it can use. Imports no torch."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from numpy.typing import NDArray

from plugdx_runtime import Model

from ._folder import write_manifest
from ._options import ConfigPath, Options
from ._synthetic import synthetic_records

if TYPE_CHECKING:
    from torch import nn

__all__ = ["ConfigPath", "Exporter", "Graph", "Options", "synthetic_records", "write_manifest"]


@dataclass(frozen=True)
class Graph:
    """A freshly trained network, with synthetic inputs to trace it and to check it."""

    #: Takes the inputs in the order of a sample's keys, and gives ``outputs``.
    module: "nn.Module"
    outputs: tuple[str, ...]
    #: Description -> input name -> value. The first is for tracing; the rest have other shapes.
    samples: Mapping[str, Mapping[str, NDArray[Any]]]


class Exporter:
    """Writes a trained model in one format."""

    class Options(Options):
        pass

    def __init__(self, options: Any) -> None:
        self.options = options

    def export(self, model: Model, out: Path) -> None:
        """Fill the empty folder ``out``. It takes its final name only if this returns."""
        raise NotImplementedError

    def write_graph(self, graph: Graph, path: Path) -> None:
        """Write and check a model folder's graph. Training asks this of ``onnx`` alone."""
        raise NotImplementedError
