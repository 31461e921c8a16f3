"""Brings a form's export to the model's own column names and codes, as the manifest describes."""

import warnings
from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from .. import _cells
from .._entries import Field, Layout, Record
from .._errors import DataWarning, UserError
from .answers import Column, distinct_cells
from .branching import only_where
from .headers import Headers, Matched, plain
from .multiple import UNCLEAR, MultipleChoice

UNIT = "{} (unit)"
"""The field that holds the unit of another's numbers."""


class Arranger:
    """Reads exports of one layout. Every row stays a row."""

    def __init__(self, layout: Layout) -> None:
        self.layout, self.headers = layout, Headers(layout)
        self.fields = {field["name"]: field for field in layout["fields"]}
        self._ticks = {t for field in layout["fields"] for t in field.get("ticks", {}).values()}
        self._instruments: dict[str, list[str]] = defaultdict(list)
        for name, field in self.fields.items():
            if "instrument" in field:
                self._instruments[field["instrument"]].append(name)

    def arrange(
        self, matched: Matched, cells: Callable[[str], Column], source: str
    ) -> dict[str, Column]:
        """The fields' columns. One that needs no change is the very array that ``cells`` gave."""
        columns = {name: cells(header) for name, header in matched.found.items()}
        for name in matched.found:
            field = self.fields[name]
            if "choices" in field and "ticks" not in field:
                columns[name] = _codes(columns[name], field, matched.worded)
            if "units" in field and UNIT.format(name) in columns:
                _check_units(name, field["units"], columns[UNIT.format(name)], source)
        for name in matched.found:
            if "ticks" in self.fields[name]:
                _tick(columns, self.fields[name], matched.worded, source)
        self._clear_unopened(columns)
        self._join(columns)
        return columns

    def records(self, records: Sequence[Record]) -> list[Record]:
        """The same for records, without the fields that are not read."""
        keys = {str(key): key for record in records for key in record}
        matched = self.headers.match(list(keys), "the input")

        def cells(header: str) -> Column:
            return np.fromiter((_joined(record.get(keys[header])) for record in records), object)

        columns = self.arrange(matched, cells, "the input")
        read = {
            name: column
            for name, column in columns.items()
            if not (self.fields[name].get("unread") or "ticks" in self.fields[name])
        }
        return [
            {keys[h]: record[keys[h]] for h in matched.strangers if keys[h] in record}
            | {
                name: column[row]
                for name, column in read.items()
                if column[row] is not None or keys.get(matched.found.get(name, ""), name) in record
            }
            for row, record in enumerate(records)
        ]

    def filled(self, columns: Mapping[str, Column], instrument: str) -> NDArray[np.bool_] | None:
        """The rows in which an instrument was filled in, or None if it has no column."""
        zeros = {*self._ticks, self.layout.get("statuses", {}).get(instrument)}
        signs = [
            _other_than(columns[name], ["", "0"] if name in zeros else [""])
            for name in self._instruments[instrument]
            if name in columns
        ]
        return np.logical_or.reduce(signs) if signs else None

    def _clear_unopened(self, columns: dict[str, Column]) -> None:
        for instrument, status in self.layout.get("statuses", {}).items():
            ticks = self._ticks.intersection(self._instruments[instrument], columns)
            opened = self.filled(columns, instrument) if ticks and status in columns else None
            if opened is not None:
                columns |= {name: only_where(opened, columns[name]) for name in ticks}

    def _join(self, columns: dict[str, Column]) -> None:
        """Give an instrument to all the rows of a patient, or event, if just one of them has it."""
        visits = self.layout.get("visits")
        if visits is None or not len(columns.get(visits["patient"], ())):
            return
        if visits["event"] not in columns and visits["repeat"] not in columns:
            return
        scopes = rows_together(columns[visits["patient"]], columns.get(visits["event"]))
        for instrument, scope in visits["joined"].items():
            if (filled := self.filled(columns, instrument)) is not None:
                groups = scopes[scope]
                giver = np.zeros(groups.max() + 1, np.intp)
                giver[groups[filled]] = np.flatnonzero(filled)
                once = np.bincount(groups[filled], minlength=len(giver))[groups] == 1
                rows = np.where(once, giver[groups], np.arange(len(groups)))
                names = columns.keys() & self._instruments[instrument]
                columns |= {name: columns[name][rows] for name in names}


