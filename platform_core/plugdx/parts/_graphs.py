"""Puts an estimator's ONNX graph inside another graph."""

import onnx
from onnx import compose, helper, version_converter

from plugdx_runtime import UserError

IR_VERSION, OPSETS = 8, {"": 17, "ai.onnx.ml": 3}
"""What onnxruntime 1.17 and onnxruntime-web both load."""


def inlined(model: onnx.ModelProto, prefix: str, source: str, result: str) -> list[onnx.NodeProto]:
    """Its nodes, renamed with a prefix. They read ``source``, and its last output is ``result``."""
    versions = {opset.domain: opset.version for opset in model.opset_import}
    for domain in {node.domain for node in model.graph.node}:
        if versions.get(domain, 0) > OPSETS.get(domain, -1):
            raise UserError(
                f"its graph uses version {versions.get(domain)} of the operators "
                f"'{domain or 'ai.onnx'}', which devices lack. Convert it with the opsets {OPSETS}"
            )
    if versions.get("", OPSETS[""]) < OPSETS[""]:
        model = version_converter.convert_version(model, OPSETS[""])
    graph = compose.add_prefix_graph(model.graph, prefix)
    return [
        helper.make_node("Identity", [source], [graph.input[0].name]),
        *(helper.make_node("Constant", [], [x.name], value=x) for x in graph.initializer),
        *graph.node,
        helper.make_node("Identity", [graph.output[-1].name], [result]),
    ]


def model_of(nodes: list[onnx.NodeProto]) -> onnx.ModelProto:
    """A whole model, of nodes that turn the matrix ``answers`` into ``probabilities``."""
    inputs, outputs = (
        [helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, ["batch", None])]
        for name in ("answers", "probabilities")
    )
    opsets = [helper.make_opsetid(*opset) for opset in OPSETS.items()]
    graph = helper.make_graph(nodes, "estimator", inputs, outputs)
    return helper.make_model(graph, ir_version=IR_VERSION, opset_imports=opsets)
