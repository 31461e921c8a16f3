"""Runs an exported plugdx model from raw answers or text, without torch, MLflow or any plugin."""

import os

# onnxruntime reports to its makers unless this is set before it is imported.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

from ._consultation.consultation import Consultation
from ._errors import DataWarning, UserError
from ._model import Model, load

__all__ = ["Consultation", "DataWarning", "Model", "UserError", "load"]
