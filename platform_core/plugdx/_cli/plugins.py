"""List the installed plugins."""

import inspect
from argparse import ArgumentParser, Namespace

from ._printing import print_table


def add_arguments(parser: ArgumentParser) -> None:
    actions = parser.add_subparsers(metavar="ACTION", required=True)
    actions.add_parser("list", help="show every plugin, and any that failed to load")


def run(arguments: Namespace) -> None:
    from plugdx_registry._validation import RegistryError

    from .._plugins import registry

    rows, failures = [], [str(failure) for failure in registry().failures]
    for entry in sorted(registry().entries, key=lambda entry: (entry.kind, entry.name)):
        try:
            summary = (inspect.getdoc(registry().find(entry.kind, entry.name).load()) or "").split(
                "\n"
            )[0]
            rows.append([entry.kind, entry.name, entry.package, entry.version, summary])
        except RegistryError as error:
            failures.append(str(error))
    print_table(["kind", "name", "package", "version", "description"], rows)
    for failure in dict.fromkeys(failures):
        print(f"Unusable: {failure}")
