"""Checks of a command."""

import pkgutil

from .._plugins.catalogue import CORE_COMMANDS, summary
from ..commands import Parser
from ._bench import Specimen
from ._invariant import invariant, require


@invariant("Give the class a docstring and a name of its own, and write %% for % in a help text.")
def declares(specimen: Specimen) -> None:
    name, command = specimen.entry.name, specimen.configured.build()
    require(name not in CORE_COMMANDS, f"plugdx has its own '{name}', so this one never runs")
    require(summary(command), "it has no docstring, so the help says nothing of it")
    command.add_arguments(parser := Parser())
    parser.format_help()
    if command.function:
        require(callable(pkgutil.resolve_name(command.function)), "its 'function' is no function")
