"""Writes the runtime's types of a manifest's ``schema``: ``python tools/manifest_types.py``.

The pydantic model ``plugdx.data.Schema`` is the one definition of those entries. A device has no
pydantic, so the runtime gets them as typed dictionaries, in a marked part of ``_entries.py``.
"""

from pathlib import Path
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from pydantic import BaseModel

from plugdx.data import Question, Schema, Tree
from plugdx.inputs import Coding, Familiar, Series

ENTRIES = Path(__file__).parents[1] / "platform_core" / "plugdx_runtime" / "_entries.py"
START = "# The classes from here are written by tools/manifest_types.py, from plugdx.data.Schema.\n"
END = "# The written classes end here.\n"

NAMES = {
    Series: "SeriesEntry",
    Familiar: "FeatureRange",
    Coding: "CodingEntry",
    Question: "QuestionEntry",
    Schema: "SchemaEntry",
}
"""A model -> the name of its typed dictionary. Any other model is a plain mapping to the
runtime."""


def stored_type(annotation: Any) -> str:
    """The source of the type that a field has once it is stored."""
    origin, arguments = get_origin(annotation), get_args(annotation)
    if annotation == Tree:
        return "Tree"
    if annotation == dict[str, Any]:
        return "Keys"
    if annotation is NoneType:
        return "None"
    if origin is Annotated:
        return stored_type(arguments[0])
    if origin is Literal:
        return "Literal[" + ", ".join(f'"{value}"' for value in arguments) + "]"
    if origin in (Union, UnionType):
        return " | ".join(map(stored_type, arguments))
    if origin is tuple and arguments[-1] is ...:
        return f"list[{stored_type(arguments[0])}]"
    if origin:
        return f"{origin.__name__}[{', '.join(map(stored_type, arguments))}]"
    if issubclass(annotation, BaseModel):
        return NAMES.get(annotation, "Keys")
    return annotation.__name__


def typed_dictionary(model: type[BaseModel]) -> str:
    fields = {key: x.annotation for key, x in model.model_fields.items() if not x.exclude}
    fields |= {key: x.return_type for key, x in model.model_computed_fields.items()}
    lines = "".join(f"    {key}: {stored_type(annotation)}\n" for key, annotation in fields.items())
    return f"class {NAMES[model]}(TypedDict):\n{lines}\n\n"


def regenerated(source: str) -> str:
    before, after = source[: source.index(START)], source[source.index(END) :]
    return f"{before}{START}\n\n{''.join(map(typed_dictionary, NAMES))}{after}"


if __name__ == "__main__":
    ENTRIES.write_text(regenerated(ENTRIES.read_text("utf-8")), "utf-8")
