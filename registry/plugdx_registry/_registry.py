"""Discovery through entry points, and look-up by kind and name."""

import inspect
import pkgutil
import sys
from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial
from importlib.metadata import EntryPoint, entry_points
from itertools import accumulate
from typing import Any

import pluggy
from pydantic import BaseModel

from . import _hooks
from ._hooks import KINDS, Kind
from ._validation import RegistryError, unknown


@dataclass(frozen=True)
class Entry:
    """One registered plugin, not yet imported."""

    kind: Kind
    name: str
    target: str | type
    package: str
    version: str

    def load(self) -> Any:
        """Import the plugin's class."""
        title = f"the {self.kind} '{self.name}' from {self.package}"
        try:
            plugin = (
                pkgutil.resolve_name(self.target) if isinstance(self.target, str) else self.target
            )
        except (Exception, SystemExit) as error:
            raise RegistryError(f"{title} failed to load: {_reason(error)}") from error
        options = getattr(plugin, "Options", None)
        if not (isinstance(options, type) and issubclass(options, BaseModel)):
            raise RegistryError(f"{title} needs a pydantic model named Options")
        return plugin


@dataclass(frozen=True)
class Failure:
    """An entry point that could not register its plugins."""

    name: str
    package: str
    reason: str

    def __str__(self) -> str:
        return f"the plugin '{self.name}' from {self.package} failed to load: {self.reason}"


class Registry:
    """The plugins of the given entry points; by default, of every installed package."""

    def __init__(self, points: Iterable[EntryPoint] | None = None) -> None:
        self.entries: list[Entry] = []
        self.failures: list[Failure] = []
        self._waiting = list(entry_points(group="plugdx") if points is None else points)
        self.discover()

    def discover(self) -> None:
        """Take the plugins of the entry points that have not been read yet.

        A package may use the registry as it is imported, before it has defined its hook. Its entry
        point then waits for a later call.
        """
        for point in list(self._waiting):
            if point in self._waiting and not _is_being_imported(point.module):
                self._waiting.remove(point)
                self._discover(point)

    def _discover(self, point: EntryPoint) -> None:
        # pluggy's own loader stops at the first broken package and skips a repeated name.
        # A manager for each entry point keeps them apart and tells us who offered what.
        package, version = (point.dist.name, point.dist.version) if point.dist else (point.name, "")
        manager = pluggy.PluginManager("plugdx")
        manager.add_hookspecs(_hooks)
        try:
            hooks = point.load()
            if inspect.isclass(hooks) and not isinstance(
                inspect.getattr_static(hooks, "plugdx_register", None), staticmethod | classmethod
            ):
                raise RegistryError(
                    f"{point.value} is a class. Point the entry point at a module that has a "
                    "plugdx_register marked with @hookimpl, and register the class there"
                )
            manager.register(hooks, name=point.name)
            manager.check_pending()
            if not manager.hook.plugdx_register.get_hookimpls():
                raise RegistryError(f"{point.value} has no plugdx_register marked with @hookimpl")
            manager.hook.plugdx_register(
                register=partial(self.register, package=package, version=version)
            )
        except (Exception, SystemExit) as error:
            self.failures.append(Failure(point.name, package, _reason(error)))

    def register(
        self, kind: Kind, name: str, plugin: str | type, *, package: str, version: str
    ) -> None:
        """Add a plugin. It replaces only one of the same package, as a rerun notebook cell does."""
        if kind not in KINDS:
            raise RegistryError(unknown("kind of plugin", kind, KINDS))
        self.entries = [
            entry
            for entry in self.entries
            if (entry.kind, entry.name, entry.package) != (kind, name, package)
        ]
        self.entries.append(Entry(kind, name, plugin, package, version))

    def find(self, kind: Kind, name: str) -> Entry:
        """The one plugin of this kind and name."""
        of_kind = [entry for entry in self.entries if entry.kind == kind]
        found = [entry for entry in of_kind if entry.name == name]
        if len(found) > 1:
            packages = " and ".join(sorted(entry.package for entry in found))
            raise RegistryError(
                f"the {kind} '{name}' is offered by both {packages}. Uninstall or rename one"
            )
        if not found:
            message = unknown(kind, name, {entry.name for entry in of_kind})
            raise RegistryError("; ".join([message, *map(str, self.failures)]))
        return found[0]


def _is_being_imported(module: str) -> bool:
    """Whether the module, or a package above it, has begun to run and not finished."""
    names = accumulate(module.split("."), "{}.{}".format)
    specs = (getattr(sys.modules.get(name), "__spec__", None) for name in names)
    return any(getattr(spec, "_initializing", False) for spec in specs)


def _reason(error: BaseException) -> str:
    return f"{type(error).__name__}: {error}"
