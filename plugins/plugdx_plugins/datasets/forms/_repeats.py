"""A record's entries in a repeat become their count, ticks for choices and numbers' ranges."""

import glob
from collections import defaultdict
from contextlib import closing, suppress
from pathlib import Path

from pandas import DataFrame

from plugdx import UserError
from plugdx.data import ReadOptions, Table, Tree, read_table

from ._form import Item, Words, add_ticks
from ._trees import answer

_KEYS = {"PARENT_KEY": "KEY", "_submission__uuid": "_uuid", "_parent_index": "_index"}
"""A repeat's column that names the submission, and the main table's column that it refers to."""
_SUMMARIES = {"min": "lowest", "max": "highest"}


def counter(name: str, title: Words) -> Item:
    """The question that asks how many entries a repeat has."""
    wording = {language: f"{text} (number)" for language, text in title.items() if text}
    return Item(name, "number", wording, least=0.0, whole=True, entries=[])


def has_entries(repeat: str) -> Tree:
    return [">", answer(repeat), 0.0]


def summarise(item: Item) -> None:
    """Turn a field that has several answers in a record into columns that have one."""
    item.required, item.constraint, item.choice_lists = False, None, []
    if item.kind == "one" and item.choices:
        add_ticks(item)
    elif item.kind == "number" and item.entries is None:
        for take, word in _SUMMARIES.items():
            wording = {language: f"{text} ({word})" for language, text in item.wording.items()}
            item.summaries[take] = Item(f"{item.name} ({word})", "number", wording)
    elif item.kind in ("one", "calculation", "text", "date"):
        item.kind, item.aside = "other", "in a repeat, and neither a choice nor a number"


def repeat_tables(source: Path | DataFrame) -> dict[str, tuple[Path, str | None]]:
    """Where each repeat is: its file beside an ODK export, or its sheet in KoBo's workbook."""
    if not (isinstance(source, Path) and source.is_file()):
        return {}
    if source.suffix.lower() == ".xlsx":
        return {sheet: (source, sheet) for sheet in _linked_sheets(source)[1:]}
    beside = sorted(source.parent.glob(f"{glob.escape(source.stem)}[-_]*{source.suffix}"))
    if not beside or _names_parents(source):  # then someone has merged a repeat into it
        return {}
    others = tuple(path.stem for path in beside if not _names_parents(path))
    start = len(source.stem) + 1
    return {path.stem[start:]: (path, None) for path in beside if not path.stem.startswith(others)}


def main_sheet(source: Path | DataFrame) -> str | None:
    """The sheet of the submissions, in a workbook that has repeats."""
    if isinstance(source, Path) and source.suffix.lower() == ".xlsx":
        return next(iter(_linked_sheets(source)), None)
    return None


def _names_parents(path: Path) -> bool:
    with path.open("rb") as file:
        return b"parent_key" in file.read(2**18).replace(b"\0", b"").lower()


def _linked_sheets(path: Path) -> list[str]:
    """The first sheet and then the repeats' sheets, if there are any."""
    import openpyxl

    with (
        suppress(Exception),  # the reader says what is wrong with a damaged workbook
        closing(openpyxl.load_workbook(path, read_only=True)) as workbook,
    ):
        first, *others = workbook.worksheets
        headers = {x.title: next(x.iter_rows(max_row=1, values_only=True), ()) for x in others}
        repeats = [title for title, header in headers.items() if "_parent_index" in header]
        return [first.title, *repeats] if repeats else []
    return []


def with_repeats(table: Table, source: Path | DataFrame, reading: ReadOptions) -> Table:
    """The submissions, with a column for each repeat's count and for each of its fields."""
    for name, (path, sheet) in repeat_tables(source).items():
        options = reading.model_copy(update={"sheet": sheet, "columns": None})
        table = table.with_columns(_gathered(name, read_table(path, options, _KEYS), table))
    return table


def _gathered(name: str, entries: Table, table: Table) -> dict[str, list[str]]:
    """Each submission's answers in a repeat, joined by ``|``."""
    pairs = ((entries.find(theirs), table.find(ours)) for theirs, ours in _KEYS.items())
    parent, key = next((pair for pair in pairs if all(pair)), (None, None))
    if parent is None or key is None:
        raise UserError(
            f"{entries.source} holds a repeat, but {table.source} has no column KEY or _uuid to "
            "join it on. Keep that column in the export"
        )
    rows = defaultdict(list)
    for row, cell in enumerate(entries.texts(parent)):
        rows[(cell or "").partition("/")[0]].append(row)  # a nested repeat's key has more parts
    owned = [rows.get(cell, []) for cell in table.texts(key)]
    if len(entries) and not any(owned):
        raise UserError(
            f"no entry of {entries.source} belongs to a submission in {table.source}. Export the "
            "two together, or move the repeat's table away"
        )
    columns = {name: [str(len(own)) for own in owned]}
    for column in entries.columns:
        if not (column in ("KEY", "PARENT_KEY") or column.startswith("_")):
            cells = entries.texts(column)
            columns[f"{name}/{column}"] = ["|".join(filter(None, cells[own])) for own in owned]
    return columns
