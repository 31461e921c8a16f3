import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import helper, numpy_helper

from plugdx_exporters._quantising import quantise


def reading(table, operator="Gather"):
    """A graph of one operator, which reads a stored table and the input ``x``."""
    kind = helper.np_dtype_to_tensor_dtype(table.dtype)
    given = onnx.TensorProto.INT64 if operator == "Gather" else kind
    graph = helper.make_graph(
        [helper.make_node(operator, ["table", "x"], ["y"])],
        "reading",
        [helper.make_tensor_value_info("x", given, None)],
        [helper.make_tensor_value_info("y", kind, None)],
        [numpy_helper.from_array(table, "table")],
    )
    return helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)])


def restored(table):
    """The table after quantising, and how many times smaller its graph became."""
    model = reading(table)
    before = model.ByteSize()
    assert quantise(model)
    session = onnxruntime.InferenceSession(model.SerializeToString())
    return session.run(None, {"x": np.arange(len(table))})[0], before / model.ByteSize()


def test_weights_round_to_a_127th_of_their_blocks_largest():
    table = np.zeros(600, np.float32)
    table[:4], table[64:66] = [254, -3.2, 0.9, 100], [1.27, 0.014]
    expected = np.zeros(600)
    expected[:4], expected[64:66] = [254, -4, 0, 100], [1.27, 0.01]
    np.testing.assert_allclose(restored(table)[0], expected, rtol=1e-6)


@pytest.mark.parametrize("shape", [(20_001,), (10_001, 2), (301, 100), (31, 33, 35)])
def test_a_table_of_any_shape_shrinks_over_three_times_within_half_a_step(shape):
    table = np.random.default_rng(0).normal(size=shape).astype(np.float32)
    found, ratio = restored(table)
    assert np.abs(found - table).max() <= np.abs(table).max() / 254 * 1.001
    assert ratio > 3.5


def test_zeros_take_one_bit_and_come_back_in_their_places():
    chance = np.random.default_rng(0)
    table = (chance.uniform(1, 2, (1001, 23)) * (chance.random((1001, 23)) < 0.3)).astype("f4")
    found, ratio = restored(table)
    np.testing.assert_allclose(found, table, rtol=1 / 127)
    assert ratio > 7


@pytest.mark.parametrize("kind", [np.int32, np.int64])
@pytest.mark.parametrize("largest", [255, 256, 1766, 4095, 4096, 65_535])
def test_indices_are_narrowed_without_loss(largest, kind):
    table = np.random.default_rng(0).integers(largest + 1, size=(1001, 7)).astype(kind)
    table[-1, -1] = largest
    found, ratio = restored(table)
    np.testing.assert_array_equal(found, table, strict=True)
    assert ratio > (2.4 if largest < 4096 else 1.8)


@pytest.mark.parametrize(
    ("table", "operator"),
    [
        (np.linspace(35, 42, 1000, dtype=np.float32), "Sub"),
        (np.full(1000, -np.inf, np.float32), "Gather"),
        (np.arange(-1, 1000), "Gather"),
    ],
    ids=["knots", "infinite", "negative"],
)
def test_what_is_not_a_weight_or_index_stays_exact(table, operator):
    model = reading(table, operator)
    assert not quantise(model)
    assert model == reading(table, operator)
