"""Finds the commands, and gives the one that the user named its arguments."""

import pkgutil
from collections.abc import Sequence
from importlib.metadata import version
from typing import Any

from plugdx_runtime import UserError

from .._plugins.catalogue import summary
from .._plugins.commands import CORE_COMMANDS, command_class, command_names
from .._plugins.lookup import checked
from ..commands import Arguments, Command, Parser


def run(words: Sequence[str]) -> int:
    """Run a command. No other command's module is imported, so none can slow or break it."""
    if not (words and words[0] in command_names()):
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
    for name in command_names():
        own = Parser(f"plugdx {name}")
        try:
            (command := _command(name)).add_arguments(own)
            text = summary(command)
        except (Exception, SystemExit) as error:
            text = f"Unusable: {str(error) or type(error).__name__}"
        shown = text.replace("%", "%%")
        commands.add_parser(name, help=shown, description=text, parents=[own], add_help=False)
    return parser


def _command(name: str) -> Command:
    plugin: Any
    if name in CORE_COMMANDS:
        module, title = name.replace("-", "_"), name.title().replace("-", "")
        plugin = pkgutil.resolve_name(f"{__package__}.{module}:{title}")
    elif not issubclass(plugin := command_class(name), Command):
        raise UserError(f"the command '{name}' is not a subclass of plugdx.commands.Command")
    return plugin(checked(plugin.Options, {}, f"the command '{name}'"))
