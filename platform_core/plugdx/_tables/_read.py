"""Turns the blocks of any format into tables, under one set of rules."""

import warnings
from collections.abc import Callable, Collection, Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from plugdx_runtime import DataWarning, UserError

from . import _delimited, _json_lines, _limits, _responses, _text_files, _typed
from ._arrays import empty_like, is_empty, is_text
from ._block import Block
from ._numbers import Notation
from ._options import ReadOptions
from ._several import joined_files, several_files
from ._strays import check_repeated_header, check_second_header, check_totals
from ._table import Table, concatenate

Source = Path | str | pd.DataFrame
_Reader = Callable[[Path, ReadOptions, Collection[str]], Iterator[Block]]

_NO_OPTIONS = ReadOptions()
_FRAME = "the DataFrame"
_UNREAD = (".xls", ".xlsb", ".ods", ".numbers", ".zip", ".bz2", ".xz", ".rds", ".pdf")


def read_table(
    source: Source, options: ReadOptions = _NO_OPTIONS, expect: Collection[str] = ()
) -> Table:
    """A whole file or DataFrame.

    Args:
        source: A DataFrame, a file that plugdx can read, or a folder or pattern of files.
        options: How to read it.
        expect: Names or patterns of columns, which mark the header.

    >>> plugdx.data.read_table(Path("notes.csv"), expect=["text"]).columns
    ['id', 'text', 'labels']
    """
    return concatenate(list(_tables(source, options, expect)))


def stream_table(
    source: Source,
    options: ReadOptions = _NO_OPTIONS,
    expect: Collection[str] = (),
    rows: int = _limits.BLOCK_ROWS,
) -> Iterator[Table]:
    """The same rows as `read_table`, in at least one block, so that memory does not grow.

    Args:
        source: As for `read_table`.
        options: As for `read_table`.
        expect: As for `read_table`.
        rows: The most in a block.

    >>> [len(block) for block in plugdx.data.stream_table(Path("visits.csv"), rows=150)]
    [150, 50]
    """
    for table in _tables(source, options, expect):
        if len(table) <= rows:
            yield table
        else:
            yield from (table.take(slice(at, at + rows)) for at in range(0, len(table), rows))


def _tables(source: Source, options: ReadOptions, expect: Collection[str]) -> Iterator[Table]:
    if isinstance(source, pd.DataFrame):  # every row is kept, so that results line up with it
        try:
            block = _typed.frame_block(source, _FRAME, options)
        except UnicodeError:
            raise UserError(f"{_FRAME} holds bytes or text that is not valid Unicode.") from None
        return _checked(iter([block]), _FRAME, options)
    if not isinstance(source, str | Path):
        raise UserError(f"The data must be a path or a DataFrame, not a {type(source).__name__}.")
    path = Path(source)
    if files := several_files(path):
        return iter([joined_files([read_table(x, options, expect) for x in files], path.name)])
    tables, folder = _checked(_blocks(path, options, expect), path.name, options), path.parent
    return _without_trailing_blanks(replace(table, _folder=folder.absolute()) for table in tables)


def _reader(path: Path) -> tuple[str, _Reader]:
    if path.is_dir():
        return "a folder of notes", _text_files.read_blocks
    suffix = Path(path.name.lower().removesuffix(".gz")).suffix
    if suffix in (".jsonl", ".ndjson", ".json"):
        return "JSON Lines", _json_lines.read_blocks
    if suffix in (".parquet", ".pq"):
        return "Parquet", _typed.parquet_blocks
    if suffix in _typed.LABELLED:
        return _typed.LABELLED[suffix][0], _typed.labelled_blocks
    if suffix in (".xlsx", ".xlsm"):
        from . import _excel  # openpyxl is slow to import

        return "an Excel workbook", _excel.read_blocks
    if suffix in _UNREAD:
        raise UserError(f"{path.name}: {suffix} files are not read. Save it as .xlsx or .csv.")
    return "a text table", _delimited.read_blocks


def _blocks(path: Path, options: ReadOptions, expect: Collection[str]) -> Iterator[Block]:
    if not (path.is_file() or path.is_dir()):
        problem = "is not a file" if path.exists() else "does not exist"
        raise UserError(f"{path} {problem}. Check the path of the data.")
    kind, read = _reader(path)
    try:
        if read is _json_lines.read_blocks and _responses.holds_responses(path, options):
            kind, read = "QuestionnaireResponses", _responses.read_blocks
        yield from read(path, options, expect)
    except (UserError, MemoryError, ImportError):
        raise
    except PermissionError:
        raise UserError(f"{path} cannot be opened: permission is denied.") from None
    except Exception as error:  # each library has its own dozen ways to fail on a damaged file
        raise UserError(
            f"{path.name} cannot be read as {kind} ({str(error)[:200] or type(error).__name__}). "
            "Check that it is complete, has no password, and is what its extension says."
        ) from error


def _checked(blocks: Iterator[Block], source: str, options: ReadOptions) -> Iterator[Table]:
    """Yield the checked blocks as tables. A file without rows gives one empty table."""
    table = notation = None
    unnamed: set[int] = set()
    for block in blocks:
        table = Table(
            source if block.sheet is None else f"{source}, sheet {block.sheet!r}",
            {name: array for name, array in zip(block.names, block.arrays, strict=True) if name},
            block.rows,
            block.lines,
            value_labels=block.value_labels,
        )
        if not len(table):
            continue
        if notation is None:
            check_second_header(table, options)
            notation = Notation(options.decimal, options.thousands, block.delimiter, table._arrays)
        table._notation = notation
        for position, (name, array) in enumerate(zip(block.names, block.arrays, strict=True), 1):
            if not name and position not in unnamed and not pc.all(is_empty(array)).as_py():
                unnamed.add(position)
                message = f"{table.source}: column {position} has no name, so it is left out."
                warnings.warn(message, DataWarning, stacklevel=2)
        _check_cell_sizes(table)
        yield table
    if table is None:
        raise UserError(f"{source} is empty. It needs a row of column names and rows of data.")
    if notation is None:
        yield table


def _check_cell_sizes(table: Table) -> None:
    for column, array in table._arrays.items():
        if is_text(array) and pc.max(pc.binary_length(array)).as_py() > _limits.CELL_CHARACTERS:
            sizes = pc.utf8_length(array).to_numpy()
            if sizes.max() > _limits.CELL_CHARACTERS:
                raise UserError(
                    f"{table.where(int(sizes.argmax()), column)}: the cell has {sizes.max():,} "
                    f"characters, and the limit is {_limits.CELL_CHARACTERS:,}. Shorten it."
                )


def _without_trailing_blanks(tables: Iterator[Table]) -> Iterator[Table]:
    """Holds empty rows back, without their cells, until a record follows them."""
    held: list[Table] = []
    last = None
    for table in tables:
        filled = np.flatnonzero(~table.blank)
        end = int(filled[-1]) + 1 if len(filled) else 0
        if end:
            for gap in held:
                cells = {name: empty_like(array, len(gap)) for name, array in table._arrays.items()}
                yield replace(gap, _arrays=cells)
            held = []
            last = table if end == len(table) else table.take(slice(end))
            check_repeated_header(last)
            yield last
        if end < len(table):
            held.append(replace(table, _arrays={}).take(slice(end, None)))
    if last is None:
        yield table.take(slice(0))
    else:
        check_totals(last)
