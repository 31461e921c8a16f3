"""Finds command plugins by name. Another package can add a command, and cannot replace one."""

import pkgutil
import re
from contextlib import suppress
from typing import Any

from plugdx_registry.internal import RegistryError

from .lookup import plugin_class, registry

COMMAND_NAME = re.compile(r"[A-Za-z][\w-]*", re.ASCII)
CORE_COMMANDS = (
    "adapt",
    "amend",
    "certify",
    "export",
    "plugins",
    "publish",
    "rollback",
    "train",
    "ui",
    "update-codes",
)
"""The core's own commands. They write model folders, or manage MLflow and the plugins."""


def command_names() -> list[str]:
    """The names of all commands, including the core's own."""
    offered = (entry.name for entry in registry().entries if entry.kind == "command")
    return sorted({*CORE_COMMANDS, *filter(COMMAND_NAME.fullmatch, offered)})


def command_class(name: str) -> Any:
    """The class of a command plugin. A built-in one comes before another package's."""
    for entry in registry().entries:
        if (entry.kind, entry.name, entry.package) == ("command", name, "plugdx"):
            return entry.load()
    return plugin_class("command", name)


def function_names(built_in: bool = False) -> list[str]:
    """The names under which ``plugdx`` offers the functions of all or of built-in commands."""
    names = []
    for entry in registry().entries:
        if entry.kind == "command" and (entry.package == "plugdx" or not built_in):
            with suppress(RegistryError):
                if _target(entry.load()):
                    names.append(entry.name.replace("-", "_"))
    return names


def command_function(name: str) -> Any:
    """The function that ``plugdx`` offers under a name. AttributeError says why there is none."""
    missing = f"module 'plugdx' has no attribute '{name}'"
    plugins = (command for command in command_names() if command not in CORE_COMMANDS)
    for command in (command for command in plugins if command.replace("-", "_") == name):
        try:
            if target := _target(command_class(command)):
                return pkgutil.resolve_name(target)
        except (Exception, SystemExit) as error:
            raise AttributeError(f"{missing}, because of a broken plugin: {error}") from error
    raise AttributeError(missing)


def _target(plugin: type) -> str | None:
    return getattr(plugin, "function", None)
