"""Writes the manual's reference tables from the commands and options: ``make docs``.

A page asks for a table with a pair of comments, and whatever stands between them is replaced.
"""

import json
import re
from argparse import Action, ArgumentParser, _SubParsersAction
from collections.abc import Iterator
from pathlib import Path

from pydantic import BaseModel

from plugdx._cli._dispatch import whole_parser
from plugdx._config import keys
from plugdx._plugins.catalogue import load, select
from plugdx.data import ReadOptions
from plugdx_plugins.commands.federate.settings import Coordination, Membership

PAGES = [Path(__file__).with_name(name) for name in ("commands.md", "config.md")]
_TABLE = re.compile(r"(<!--generated:(\w+)-->\n).*?(<!--end-->)", re.DOTALL)


def _table(header: list[str], rows: list[list[str]]) -> str:
    lines = [
        "| " + " | ".join(cell.replace("|", r"\|") for cell in row) + " |"
        for row in (header, *rows)
    ]
    return "\n".join([lines[0], "|---" * len(header) + "|", *lines[1:]]) + "\n"


def _keys(
    *models: type[BaseModel], without: type[BaseModel] | None = None, defaults: bool = False
) -> str:
    fields = {name: field for model in models for name, field in model.model_fields.items()}
    rows = []
    for name, field in fields.items():
        if not without or name not in without.model_fields:
            meaning = " ".join(field.description.replace("``", "`").split()).removesuffix(".")
            shown = defaults and not field.is_required() and field.default not in (None, [], {})
            default = f" (`{json.dumps(field.default).strip(chr(34))}`)" if shown else ""
            rows.append([f"`{name}`{default}", meaning])
    return _table(["Key (default)" if defaults else "Key", "Meaning"], rows)


def _data() -> str:
    datasets = [load(select(name, "dataset")[0][0]).Options for name in ("table", "odk", "notes")]
    return _keys(*datasets, without=ReadOptions)


def _parsers(parser: ArgumentParser) -> Iterator[ArgumentParser]:
    nested = [action for action in parser._actions if isinstance(action, _SubParsersAction)]
    if not nested:
        yield parser
    for action in nested:
        for command in action.choices.values():
            yield from _parsers(command)


def _spelt(action: Action) -> str:
    value = action.metavar or "|".join(action.choices or [action.dest.upper()])
    return " ".join([*action.option_strings, *([] if action.nargs == 0 else [value])])


def _own(command: ArgumentParser) -> list[Action]:
    """Its arguments, less those that say how to read a file."""
    groups = [group for group in command._action_groups if group.title != "reading DATA"]
    return [action for group in groups for action in group._group_actions if action.dest != "help"]


def _commands() -> str:
    sections, explained = [], set()
    for command in _parsers(whole_parser()):
        needed = [action for action in _own(command) if action.required]
        lines = [f"## `{' '.join([command.prog, *map(_spelt, needed)])}`", "", command.description]
        optional = [action for action in _own(command) if not action.required]
        again = [a for a in optional if (_spelt(a), a.help) in explained]
        if again:
            lines[-1] += f" Also takes {', '.join(f'`{a.option_strings[0]}`' for a in again)}."
        if new := [action for action in optional if action not in again]:
            lines += ["", *(f"- `{_spelt(action)}`: {action.help}" for action in new)]
        explained.update((_spelt(action), action.help) for action in new)
        sections.append("\n".join(lines) + "\n")
    return "\n".join(sections)


_TABLES = {
    "commands": _commands,
    "model": lambda: _keys(keys.Config, without=keys.MemberConfig, defaults=True),
    "data": _data,
    "reading": lambda: _keys(ReadOptions),
    "question": lambda: _keys(keys.QuestionConfig),
    "diagnosis": lambda: _keys(keys.DiagnosisConfig),
    "member": lambda: _keys(keys.MemberConfig),
    "coordinator": lambda: _keys(Coordination, defaults=True),
    "site": lambda: _keys(Membership, defaults=True),
    "training": lambda: _keys(keys.Training),
}


def regenerated(text: str) -> str:
    return _TABLE.sub(lambda found: found[1] + _TABLES[found[2]]() + found[3], text)


if __name__ == "__main__":
    for page in PAGES:
        page.write_text(regenerated(page.read_text(encoding="utf-8")), encoding="utf-8")
