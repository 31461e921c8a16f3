"""Checks of what any plugin declares: its base class, its attributes and its options."""

import json
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, get_args

from pydantic import BaseModel, ValidationError

from plugdx_registry.internal import Entry, unknown

from .._config.keys import MemberConfig
from .._network.assembly import NEEDS
from .._plugins.catalogue import load, select
from .._plugins.lookup import checked, choose
from .._records.schema import Form
from ..commands import Command
from ..data import Dataset
from ..exporting import Exporter
from ..inputs import Input
from ..outcomes import Outcome
from ..parts import (
    Abstention,
    AnswerDecoder,
    ArrayEncoder,
    Decoder,
    Encoder,
    Estimator,
    GapCorrection,
    Loss,
    Part,
    TextEncoder,
)
from ._bench import Specimen
from ._invariant import CheckFailed, invariant, require

_BASES: dict[str, tuple[Any, ...]] = {
    "encoder": (ArrayEncoder, Encoder, TextEncoder),
    "decoder": (Decoder, AnswerDecoder),
    "estimator": (Estimator,),
    "loss": (Loss,),
    "abstention": (Abstention,),
    "correction": (GapCorrection,),
    "input": (Input,),
    "outcome": (Outcome,),
    "dataset": (Dataset,),
    "exporter": (Exporter,),
    "command": (Command,),
}
_METHODS = {Input: "fit", Outcome: "read", Dataset: "load", Exporter: "export", Command: "run"}
_STATES = {"dense", "sparse", "tokens"}


def base_of(entry: Entry) -> Any:
    """The contract that a plugin has taken on."""
    plugin, bases = load(entry), _BASES[entry.kind]
    for base in bases:
        if isinstance(plugin, type) and issubclass(plugin, base):
            return base
    raise CheckFailed(f"it is no subclass of {' or '.join(base.__name__ for base in bases)}")


@invariant(
    "Register it as 'module:Class' under a name of its own. Subclass the contract of its kind, "
    "and that contract's Options, and write its method."
)
def contract(entry: Entry) -> None:
    base, plugin = base_of(entry), entry.load()
    for key in base.Options.model_fields.keys() - plugin.Options.model_fields.keys():
        raise CheckFailed(f"its Options lack '{key}' of {base.__name__}.Options")
    method = _METHODS.get(base, "forward")
    if base is Estimator:
        method = "fit_label" if plugin.fit is Estimator.fit else "fit"
    require(getattr(plugin, method) is not getattr(base, method), f"it has no {method}()")
    for name in sorted(getattr(plugin, "__abstractmethods__", ())):
        raise CheckFailed(f"it has no {name}")
    if base is Input:
        _require_among("form", {getattr(plugin, "form", "")}, get_args(Form))
        choose("encoder", getattr(plugin, "encoder", {}))
    if issubclass(base, Encoder):
        require(plugin.kinds, "its 'kinds' is empty, so it serves no question")
        known = {*get_args(Form), *(each.name for each in select(kind="input")[0])}
        _require_among("kind of question", plugin.kinds, known)
    if base in (Decoder, Loss):
        known = _STATES if base is Decoder else NEEDS.keys() - _STATES
        _require_among("need", plugin.needs, known)
    if base is Loss:
        _require_among(
            "outcome", plugin.outcomes, ["*", *(x.name for x in select(kind="outcome")[0])]
        )
    if issubclass(base, Part):
        checked(MemberConfig, plugin.defaults, "its 'defaults'")


def _require_among(what: str, names: Iterable[str], known: Iterable[str]) -> None:
    require(isinstance(names, set | frozenset), f"{names!r} must be a set")
    for name in sorted({*names} - {*known}):
        raise CheckFailed(unknown(what, name, known))


@invariant(
    "Subclass the contract's Options, which forbid unknown keys, and keep to values that come "
    "back unchanged from JSON: a model stores its options and is built again from them."
)
def options(specimen: Specimen) -> None:
    kind, folder = specimen.entry.kind, specimen.folder
    chosen = choose(kind, specimen.part, folder)
    try:
        misspelt = {**specimen.options, "no_such_option": 1}
        chosen.plugin.Options.model_validate(misspelt, context={"folder": folder})
    except ValidationError:
        pass
    else:
        raise CheckFailed("it accepts an unknown key, so a misspelt option would be ignored")
    again = choose(kind, json.loads(json.dumps(chosen.stored, allow_nan=False)), folder)
    before, after = _plain(chosen.options), _plain(again.options)
    for key, value in before.items():
        require(value == after[key], f"'{key}' is stored as {value!r} and read as {after[key]!r}")


def _plain(value: Any) -> Any:
    """The value with each path reduced to its file name, which is all that is stored."""
    if isinstance(value, BaseModel | Mapping):
        return {key: _plain(item) for key, item in dict(value).items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return value.name if isinstance(value, Path) else value
