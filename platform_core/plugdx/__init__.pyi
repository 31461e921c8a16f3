"""For editors and the manual: the names of ``plugdx``, with those of the built-in commands."""

from plugdx_plugins.commands.compare.flow import compare
from plugdx_plugins.commands.evaluate.flow import evaluate
from plugdx_plugins.commands.monitor.flow import monitor
from plugdx_plugins.commands.promote.flow import promote
from plugdx_runtime import DataWarning, UserError

from ._model.model import Model, load
from ._plugins.lookup import register
from ._workflows.adapt import adapt
from ._workflows.amend import amend
from ._workflows.certify import certify
from ._workflows.registry import publish, rollback
from ._workflows.train import train
from ._workflows.update_codes import update_codes

__all__ = [
    "DataWarning",
    "Model",
    "UserError",
    "adapt",
    "amend",
    "certify",
    "compare",
    "evaluate",
    "load",
    "monitor",
    "promote",
    "publish",
    "register",
    "rollback",
    "train",
    "update_codes",
]
