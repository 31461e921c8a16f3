"""The option that names a table, and a file that goes with a table of records."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any

from pandas import DataFrame
from pydantic import PlainSerializer, ValidatorFunctionWrapHandler, WrapValidator

from .._plugins.options import ConfigPath
from ._options import ReadOptions


def _or_frame(value: Any, as_path: ValidatorFunctionWrapHandler) -> Any:
    return value if isinstance(value, DataFrame) else as_path(value)


def _name(source: Path | DataFrame) -> str:
    """No row of a DataFrame may reach the stored config."""
    return source.name if isinstance(source, Path) else "DataFrame"


Source = Annotated[
    ConfigPath, WrapValidator(_or_frame), PlainSerializer(_name, return_type=str, when_used="json")
]
"""A path, or in Python a DataFrame."""


@dataclass(frozen=True, eq=False, repr=False)
class Attached:
    """The file that holds one question's answers, such as a long table of measurements."""

    source: Path | DataFrame
    reading: ReadOptions = field(default_factory=ReadOptions)
    kept: dict[str, Any] = field(default_factory=dict)
    """For the input to keep what it has read, since a long file of records comes in blocks."""

    @property
    def name(self) -> str:
        return self.source.name if isinstance(self.source, Path) else "the DataFrame"
