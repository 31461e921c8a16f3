"""Where records come from: files or DataFrames, one or several."""

from collections.abc import Collection, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any

from pandas import DataFrame
from pydantic import BeforeValidator, PlainSerializer

from plugdx import UserError
from plugdx.data import ReadOptions, Source, Table, read_table


def as_list(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [] if value is None else [value]


def _names(sources: Sequence[Path | DataFrame]) -> str | list[str] | None:
    names = [source.name if isinstance(source, Path) else "DataFrame" for source in sources]
    return names if len(names) > 1 else names[0] if names else None


Sources = Annotated[
    list[Source],
    BeforeValidator(as_list, json_schema_input_type=str | list[str] | None),
    PlainSerializer(_names, when_used="json"),
]
"""A single one needs no list."""


def read_rows(source: Path | DataFrame, reading: ReadOptions, expect: Collection[str]) -> Table:
    """Read a table, and drop its empty rows."""
    if _is_from_review(source):  # it is as plugdx wrote it, whatever the files beside it are like
        reading = reading.model_copy(update=dict.fromkeys(("encoding", "delimiter", "columns")))
    table = read_table(source, reading, expect)
    if not len(table):
        raise UserError(f"{table.source} has a header but no records")
    return table.take(~table.blank) if table.blank.any() else table


def _is_from_review(source: Path | DataFrame) -> bool:
    with suppress(OSError):
        if isinstance(source, Path) and source.is_file():
            with source.open("rb") as file:
                return b"plugdx_audit" in file.readline(2**20)
    return False
