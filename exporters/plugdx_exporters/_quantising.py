"""Stores a graph's weights in 8 bits. The arithmetic stays in floats.

onnxruntime restores the weights once, as it loads the graph. Quantising activations as well would
take their range from the batch, so a record's result would depend on its batch mates.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import GraphProto, NodeProto, TensorProto, helper, numpy_helper

_BLOCK = 64  # weights to a scale; a scale for each row would outweigh the rows of a narrow table
_SPARSE = 0.25  # the share of zeros from which leaving them out pays
_SMALLEST = 512  # below this, the nodes that restore a tensor take much of what is saved

# Where an operator takes weights. Biases, limits and knots are read elsewhere, and stay exact.
_WEIGHT_INPUTS = {
    "Conv": {1},
    "Einsum": {0, 1},
    "Gather": {0},
    "Gemm": {0, 1},
    "GRU": {1, 2},
    "LSTM": {1, 2},
    "MatMul": {0, 1},
}
_REARRANGING = {"Concat", "Identity", "Reshape", "Slice", "Squeeze", "Transpose", "Unsqueeze"}

_Readers = Mapping[str, Sequence[tuple[NodeProto, int]]]


def quantise(model: onnx.ModelProto) -> bool:
    """Shrink the model in place. False if it has nothing large enough to shrink."""
    graph = model.graph
    readers = defaultdict(list)
    for node in graph.node:
        for place, name in enumerate(node.input):
            readers[name].append((node, place))
    restoring = GraphProto()
    for tensor in list(graph.initializer):
        values = numpy_helper.to_array(tensor)
        if values.size < _SMALLEST:
            continue
        steps = _Steps(restoring, tensor.name)
        if values.dtype == np.float32 and np.isfinite(values).all():
            if not _is_weight(tensor.name, readers):
                continue
            steps.finish(_rounded(values, steps), values.shape)
        elif values.dtype in (np.int32, np.int64) and values.min() >= 0 and values.max() < 2**16:
            steps.finish(_narrowed(values, steps), values.shape)
        else:
            continue
        graph.initializer.remove(tensor)
    graph.initializer.extend(restoring.initializer)
    for node in reversed(restoring.node):
        graph.node.insert(0, node)
    return bool(restoring.node)


def _is_weight(name: str, readers: _Readers) -> bool:
    return all(
        _is_weight(node.output[0], readers)
        if node.op_type in _REARRANGING
        else place in _WEIGHT_INPUTS.get(node.op_type, ())
        for node, place in readers[name]
    )


class _Steps:
    """Writes the nodes that restore one tensor under its old name."""

    def __init__(self, graph: GraphProto, name: str) -> None:
        self._graph, self._name = graph, name

    def __call__(self, operator: str, *inputs: str | NDArray[Any], **attributes: Any) -> str:
        names = [given if isinstance(given, str) else self._stored(given) for given in inputs]
        output = f"int8_step_{len(self._graph.node)}"
        self._graph.node.append(helper.make_node(operator, names, [output], **attributes))
        return output

    def finish(self, padded: str, shape: tuple[int, ...]) -> None:
        flat = self("Reshape", padded, np.array([-1], np.int64))
        cut = self("Slice", flat, np.array([0], np.int64), np.array([np.prod(shape)], np.int64))
        self("Reshape", cut, np.array(shape, np.int64))
        self._graph.node[-1].output[0] = self._name

    def _stored(self, values: NDArray[Any]) -> str:
        name = f"int8_data_{len(self._graph.initializer)}"
        self._graph.initializer.append(numpy_helper.from_array(values, name))
        return name


def _rounded(weights: NDArray[np.float32], step: _Steps) -> str:
    """Each block's largest weight becomes 127, so none moves by more than 1/254 of that one."""
    blocks = _in_rows(weights, _BLOCK)
    scales = np.abs(blocks).max(axis=1, keepdims=True) / np.float32(127)
    scales[scales < np.finfo(np.float32).tiny] = 1
    rounded = np.rint(blocks / scales).astype(np.int8)
    stored = _without_zeros(rounded, step) if np.mean(rounded == 0) > _SPARSE else rounded
    return step("Mul", step("Cast", stored, to=TensorProto.FLOAT), scales)


def _without_zeros(blocks: NDArray[np.int8], step: _Steps) -> str:
    """A bit for each weight, and a byte for each that is not zero. Tables of terms have many."""
    bits = _packed((blocks != 0).astype(np.int32), 2, step)
    bits = step("Reshape", bits, np.array([-1], np.int64))
    places = step("Mul", step("CumSum", bits, np.array(0, np.int64)), bits)
    weights = step("Gather", np.insert(blocks[blocks != 0], 0, 0), places)
    return step("Reshape", weights, np.array(blocks.shape, np.int64))


def _narrowed(indices: NDArray[Any], step: _Steps) -> str:
    """Exactly: each index's low byte, and what is above it packed with its neighbours'."""
    base = int(indices.max()) // 256 + 1
    if base == 1:
        return _packed(indices, 256, step)
    high, low = np.divmod(_in_rows(indices, _digits_in_byte(base)), 256)
    shifted = step("Mul", _packed(high, base, step), np.array(256, indices.dtype))
    kind = helper.np_dtype_to_tensor_dtype(indices.dtype)
    return step("Add", shifted, step("Cast", low.astype(np.uint8), to=kind))


def _packed(digits: NDArray[Any], base: int, step: _Steps) -> str:
    """Numbers below ``base``, as many to a byte as fit. They come back with a row for each byte."""
    places = (base ** np.arange(_digits_in_byte(base))).astype(digits.dtype)
    stored = (_in_rows(digits, len(places)) @ places[:, None]).astype(np.uint8)
    whole = step("Cast", stored, to=helper.np_dtype_to_tensor_dtype(digits.dtype))
    return step("Mod", step("Div", whole, places), np.array(base, digits.dtype))


def _digits_in_byte(base: int) -> int:
    return sum(base**count <= 256 for count in range(1, 9))


def _in_rows(values: NDArray[Any], width: int) -> NDArray[Any]:
    return np.pad(values.ravel(), (0, -values.size % width)).reshape(-1, width)
