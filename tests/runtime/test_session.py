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


def test_a_provider_that_does_not_notice_gaps_is_refused(modn_model):
    graph = onnx.load(modn_model.folder / "model.onnx")
    sound = onnxruntime.InferenceSession(graph.SerializeToString())
    _session._require_same_results(sound, sound)
    for node in graph.graph.node:
        node.op_type = "IsInf" if node.op_type == "IsNaN" else node.op_type
    with pytest.raises(RuntimeError, match="differ"):
        faulty = onnxruntime.InferenceSession(graph.SerializeToString())
        _session._require_same_results(faulty, sound)


def test_an_unknown_device_lists_the_known_ones(modn_model):
    with pytest.raises(UserError, match=r"'cuda'\. Known: cpu, gpu, auto"):
        plugdx_runtime.load(modn_model.folder, device="cuda")
