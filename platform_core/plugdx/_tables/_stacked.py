"""Several files as one table."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from plugdx_runtime.internal.cells import fold
from plugdx_runtime.internal.manifest import Layout

from ._arrays import from_cells
from ._columns import Floats
from ._table import Table


def stack_tables(tables: Sequence[Table], source: str | None = None) -> Table:
    """The rows of several tables, one after another.

    Columns are matched by name, and one that a table lacks is empty there. Each table's numbers
    are still read in its own notation, and a message still names the file at fault.

    Args:
        tables: At least one, from `read_table`.
        source: What messages call the whole. By default it is the files' names.

    >>> from plugdx.data import read_table, stack_tables
    >>> years = [read_table(pd.DataFrame({"temp": [temp]})) for temp in ("38,5", "37.2")]
    >>> stack_tables(years).numbers("temp").tolist()
    [38.5, 37.2]
    """
    if len(tables) == 1:
        return tables[0]
    names: dict[str, str] = {}
    for table in tables:
        names |= {fold(name): name for name in table.columns if fold(name) not in names}
    arrays = {
        name: from_cells(cell for table in tables for cell in _texts(table, name))
        for name in names.values()
    }
    labels = {names[fold(c)]: x for t in reversed(tables) for c, x in t.value_labels.items()}
    source = source or " + ".join(table.source for table in tables)
    rows = np.arange(sum(map(len, tables)))
    return _Stacked(source, arrays, rows, value_labels=labels, _parts=tables)


def table_of_rows(rows: Sequence[Mapping[str, str]], source: str) -> Table:
    """Rows that were read before, as a table.

    Args:
        rows: Each row's texts by column. A cell that a row lacks is empty.
        source: What messages call the table.

    >>> plugdx.data.table_of_rows([{"id": "7"}, {"temp": "39"}], "two rows").columns
    ['id', 'temp']
    """
    names = dict.fromkeys(name for row in rows for name in row)
    arrays = {name: from_cells(row.get(name, "") for row in rows) for name in names}
    return Table(source, arrays, np.arange(1, len(rows) + 1))


def _texts(table: Table, name: str) -> Sequence[object]:
    column = table.find(name)
    return [None] * len(table) if column is None else table.texts(column).tolist()


@dataclass(eq=False, repr=False)
class _Stacked(Table):
    """Its rows are numbered through all of its parts."""

    _parts: Sequence[Table] = ()

    def where(self, row: int, column: str | None = None) -> str:
        part, own = self._part_of(row)
        return part.where(own, column)

    def folder(self, row: int) -> Path:
        part, own = self._part_of(row)
        return part.folder(own)

    def _part_of(self, row: int) -> tuple[Table, int]:
        ends = np.cumsum([len(part) for part in self._parts])
        place = int(np.searchsorted(ends, self._rows[row], side="right"))
        return self._parts[place], self._rows[row] - ends[place] + len(self._parts[place])

    def arranged(self, layout: Layout, without: Collection[str] = ()) -> Table:
        """Each part has its own headers, and numbers are read from the parts."""
        parts = [part.arranged(layout, without) for part in self._parts]
        return stack_tables(parts, self.source).take(self._rows)

    def numbers(
        self, column: str, missing: Collection[str] = (), unit: str | None = None
    ) -> Floats:
        return self._by_part(column, lambda part, name: part.numbers(name, missing, unit))

    def booleans(self, column: str, missing: Collection[str] = ()) -> Floats:
        return self._by_part(column, lambda part, name: part.booleans(name, missing))

    def _by_part(self, column: str, read: Callable[[Table, str], Floats]) -> Floats:
        values = [
            read(part, name) if (name := part.find(column)) else np.full(len(part), np.nan)
            for part in self._parts
        ]
        return np.concatenate(values)[self._rows]
