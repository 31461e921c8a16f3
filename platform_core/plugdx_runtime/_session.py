"""Opens the graph in onnxruntime, on the device that was asked for."""

from collections.abc import Callable
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Literal

import numpy as np
import onnxruntime

from ._coding import Feed
from ._errors import UserError

Device = Literal["cpu", "gpu", "auto"]

_CPU, _CUDA = "CPUExecutionProvider", "CUDAExecutionProvider"
_WEBGPU_PACKAGE = "onnxruntime_ep_webgpu"
_TOLERANCE = 1e-4


def open_session(
    graph: Path, device: Device, threads: int | None, probe: Callable[[], Feed]
) -> tuple[Any, str]:
    """A session, and the provider that runs it. Only ``auto`` may fall back to the CPU.

    A GPU must first give the CPU's results for the inputs that ``probe`` makes.
    """
    if device not in ("cpu", "gpu", "auto"):
        raise UserError(f"unknown device '{device}'. Known: cpu, gpu, auto")
    try:
        on_cpu = onnxruntime.InferenceSession(str(graph), _options(threads), providers=[_CPU])
    except Exception as error:  # onnxruntime's errors share no base class
        version = onnxruntime.__version__
        raise UserError(f"onnxruntime {version} cannot load {graph}: {error}") from None
    if device == "cpu":
        return on_cpu, _CPU
    reasons = []
    for name, start in (("CUDA", _on_cuda), ("WebGPU", _on_webgpu)):
        try:
            session = start(graph, _options(threads))
            if (provider := session.get_providers()[0]) == _CPU:
                raise RuntimeError("it did not start; check the GPU's driver and libraries")
            _require_same_results(session, on_cpu, probe())
            return session, provider
        except Exception as error:
            reasons.append(f"{name}: {error}")
    if device == "gpu":
        raise UserError(f"no GPU can run the model. {'. '.join(reasons)}. Or use the device cpu")
    return on_cpu, _CPU


def _options(threads: int | None) -> Any:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads or 0
    options.log_severity_level = 3
    return options


def _on_cuda(graph: Path, options: Any) -> Any:
    if _CUDA not in onnxruntime.get_available_providers():
        raise RuntimeError("install onnxruntime-gpu in place of onnxruntime")
    onnxruntime.preload_dlls()  # finds the CUDA libraries that pip installed
    exact = _CUDA, {"use_tf32": "0"}  # TF32 keeps three decimal digits of each factor
    return onnxruntime.InferenceSession(str(graph), options, [exact, _CPU], enable_fallback=False)


def _on_webgpu(graph: Path, options: Any) -> Any:
    if find_spec(_WEBGPU_PACKAGE) is None:
        raise RuntimeError("install onnxruntime-ep-webgpu")
    if not (found := _webgpu_devices()):
        raise RuntimeError("it finds no GPU; on Linux it needs a Vulkan driver")
    options.add_provider_for_devices(found[:1], {})
    return onnxruntime.InferenceSession(str(graph), options, enable_fallback=False)


@cache
def _webgpu_devices() -> list[Any]:
    """Real GPUs, not a driver that imitates one. The library can be registered only once."""
    plugin = import_module(_WEBGPU_PACKAGE)
    onnxruntime.register_execution_provider_library("plugdx_webgpu", plugin.get_library_path())
    return [
        found
        for found in onnxruntime.get_ep_devices()
        if found.ep_name == plugin.get_ep_name()
        and found.device.type == onnxruntime.OrtHardwareDeviceType.GPU
    ]


def _require_same_results(session: Any, on_cpu: Any, feed: Feed) -> None:
    """The CPU is the reference, since the graph was proved on it when it was written."""
    for result, expected in zip(session.run(None, feed), on_cpu.run(None, feed), strict=True):
        if not np.allclose(result, expected, _TOLERANCE, _TOLERANCE):
            raise RuntimeError("its results differ from the CPU's")
