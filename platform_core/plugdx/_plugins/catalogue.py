"""What is installed: plugins by name, and their descriptions and options as JSON Schema."""

import inspect
from collections.abc import Iterator
from typing import Any, TypeVar

from pydantic import BaseModel
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue
from pydantic_core import core_schema

from plugdx_registry.internal import Entry, Failure, Kind, RegistryError, unknown
from plugdx_runtime import UserError

from .lookup import registry
from .options import Plugin

_Plugin = TypeVar("_Plugin", bound=Plugin)


def select(name: str | None = None, kind: Kind | None = None) -> tuple[list[Entry], list[Failure]]:
    """The plugins of this name or package, and its entry points that failed; by default, all."""
    of_kind = [entry for entry in registry().entries if kind in (None, entry.kind)]
    entries = [entry for entry in of_kind if name in (None, entry.name, entry.package)]
    failures = [f for f in registry().failures if name in (None, f.name, f.package)]
    if name is None or entries or failures:
        return sorted(entries, key=lambda entry: (entry.kind, entry.name)), failures
    message = unknown(kind or "plugin", name, {entry.name for entry in of_kind})
    advice = "A new plugin's package must be installed first: pip install -e DIR"
    raise UserError(". ".join([message, *map(str, registry().failures), advice]))


def load(entry: Entry) -> Any:
    """The plugin's class. Raises RegistryError if it is broken, or two packages share its name."""
    return registry().find(entry.kind, entry.name).load()


def working_plugins(kind: Kind, contract: type[_Plugin]) -> Iterator[tuple[str, type[_Plugin]]]:
    """The name and class of each plugin of a kind. A broken one does not stop the others.

    The built-in plugins come last, since another package's is likely to be the more specific.

    Args:
        kind: Such as ``dataset``.
        contract: The base class of that kind.

    >>> "table" in dict(plugdx.commands.working_plugins("dataset", plugdx.data.Dataset))
    True
    """
    for entry in sorted(select(kind=kind)[0], key=lambda entry: entry.package == "plugdx"):
        try:
            plugin = load(entry)
        except RegistryError:
            continue
        if issubclass(plugin, contract):
            yield entry.name, plugin


def summary(plugin: Any) -> str:
    """The first line of its own docstring."""
    return inspect.cleandoc(plugin.__doc__ or "").partition("\n")[0]


def options_schema(options: type[BaseModel], prefix: str = "") -> JsonSchemaValue:
    """Its nested models are referred to as ``#/$defs/<prefix><name>``."""
    return options.model_json_schema(
        ref_template=f"#/$defs/{prefix}{{model}}", schema_generator=_AsWritten
    )


class _AsWritten(GenerateJsonSchema):
    """Describes options as a config may write them."""

    ignored_warning_kinds = {"skipped-choice", "non-serializable-default"}

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False

    def handle_invalid_for_json_schema(self, schema: Any, error_info: str) -> JsonSchemaValue:
        return {}

    def str_schema(self, schema: core_schema.StringSchema) -> JsonSchemaValue:
        """A column may be named 2020, which YAML reads as a number."""
        return super().str_schema(schema) | {"type": ["string", "number"]}

    def function_before_schema(self, schema: core_schema.BeforeValidatorFunctionSchema) -> Any:
        """Ours let one value stand for a list of one, and either of those for a mapping."""
        inner = super().function_before_schema(schema)
        if inner.get("type") == "array":
            return {"anyOf": [inner, inner.get("items", {}), {"type": "null"}]}
        if isinstance(value := inner.get("additionalProperties"), dict):
            return {"anyOf": [value, {"type": "array", "items": value}, inner, {"type": "null"}]}
        return inner
