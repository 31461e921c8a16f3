"""The core's way to its plugins: a name with options in, a class with checked options out."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, Generic, TypeVar

from pydantic import BaseModel

from plugdx_registry.internal import Entry, Kind, Registry, RegistryError, validate
from plugdx_runtime import UserError
from plugdx_runtime.internal import Keys
from plugdx_runtime.internal.manifest import PluginEntry

from .options import Plugin

_Model = TypeVar("_Model", bound=BaseModel)
_Plugin = TypeVar("_Plugin", bound=Plugin, covariant=True)


_shared_registry = cache(Registry)


def registry() -> Registry:
    """The plugins of this environment."""
    (found := _shared_registry()).discover()
    return found


def register(kind: Kind, name: str, plugin: type) -> None:
    """Offer a class as a plugin in this process, as from a notebook, with no package.

    Args:
        kind: Such as ``encoder``, ``loss``, ``dataset``, ``input`` or ``outcome``.
        name: What configs will call it.
        plugin: A subclass of that kind's base class.

    >>> class Brier(plugdx.parts.Loss):
    ...     def forward(self, trace, batch):
    ...         errors = trace.logits.sigmoid() - batch.targets.unsqueeze(1)
    ...         return plugdx.parts.known_mean(errors.square(), trace.weights, batch.known)
    >>> plugdx.register("loss", "brier", Brier)
    """
    if not isinstance(plugin, type):
        raise UserError(f"register takes a class, not a {type(plugin).__name__}")
    for entry in registry().entries:
        if (entry.kind, entry.name) == (kind, name) and entry.package != plugin.__module__:
            raise UserError(
                f"{entry.package} already offers the {kind} '{name}'; choose another name"
            )
    with _as_user_error():
        registry().register(kind, name, plugin, package=plugin.__module__, version="")


def require_installed(used: PluginEntry, model: Path) -> None:
    """Refuses a plugin that a model was trained with and that is gone, and names its package."""
    if (used["kind"], used["name"]) not in {(x.kind, x.name) for x in registry().entries}:
        remedy = (
            f"install the package {used['package']} ({used['version']} was used)"
            if used["version"]
            else f"register it again, as {used['package']} did"
        )
        raise UserError(f"{model} uses the {used['kind']} '{used['name']}': {remedy}")


@dataclass(frozen=True)
class Configured(Generic[_Plugin]):
    """A plugin, with the options that a config gave it."""

    entry: Entry
    plugin: type[_Plugin]
    options: Any

    @property
    def title(self) -> str:
        return f"the {self.entry.kind} '{self.entry.name}'"

    @property
    def stored(self) -> Keys:
        """The plugin as a config would write it, with every default filled in."""
        return {"type": self.entry.name, **self.options.model_dump(mode="json", by_alias=True)}

    def build(self, *slot: object) -> _Plugin:
        return self.plugin(self.options, *slot)


def choose(kind: Kind, part: str | Keys, folder: Path = Path()) -> Configured[Any]:
    """Look up ``name`` or ``{type: name, option: ...}``. Paths are relative to ``folder``."""
    given = {"type": part} if isinstance(part, str) else dict(part)
    if not isinstance(name := given.pop("type", None), str):
        known = sorted(entry.name for entry in registry().entries if entry.kind == kind)
        raise UserError(f"the {kind} needs the key 'type', one of: {', '.join(known)}")
    with _as_user_error():
        entry = registry().find(kind, name)
        plugin = entry.load()
    return Configured(entry, plugin, checked(plugin.Options, given, f"the {kind} '{name}'", folder))


def build_plugin(kind: Kind, part: str | Keys) -> Any:
    """A plugin that takes nothing but its options, such as an exporter or a dataset.

    Args:
        kind: Its kind.
        part: Its name, or ``{type: name, option: ...}`` as in a config.

    >>> plugdx.commands.build_plugin("exporter", {"type": "onnx", "int8": True}).options.int8
    True
    """
    return choose(kind, part).build()


def is_installed(kind: Kind, name: str) -> bool:
    return any((entry.kind, entry.name) == (kind, name) for entry in registry().entries)


def plugin_class(kind: Kind, name: str) -> Any:
    with _as_user_error():
        return registry().find(kind, name).load()


def checked(model: type[_Model], values: object, where: str, folder: Path = Path()) -> _Model:
    """Build a model of options from a user's values, or raise a ``UserError`` that says why not.

    Args:
        model: A subclass of ``Options``.
        values: What the user gave.
        where: The start of the message, such as the config's name.
        folder: What a ``ConfigPath`` among the values is relative to.

    >>> plugdx.commands.checked(plugdx.data.ReadOptions, {"decimal": ","}, "reading").decimal
    ','
    """
    with _as_user_error():
        return validate(model, values, where, {"folder": folder})


@contextmanager
def _as_user_error() -> Iterator[None]:
    try:
        yield
    except RegistryError as error:
        raise UserError(str(error)) from error.__cause__
