import numpy as np
import onnx
import onnxruntime
import pytest

import plugdx_runtime
from plugdx_runtime import UserError, _session


@pytest.fixture
def without_gpu(modn_model):
    if plugdx_runtime.load(modn_model.folder, device="auto").provider != "CPUExecutionProvider":
        pytest.skip("this machine has a GPU")


@pytest.fixture
def predict(cli, modn_model, modn_config, tmp_path):
    data, out = modn_config["data"]["train"], tmp_path / "predictions.csv"
    return lambda device: cli("predict", modn_model.folder, data, "--out", out, "--device", device)


def test_a_gpu_that_is_not_there_is_an_error(without_gpu, predict, tmp_path):
    status, _, errors = predict("gpu")
    assert status == 2
    assert "no GPU" in errors and "CUDA: " in errors and "WebGPU: " in errors
    assert not (tmp_path / "predictions.csv").exists()


def test_auto_says_what_it_chose(without_gpu, predict):
    status, _, errors = predict("auto")
    assert status == 0
    assert "CPUExecutionProvider" in errors


@pytest.mark.filterwarnings("ignore:Specified provider")
def test_onnxruntimes_own_fall_back_to_the_cpu_is_caught(without_gpu, modn_model, monkeypatch):
    """As with onnxruntime-gpu on a machine that lacks the driver."""
    listed = ["CUDAExecutionProvider", "CPUExecutionProvider"]
    monkeypatch.setattr(onnxruntime, "get_available_providers", lambda: listed)
    with pytest.raises(UserError, match="CUDA: it did not start"):
        plugdx_runtime.load(modn_model.folder, device="gpu")


@pytest.fixture
def simulate_gpu(monkeypatch):
    """CUDA becomes a session on the CPU, of the graph as ``fault`` leaves it."""

    class Session(onnxruntime.InferenceSession):
        def get_providers(self):
            return ["CUDAExecutionProvider"]

    def simulate(fault):
        def start(path, _):
            fault((model := onnx.load(path)).graph)
            return Session(model.SerializeToString())

        monkeypatch.setattr(_session, "_on_cuda", start)

    return simulate


def miss_gaps(graph):
    for node in graph.node:
        node.op_type = "IsInf" if node.op_type == "IsNaN" else node.op_type


def mix_up_words(graph):
    """In the largest table of weights, only padding and the unknown word keep their own."""
    tables = (tensor for tensor in graph.initializer if tensor.data_type == tensor.FLOAT)
    tensor = max(tables, key=lambda tensor: len(tensor.raw_data))
    weights = onnx.numpy_helper.to_array(tensor).copy()
    weights[2:] = np.random.default_rng(0).permutation(weights[2:])
    tensor.raw_data = weights.tobytes()


@pytest.mark.parametrize(("pipeline", "fault"), [("modn", miss_gaps), ("deeptag", mix_up_words)])
def test_a_gpu_is_used_only_if_it_computes_as_the_cpu_does(
    request, without_gpu, simulate_gpu, pipeline, fault
):
    folder = request.getfixturevalue(f"{pipeline}_model").folder
    simulate_gpu(lambda graph: None)
    assert plugdx_runtime.load(folder, device="auto").provider == "CUDAExecutionProvider"
    simulate_gpu(fault)
    assert plugdx_runtime.load(folder, device="auto").provider == "CPUExecutionProvider"
    with pytest.raises(UserError, match="CUDA: its results differ"):
        plugdx_runtime.load(folder, device="gpu")


def test_an_unknown_device_lists_the_known_ones(modn_model):
    with pytest.raises(UserError, match=r"'cuda'\. Known: cpu, gpu, auto"):
        plugdx_runtime.load(modn_model.folder, device="cuda")
