"""Reads a config from YAML or a dict, and applies ``--set`` overrides."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from plugdx_runtime import UserError
from plugdx_runtime.internal import Keys

from .yaml import DEEPEST, LARGEST, parse

ConfigSource = str | os.PathLike[str] | Keys


@dataclass(frozen=True)
class ConfigFile:
    """A config as written, not yet checked."""

    values: Keys
    folder: Path
    """What its paths are relative to."""
    name: str
    """What messages call it."""


def read_config(source: ConfigSource, overrides: Sequence[str] = ()) -> ConfigFile:
    """Read a config without checking its keys.

    Args:
        source: A YAML file, or a dict with the same keys.
        overrides: Each is ``KEY=VALUE``, with a dotted key and a YAML value.

    >>> plugdx.commands.read_config("fever.yaml", ["training.epochs=8"]).values["training"]
    {'epochs': 8, 'min_steps': 0}
    """
    if isinstance(source, Mapping):
        values, folder, name = dict(source), Path(), "the config"
    else:
        path = Path(source)
        if not path.is_file():
            raise UserError(f"{path}: no such config file")
        with path.open("rb") as file:
            values, folder, name = parse(file.read(LARGEST + 1), str(path)), path.parent, str(path)
        if not isinstance(values, dict):
            raise UserError(f"{path}: a config is a mapping with the keys 'pipeline' and 'data'")
    for override in overrides:
        key, equals, text = override.partition("=")
        if not equals or not key.strip() or key.count(".") > DEEPEST:
            raise UserError(f"--set {override}: expected KEY=VALUE")
        values = _with(values, key.strip().split("."), parse(text, f"--set {override}"))
    return ConfigFile(values, folder, name)


def _with(values: Any, keys: list[str], value: Any) -> Any:
    if not keys:
        return value
    key, *rest = keys
    if isinstance(values, list):
        if not (key.isdecimal() and int(key) < len(values)):
            raise UserError(f"--set: '{key}' is not a place in a list of {len(values)}")
        return [_with(v, rest, value) if i == int(key) else v for i, v in enumerate(values)]
    if not isinstance(values, Mapping):
        values = {"type": values} if isinstance(values, str) else {}
    return {**values, key: _with(values.get(key), rest, value)}
