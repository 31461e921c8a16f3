"""Writes results in the format that the file's extension names, whole or not at all."""

import gzip
import json
import os
import re
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import chain
from pathlib import Path
from typing import IO, Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from plugdx_runtime import UserError

from ._arrays import as_text
from ._drafts import drafting
from ._formulas import guarded

_SHEET_ROWS, _SHEET_COLUMNS, _SHEET_CELL = 1_048_576, 16_384, 32_767
_SHEET_DIGITS = 15
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def check_format(path: Path, cells: Iterable[str] = ()) -> tuple[str, bool]:
    """The extension that names the format, and whether the file is zipped.

    Call it before any work, since it refuses a path that ``write_table`` would.

    Args:
        path: The file to be written.
        cells: Texts that the format must be able to hold.

    >>> plugdx.data.check_format(Path("predictions.csv.gz"))
    ('.csv', True)
    """
    zipped = path.suffix.lower() == ".gz"
    suffix = Path(path.stem if zipped else path.name).suffix.lower()
    if suffix not in _WRITERS or (zipped and suffix in (".xlsx", ".parquet")):
        raise UserError(
            f"{path.name}: the extension chooses the format. Use one of {', '.join(_WRITERS)}, "
            "or .csv.gz."
        )
    if path.is_dir():
        raise UserError(f"{path} is a folder. Give the name of a file to write.")
    if suffix == ".xlsx" and any(len(cell) > _SHEET_CELL for cell in cells):
        raise _too_large_for_excel(f"{_SHEET_CELL:,} characters in a cell")
    return suffix, zipped


def write_table(frames: Iterable[pd.DataFrame], path: Path | str) -> None:
    """Write a table whole or not at all. No text in it can become a spreadsheet's formula.

    Args:
        frames: Its rows, in frames with the same columns, which are written one at a time.
        path: A CSV, TSV, Excel, Parquet or JSON Lines file, by its extension.

    >>> plugdx.data.write_table([pd.DataFrame({"id": [7]})], "ids.csv")
    >>> Path("ids.csv").read_text().split()
    ['id', '7']
    """
    suffix, zipped = check_format(path := Path(path))
    tables = map(_to_arrow, frames)
    first = next(tables, pa.table({}))  # most mistakes in the input show before anything is made
    target = path.resolve()
    try:
        with drafting(target.parent) as drafts:
            mode = target.stat().st_mode & 0o777 if target.exists() else 0o666
            with open(drafts / target.name, "xb", opener=partial(os.open, mode=mode)) as file:
                if zipped:
                    with gzip.GzipFile(path.stem, "wb", 6, file) as packed:
                        _WRITERS[suffix](chain([first], tables), packed)
                else:
                    _WRITERS[suffix](chain([first], tables), file)
                file.flush()
                os.fsync(file.fileno())  # or a power cut could leave neither the old nor the new
            (drafts / target.name).replace(target)
    except OSError as error:
        raise UserError(f"{path} cannot be written: {error.strerror or error}.") from error


def _to_arrow(frame: pd.DataFrame) -> pa.Table:
    arrays = []
    for _, series in frame.items():
        try:
            array = pa.array(series, from_pandas=True)
        except (pa.ArrowException, OverflowError):  # values of several types
            array = pa.array(map(as_text, series), pa.string())
        if pa.types.is_dictionary(array.type):
            array = array.cast(array.type.value_type)
        if array.type in (pa.null(), pa.large_string()):
            array = array.cast(pa.string())
        arrays.append(array)
    return pa.table(arrays, names=[str(name) for name in frame.columns])


def _csv_cells(array: pa.Array) -> pa.Array:
    texts = pc.fill_null(array.cast(pa.string()), "")
    if array.type != pa.string():
        return texts
    texts = guarded(texts)
    quoted = pc.binary_join_element_wise('"', pc.replace_substring(texts, '"', '""'), '"', "")
    # Any delimiter is quoted, since the spreadsheet that opens the file may split on another.
    return pc.if_else(pc.match_substring_regex(texts, r'[",;\t\r\n]'), quoted, texts)


def _write_delimited(tables: Iterator[pa.Table], file: IO[bytes], delimiter: str) -> None:
    for index, table in enumerate(tables):
        if index == 0:
            header = _csv_cells(pa.array(table.column_names, pa.string())).to_pylist()
            file.write(f"{delimiter.join(header)}\n".encode())
        if len(table):
            lines = pc.binary_join_element_wise(*map(_csv_cells, table.columns), delimiter)
            file.write("".join(f"{line}\n" for line in lines.to_pylist()).encode())


def _write_json_lines(tables: Iterator[pa.Table], file: IO[bytes]) -> None:
    encode = json.JSONEncoder(ensure_ascii=False, default=str).encode
    for table in tables:
        file.write("".join(f"{encode(record)}\n" for record in table.to_pylist()).encode())


def _write_parquet(tables: Iterator[pa.Table], file: IO[bytes]) -> None:
    import pyarrow.parquet

    first = next(tables)
    with pyarrow.parquet.ParquetWriter(file, first.schema) as writer:
        for table in chain([first], tables):
            writer.write_table(table.cast(first.schema))


def _write_workbook(tables: Iterator[pa.Table], file: IO[bytes]) -> None:
    import openpyxl
    from openpyxl.cell.cell import WriteOnlyCell

    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet("results")
    sheet.freeze_panes = "A2"

    def cell(value: object) -> object:
        if isinstance(value, int) and abs(value) >= 10**_SHEET_DIGITS:
            value = str(value)  # Excel would round a long id
        if not isinstance(value, str):
            return value
        if len(value) > _SHEET_CELL:
            raise _too_large_for_excel(f"{_SHEET_CELL:,} characters in a cell")
        text = WriteOnlyCell(sheet, _NOT_XML.sub(lambda found: f"_x{ord(found[0]):04X}_", value))
        text.data_type = "s"  # never a formula
        if not value:  # nor is what someone types there, and a code keeps its last zero
            text.number_format = "@"
        return text

    written = 1
    try:
        for index, table in enumerate(tables):
            written += len(table)
            if written > _SHEET_ROWS or table.num_columns > _SHEET_COLUMNS:
                raise _too_large_for_excel(f"{_SHEET_ROWS:,} rows and {_SHEET_COLUMNS:,} columns")
            if index == 0:
                with _temporary_files_in(Path(file.name).parent):  # the first row opens one
                    sheet.append([cell(name) for name in table.column_names])
            for row in zip(*(column.to_pylist() for column in table.columns), strict=True):
                sheet.append([cell(value) for value in row])
    finally:
        book.save(file)  # after a failure too: only this removes the library's temporary file


@contextmanager
def _temporary_files_in(folder: Path) -> Iterator[None]:
    """openpyxl gathers rows in the system's folder, where a killed process would leave them."""
    usual, tempfile.tempdir = tempfile.tempdir, str(folder)
    try:
        yield
    finally:
        tempfile.tempdir = usual


def _too_large_for_excel(limit: str) -> UserError:
    return UserError(f"An Excel sheet holds at most {limit}. Write .csv or .parquet instead.")


_WRITERS: dict[str, Callable[[Iterator[pa.Table], Any], None]] = {
    ".csv": partial(_write_delimited, delimiter=","),
    ".tsv": partial(_write_delimited, delimiter="\t"),
    ".xlsx": _write_workbook,
    ".parquet": _write_parquet,
    ".jsonl": _write_json_lines,
    ".ndjson": _write_json_lines,
}
