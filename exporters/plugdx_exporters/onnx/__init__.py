"""ONNX: the graph in every model folder, and a folder that runs by itself on a device."""

from pathlib import Path

from plugdx.exporting import Exporter, Graph


class Onnx(Exporter):
    """A folder that runs by itself on a device, with onnxruntime alone."""

    def write_graph(self, graph: Graph, path: Path) -> None:
        from ._checks import check_graph  # these import torch, which packing does without
        from ._tracing import trace_graph

        path.write_bytes(trace_graph(graph).SerializeToString())
        check_graph(graph, path)
