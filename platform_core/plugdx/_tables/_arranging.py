"""A table's columns under the names and codes of a form."""

from collections import Counter
from collections.abc import Collection

import pyarrow as pa

from plugdx_runtime.internal import Column
from plugdx_runtime.internal.cells import fold, says_nothing
from plugdx_runtime.internal.forms import Arranger
from plugdx_runtime.internal.manifest import Layout

from ._arrays import from_cells, is_text
from ._columns import Columns


def arranged_arrays(table: Columns, layout: Layout) -> tuple[dict[str, pa.Array], dict[str, str]]:
    """The columns in the table's order, and the name that each header was given.

    Each multiple choice is replaced by its tick boxes.
    """
    arranger = Arranger(layout)
    matched = arranger.headers.match(list(table._arrays), table.source)
    given = {header: _cells(table, header) for header in matched.found.values()}
    columns = arranger.arrange(matched, given.__getitem__, table.source)
    names = {header: name for name, header in matched.found.items()}
    taken, arrays = set(map(fold, columns)), {}
    for header, array in table._arrays.items():
        if (name := names.get(header)) is None:
            if header in matched.strangers and fold(header) not in taken:
                arrays[header] = array
        elif columns[name] is given[header]:
            arrays[name] = array
        else:
            arrays[name] = _array(columns[name])
        if name and (parts := arranger.parts_of(name)):
            del arrays[name]
            arrays |= {part: _array(columns[part]) for part in parts}
    counts = (name for name in columns if name not in arrays and "entries" in arranger.fields[name])
    return arrays | {name: _array(columns[name]) for name in counts}, names


def _cells(table: Columns, header: str) -> Column:
    """Text stays as it is, with the mark of a workbook's numbers."""
    array = table._arrays[header]
    return array.to_numpy(zero_copy_only=False) if is_text(array) else table.cells(header)


def _array(column: Column) -> pa.Array:
    return pa.array(column) if column.dtype.kind == "f" else from_cells(column)


def joined(texts: Collection[str]) -> list[list[str]]:
    """Each cell of a multiple choice, split by the first mark that any of them holds."""
    mark = next((mark for mark in "|;," if any(mark in text for text in texts)), None)
    return [[w.strip() for w in text.split(mark) if not says_nothing(w)] for text in texts]


def is_multiple(texts: Collection[str]) -> bool:
    """Whether distinct cells are a few choices in many combinations, most of them also alone."""
    cells = list(filter(None, joined(texts)))
    uses = Counter(word for cell in cells for word in cell)
    alone = {cell[0] for cell in cells if len(cell) == 1}
    shared = sum(count > 1 for count in uses.values())
    mixed = len(cells) - len(alone)
    has_words = any(word[0].isalpha() for word in uses) or not any("," in text for text in texts)
    return has_words and mixed >= 3 and min(shared, 1.5 * len(alone)) >= 0.75 * len(uses) <= 40
