"""Checks of a command."""

import pkgutil

from .._plugins.catalogue import summary
from .._plugins.commands import COMMAND_NAME, CORE_COMMANDS
from ..commands import Parser
from ._bench import Specimen
from ._invariant import invariant, require


@invariant("Register it under a word of letters, digits, - and _ that plugdx does not use itself.")
def named(specimen: Specimen) -> None:
    name = specimen.entry.name
    require(COMMAND_NAME.fullmatch(name), f"'{name}' cannot name a command, so it never runs")
    require(name not in CORE_COMMANDS, f"plugdx has its own '{name}', so this one never runs")


@invariant("Give the class a docstring, only declare arguments, and write %% for % in their help.")
def declares(specimen: Specimen) -> None:
    command = specimen.configured.build()
    require(summary(command), "it has no docstring, so the help says nothing of it")
    command.add_arguments(parser := Parser())
    parser.format_help()


@invariant("Write 'function' as 'module:name', or leave it out.")
def has_function(specimen: Specimen) -> None:
    if target := specimen.configured.plugin.function:
        require(callable(pkgutil.resolve_name(target)), f"{target} is not a function")
