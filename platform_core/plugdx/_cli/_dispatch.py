"""Finds the commands, and gives the one that the user named its arguments."""

import pkgutil
from collections.abc import Sequence
from importlib.metadata import version
from typing import Any

from plugdx_runtime import UserError

from .._plugins.catalogue import CORE_COMMANDS, summary
from .._plugins.lookup import plugin_class, registry
from ..commands import Arguments, Command, Parser


def run(words: Sequence[str]) -> int:
    """Run a command. No other command's module is imported, so none can slow or break it."""
    if not (words and words[0] in _names()):
        whole_parser().parse_args(words)  # it prints the help, the version or an error, and exits
    command = _command(words[0])
    parser = Parser(f"plugdx {words[0]}", description=summary(command), allow_abbrev=False)
    command.add_arguments(parser)
    return command.run(parser.parse_args(words[1:], Arguments())) or 0


def whole_parser() -> Parser:
    """A parser for every command. One that is broken is listed with the reason."""
    parser = Parser(
        "plugdx", description="Train diagnosis models from plugins and ship them as ONNX."
    )
    parser.add_argument("--version", action="version", version=f"plugdx {version('plugdx')}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name in _names():
        own = Parser(f"plugdx {name}")
        try:
            (command := _command(name)).add_arguments(own)
            text = summary(command)
        except Exception as error:
            text = f"Unusable: {error}"
        shown = text.replace("%", "%%")
        commands.add_parser(name, help=shown, description=text, parents=[own], add_help=False)
    return parser


def _names() -> list[str]:
    offered = (entry.name for entry in registry().entries if entry.kind == "command")
    return sorted({*CORE_COMMANDS, *offered})


def _command(name: str) -> Command:
    plugin: Any
    if name in CORE_COMMANDS:
        module, title = name.replace("-", "_"), name.title().replace("-", "")
        plugin = pkgutil.resolve_name(f"{__package__}.{module}:{title}")
    elif not issubclass(plugin := plugin_class("command", name), Command):
        raise UserError(f"the command '{name}' is no subclass of plugdx.commands.Command")
    return plugin(plugin.Options())
