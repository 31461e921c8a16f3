"""Checks options against a pydantic model, with messages that say what would be right."""

import difflib
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import TypeVar, get_args

from pydantic import BaseModel, ValidationError

_Model = TypeVar("_Model", bound=BaseModel)
_UNION_MEMBER = re.compile(r"\[|^constrained-")  # pydantic puts these among the keys of a path


class RegistryError(ValueError):
    """A plugin cannot be found, loaded or configured as asked."""


def unknown(what: str, name: str, known: Iterable[str]) -> str:
    """The message for a name that is not among the known ones.

    Args:
        what: What kind of thing it should name.
        name: What the user wrote.
        known: What would have been right.

    >>> plugdx.commands.unknown("site", "nroth", ["north", "south"])
    "unknown site 'nroth'. Did you mean 'north'? Known: north, south"
    """
    names = sorted(known)
    close = difflib.get_close_matches(name, names, n=1)
    hint = f" Did you mean '{close[0]}'?" if close else ""
    return f"unknown {what} '{name}'.{hint} Known: {', '.join(names) or 'none'}"


def validate(
    model: type[_Model], values: object, where: str, context: Mapping[str, object] | None = None
) -> _Model:
    """Build ``model`` from ``values``; ``where`` starts the message if that fails."""
    try:
        return model.model_validate(values, context=context)
    except ValidationError as error:
        problems = []
        for problem in error.errors()[:5]:
            path = [step for step in map(str, problem["loc"]) if not _UNION_MEMBER.search(step)]
            if problem["type"] == "extra_forbidden":
                keys = _keys_at(model, path[:-1])
                problems.append(unknown("key", ".".join(path), keys))
            elif problem["type"] == "missing":
                problems.append(f"the key '{'.'.join(path)}' is required")
            else:
                message = problem["msg"].removeprefix("Value error, ")
                problems.append(f"'{'.'.join(path)}': {message}" if path else message)
        raise RegistryError(f"{where}: {'; '.join(dict.fromkeys(problems))}") from None


def _keys_at(model: type[BaseModel], path: list[str]) -> list[str]:
    for step in path:
        if step in model.model_fields:
            model = next(_models_in(model.model_fields[step].annotation), model)
    return [field.alias or name for name, field in model.model_fields.items()]


def _models_in(annotation: object) -> Iterator[type[BaseModel]]:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation
    for argument in get_args(annotation):
        yield from _models_in(argument)
