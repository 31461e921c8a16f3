"""Opens the graph in onnxruntime, on the device that was asked for."""

from pathlib import Path
from typing import Any, Literal

import onnxruntime

from ._errors import UserError

Device = Literal["cpu", "gpu", "auto"]


def open_session(graph: Path, device: Device, threads: int | None) -> tuple[Any, str]:
    """A session, and the provider that runs it."""
    if device not in ("cpu", "gpu", "auto"):
        raise UserError(f"unknown device '{device}'. Known: cpu, gpu, auto")
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads or 0
    options.log_severity_level = 3
    providers = ["CPUExecutionProvider"]
    if device != "cpu" and "CUDAExecutionProvider" in onnxruntime.get_available_providers():
        providers.insert(0, "CUDAExecutionProvider")
    session = onnxruntime.InferenceSession(str(graph), options, providers=providers)
    provider = session.get_providers()[0]
    if device == "gpu" and provider == "CPUExecutionProvider":
        raise UserError("no GPU is available to onnxruntime. Install onnxruntime-gpu, or use cpu")
    return session, provider
