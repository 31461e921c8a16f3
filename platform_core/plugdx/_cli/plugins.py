"""The command ``plugdx plugins``."""

import json
import shlex
import textwrap
from collections import Counter
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING, Any
from unittest import SkipTest

from plugdx_registry.internal import KINDS
from plugdx_runtime import UserError

from ..commands import Arguments, Command, Parser, print_table

if TYPE_CHECKING:
    from pydantic.json_schema import JsonSchemaValue

_BOUNDS = {"minimum": ">=", "exclusiveMinimum": ">", "maximum": "<=", "exclusiveMaximum": "<"}


class Plugins(Command):
    """List, show, write and check plugins."""

    def add_arguments(self, parser: Parser) -> None:
        actions = parser.add_subparsers(metavar="ACTION", required=True)

        def add(action: Any) -> Parser:
            text = action.__doc__
            added = actions.add_parser(action.__name__[1:], help=text, description=text)
            added.set_defaults(action=action)
            return added

        add(_list)
        show, new, check = add(_show), add(_new), add(_check)
        add(_schema)
        show.add_argument("name", metavar="NAME", help="a plugin or a package")
        new.add_argument("name", metavar="NAME", help="what configs will call it")
        new.add_argument(
            "--kind", metavar="KIND", choices=KINDS, required=True, help=", ".join(KINDS)
        )
        new.add_argument("--text", action="store_true", help="an encoder of notes, not of answers")
        new.add_out("DIR", "the package's root, a new or empty folder")
        check.add_argument(
            "name", metavar="NAME", nargs="?", help="a plugin or a package (default: all)"
        )
        check.add_argument(
            "--set",
            dest="options",
            metavar="OPTION=VALUE",
            action="append",
            help="check it with these options rather than its own choice",
        )
        for action in (show, check):
            action.add_argument(
                "--kind", metavar="KIND", choices=KINDS, help="only plugins of this kind"
            )

    def run(self, arguments: Arguments) -> int | None:
        return arguments.action(arguments)


def _list(_: Arguments) -> None:
    """Show every plugin, and any that failed to load."""
    from plugdx_registry.internal import RegistryError

    from .._plugins.catalogue import load, select, summary

    entries, failures = select()
    rows, problems = [], [str(failure) for failure in failures]
    for entry in entries:
        try:
            rows.append(
                [entry.kind, entry.name, entry.package, entry.version, summary(load(entry))]
            )
        except RegistryError as error:
            problems.append(str(error))
    print_table(["kind", "name", "package", "version", "description"], rows)
    for problem in dict.fromkeys(problems):
        print(f"Unusable: {problem}")


def _show(arguments: Arguments) -> None:
    """Show a plugin's options."""
    from plugdx_registry.internal import RegistryError

    from .._plugins.catalogue import load, options_schema, select, summary

    entries, failures = select(arguments.name, arguments.kind)
    if not entries:
        raise UserError(str(failures[0]))
    for entry in entries:
        try:
            plugin = load(entry)
        except RegistryError as error:
            raise UserError(str(error)) from error
        print(f"{entry.kind} {entry.name}, from {entry.package} {entry.version}".rstrip())
        print(summary(plugin), end="\n\n")
        schema = options_schema(plugin.Options)
        rows = [
            [
                name,
                _values(option),
                "(required)" if name in schema.get("required", ()) else _default(option),
                " ".join(option.get("description", "").split()),
            ]
            for name, option in schema.get("properties", {}).items()
        ]
        if rows:
            print_table(["option", "values", "default", "meaning"], rows)
        print("" if rows else "It has no options.\n")


def _default(option: "JsonSchemaValue") -> str:
    return json.dumps(option["default"], ensure_ascii=False) if "default" in option else "-"


def _values(option: "JsonSchemaValue") -> str:
    """A JSON Schema in a few words."""
    if "anyOf" in option:
        return " | ".join(dict.fromkeys(map(_values, option["anyOf"])))
    if "enum" in option or "const" in option:
        return " | ".join(map(json.dumps, option.get("enum", [option.get("const")])))
    bounds = [f"{sign} {option[key]:g}" for key, sign in _BOUNDS.items() if key in option]
    name = option.get("format") or option.get("type") or option.get("$ref", "any").split("/")[-1]
    return f"{name[0] if isinstance(name, list) else name} {', '.join(bounds)}".rstrip()


def _schema(_: Arguments) -> None:
    """Print a JSON Schema of the config, for editors."""
    from .._config.json_schema import config_schema

    print(json.dumps(config_schema(), indent=1))


def _new(arguments: Arguments) -> None:
    """Write an installable package with a working plugin and its test."""
    from .._plugins.scaffold import scaffold

    out: Path = arguments.out
    source = scaffold(arguments.name, arguments.kind, out, text=arguments.text)
    print(f"Wrote {out}. The plugin is {source}. Next:")
    print(f"  pip install -e {shlex.quote(str(out if out.is_absolute() else f'./{out}'))}")
    print(f"  plugdx plugins check {arguments.name}")


def _check(arguments: Arguments) -> int:
    """Check plugins against their contracts. The exit status is 1 if a check fails."""
    from .._config.file import read_config
    from ..testing import CheckFailed, checks

    if arguments.options and not arguments.name:
        raise UserError("--set gives the options of one plugin; name it")
    options = arguments.options and read_config({}, arguments.options).values
    found = checks(arguments.name, kind=arguments.kind, options=options)
    counts = Counter[str]()
    for title, own in groupby(found, lambda check: f"{check.kind} {check.plugin}"):
        print(title, flush=True)
        outcomes: dict[tuple[str, str], list[str]] = {}
        for check in own:
            try:
                check()
                outcome = "passed", ""
            except SkipTest as skip:
                outcome = "skipped", f": {skip}"
            except CheckFailed as failure:
                outcome = "failed", f": {failure}"
            outcomes.setdefault(outcome, []).append(check.name)
            counts[outcome[0]] += 1
        for (word, reason), names in outcomes.items():
            label = f"  {word.upper() if word == 'failed' else word:9}"
            indents: Any = {"initial_indent": label, "subsequent_indent": " " * len(label)}
            text = ", ".join(names) + reason
            print(
                textwrap.fill(text, 100, break_long_words=False, break_on_hyphens=False, **indents)
            )
    print(", ".join(f"{counts[word]} {word}" for word in ("passed", "failed", "skipped")))
    return 1 if counts["failed"] else 0
