"""The contract of a command plugin, and what it can use to read its arguments and to print.

Importing this module is quick. ``plugdx.models`` has what a command does with a model.
"""

from plugdx_registry.internal import unknown

from .._config.file import ConfigFile, ConfigSource, read_config
from .._plugins.catalogue import working_plugins
from .._plugins.lookup import build_plugin, checked
from ._arguments import Arguments, Parser
from ._command import Command
from ._printing import print_scores, print_table

__all__ = [
    "Arguments",
    "Command",
    "ConfigFile",
    "ConfigSource",
    "Parser",
    "build_plugin",
    "checked",
    "print_scores",
    "print_table",
    "read_config",
    "unknown",
    "working_plugins",
]