def rows_together(patients: Column, events: Column | None) -> dict[str, NDArray[np.intp]]:
    """For each row, the number of its ``patient`` and of its ``event``."""
    keys = [_cells.category(cell) or row for row, cell in enumerate(patients)]
    pairs = zip(keys, map(_cells.category, keys if events is None else events), strict=True)
    together = {}
    for scope, rows in (("patient", keys), ("event", pairs)):
        numbers: dict[object, int] = {}
        together[scope] = np.array([numbers.setdefault(k, len(numbers)) for k in rows], np.intp)
    return together


def _joined(cell: object) -> object:
    if isinstance(cell, list | tuple | set | np.ndarray):
        return "|".join(map(_cells.spell, cell))
    return cell


def _other_than(column: Column, keys: Collection[str]) -> NDArray[np.bool_]:
    cells, index = distinct_cells(column)
    return np.array([_cells.category(cell) not in keys for cell in cells], bool)[index]


def _codes(column: Column, field: Field, worded: bool) -> Column:
    """Names as their codes. Where one choice's name is another's code, the other cells decide."""

    def key(cell: object) -> str:
        return plain(_cells.category(cell))

    cells, index = distinct_cells(column)
    keys = set(map(key, cells))
    codes = {key(code): code for code in field["choices"]}
    named = {key(name): code for code, names in field["choices"].items() for name in names}
    has_names, has_codes = bool(keys & named.keys() - codes), bool(keys & codes.keys() - named)
    by_name = worded if has_names == has_codes else has_names
    meanings = {**(codes | named if by_name else named | codes), "": None}
    read = [meanings.get(key(cell), field.get("other") or _cells.spell(cell)) for cell in cells]
    return np.array(read, object)[index]


def _tick(columns: dict[str, Column], field: Field, worded: bool, source: str) -> None:
    """Fill in the ticks from the joined choices, wherever they have no cells of their own."""
    multiple = MultipleChoice(field["ticks"], field.get("choices", {}), field.get("other"), worded)
    cells, index = distinct_cells(columns[field["name"]])
    missing = set(map(_cells.category, field.get("missing", [])))
    cells = [None if _cells.category(cell) in missing else cell for cell in cells]
    read = [multiple.cells(cell) for cell in cells]
    unclear = (cell for cell, ticks in zip(cells, read, strict=True) if UNCLEAR in ticks.values())
    if words := sorted({word for cell in unclear for word in multiple.read(cell)[1]}):
        message = f"{source}: '{field['name']}' has no choice {', '.join(map(repr, words[:5]))}"
        warnings.warn(f"{message}; beside it, only ticks count", DataWarning, stacklevel=2)
    # Some exports fill the ticks of an unanswered question with 0.
    own = [
        _other_than(columns[name], ["", "0"]) for name in multiple.ticks.values() if name in columns
    ]
    answered = np.any([_other_than(columns[field["name"]], [""]), *own], axis=0)
    for name in multiple.ticks.values():
        column = np.array([ticks[name] for ticks in read], object)[index]
        if name in columns:
            column = np.where(answered & _other_than(columns[name], [""]), columns[name], column)
        columns[name] = column


def _check_units(name: str, units: list[str], column: Column, source: str) -> None:
    if (other := _other_than(column, ["", *map(_cells.category, units)])).any():
        row = int(other.argmax())
        raise UserError(
            f"{source}, record {row + 1}: '{name}' is given in {column[row]!r}, and its unit is "
            f"{units[0]!r}. Convert it"
        )
