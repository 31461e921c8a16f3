"""Clinical diagnosis models from plugins.

``train`` and ``load`` give a ``Model``. Plugin authors find their contracts in ``plugdx.parts``,
``plugdx.data``, ``plugdx.inputs``, ``plugdx.outcomes``, ``plugdx.exporting`` and
``plugdx.commands``.
"""

import importlib
import os
from importlib.util import find_spec
from typing import Any

# MLflow reports to its makers, and fetches a catalogue, unless these are set before its import.
os.environ.setdefault("MLFLOW_DISABLE_TELEMETRY", "true")
os.environ.setdefault("MLFLOW_MODEL_CATALOG_URI", "")

from plugdx_runtime import DataWarning as DataWarning
from plugdx_runtime import UserError as UserError

# Imported on first use, so that predicting never pays for torch or MLflow.
_MODULES = {
    "Model": "_model.model",
    "adapt": "_workflows.adapt",
    "amend": "_workflows.amend",
    "certify": "_workflows.certify",
    "load": "_model.model",
    "publish": "_workflows.registry",
    "register": "_plugins.lookup",
    "rollback": "_workflows.registry",
    "train": "_workflows.train",
    "update_codes": "_workflows.update_codes",
}


def __getattr__(name: str) -> Any:
    """One of the core's functions, or else that of a command plugin."""
    if name in _MODULES:
        return getattr(importlib.import_module(f".{_MODULES[name]}", __name__), name)
    if name == "__all__":
        return _names(built_in=True)
    # `from plugdx import parts` comes here first, and should not have to find every plugin.
    if name.startswith("_") or not name.isidentifier() or find_spec(f"{__name__}.{name}"):
        raise AttributeError(f"module 'plugdx' has no attribute '{name}'")
    from ._plugins.commands import command_function

    return command_function(name)


def __dir__() -> list[str]:
    return _names(built_in=False)


def _names(built_in: bool) -> list[str]:
    from ._plugins.commands import function_names

    return sorted({"DataWarning", "UserError", *_MODULES, *function_names(built_in)})
