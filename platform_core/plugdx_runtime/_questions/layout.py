"""Brings a form's export to the model's own column names and codes, as the manifest describes."""

import math
import warnings
from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from .. import _cells
from .._entries import Field, Layout, Record
from .._errors import DataWarning, UserError
from .._units import unit_name
from .answers import Column, distinct_cells
from .branching import only_where
from .headers import Headers, Matched, plain
from .multiple import UNCLEAR, MultipleChoice
from .visits import Timeline


class Arranger:
    """Reads exports of one layout. Every row stays a row."""

    def __init__(self, layout: Layout) -> None:
        self.layout, self.headers = layout, Headers(layout)
        self.fields = {field["name"]: field for field in layout["fields"]}
        self._ticks = {t for field in layout["fields"] for t in field.get("ticks", {}).values()}
        self._ticks |= {box for field in layout["fields"] for box in field.get("unanswered", [])}
        self._instruments: dict[str, list[str]] = defaultdict(list)
        for name, field in self.fields.items():
            if "instrument" in field:
                self._instruments[field["instrument"]].append(name)

    def parts_of(self, name: str) -> list[str]:
        """What takes a field's place: a multiple choice's ticks, or several numbers' summaries."""
        field = self.fields[name]
        return [*field.get("ticks", {}).values(), *field.get("summaries", {}).values()]

    def arrange(
        self, matched: Matched, cells: Callable[[str], Column], source: str
    ) -> dict[str, Column]:
        """The fields' columns. One that needs no change is the very array that ``cells`` gave."""
        columns = {name: cells(header) for name, header in matched.found.items()}
        self._read_worded_ticks(columns)
        for name in matched.found:
            field = self.fields[name]
            if "choices" in field and "ticks" not in field:
                columns[name] = _codes(columns[name], field, matched.worded)
            if "units" in field:
                columns[name] = _without_own_unit(columns[name], field["units"])
        for name, field in self.fields.items():
            if "entries" in field:
                _count_entries(columns, field)
            if "ticks" in field and name in matched.found:
                _tick(columns, field, matched.worded, source)
            if "summaries" in field and name in matched.found:
                _summarise(columns, field, source)
        self._clear_unopened(columns)
        self._clear_unanswered(columns)
        self._join(columns, source)
        return columns

    def records(self, records: Sequence[Record]) -> list[Record]:
        """Arrange records as a table's columns are arranged, without the unread fields."""
        keys = {str(key): key for record in records for key in record}
        matched = self.headers.match(list(keys), "the input")

        def cells(header: str) -> Column:
            return np.fromiter((_joined(record.get(keys[header])) for record in records), object)

        columns = self.arrange(matched, cells, "the input")
        read = {
            name: column
            for name, column in columns.items()
            if not (self.fields[name].get("unread") or self.parts_of(name))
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

    def _read_worded_ticks(self, columns: dict[str, Column]) -> None:
        """REDCap can export a ticked box as its choice's name, and then leaves the others empty."""
        boxes = {
            tick: (field, [plain(name) for name in field.get("choices", {}).get(code, [])])
            for field in self.layout["fields"]
            for code, tick in field.get("ticks", {}).items()
            if tick in columns and "instrument" in field
        }
        texts = {tick: {*map(_cells.category, distinct_cells(columns[tick])[0])} for tick in boxes}
        statuses = [columns[x] for x in self.layout.get("statuses", {}).values() if x in columns]
        if any(cells & {"0", "unchecked"} - set(boxes[tick][1]) for tick, cells in texts.items()):
            return
        is_named = any(cells & {*boxes[tick][1]} - {"1"} for tick, cells in texts.items())
        is_worded = any(_other_than(status, ["", "0", "1", "2"]).any() for status in statuses)
        if not (is_named or is_worded) or any("1" in texts[x] - {*boxes[x][1]} for x in boxes):
            return
        given = {name: _other_than(column, [""]) for name, column in columns.items()}
        for name in self._ticks & columns.keys():
            beside = self._instruments[self.fields[name]["instrument"]]
            opened = np.any([given[other] for other in beside if other in given], axis=0)
            columns[name] = np.where(given[name], "1", np.where(opened, "0", np.array(None)))

    def _clear_unanswered(self, columns: dict[str, Column]) -> None:
        """A multiple choice has no answer where the box of a missing-data code is ticked."""
        for field in self.layout["fields"]:
            if boxes := [columns[box] for box in field.get("unanswered", []) if box in columns]:
                answered = ~np.any([_other_than(box, ["", "0"]) for box in boxes], axis=0)
                ticks = columns.keys() & field["ticks"].values()
                columns |= {name: only_where(answered, columns[name]) for name in ticks}

    def _join(self, columns: dict[str, Column], source: str) -> None:
        """Give an instrument that just one row of a patient, or event, has to the rows after it."""
        visits = self.layout.get("visits")
        if visits is None or not len(columns.get(visits["patient"], ())):
            return
        if visits["event"] not in columns and visits["repeat"] not in columns:
            return
        timeline = Timeline(visits, columns)
        if unknown := timeline.unknown_events():
            message = (
                f"{source}: training had no event {unknown[0]!r}, so its rows are joined only "
                "with the instruments of the first event"
            )
            warnings.warn(message, DataWarning, stacklevel=2)
        for instrument in visits["joined"]:
            if (filled := self.filled(columns, instrument)) is not None:
                answers, labels = timeline.sources(instrument, filled)
                for name in columns.keys() & self._instruments[instrument]:
                    columns[name] = columns[name][labels if name in visits["labels"] else answers]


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


def _without_own_unit(column: Column, units: Sequence[str]) -> Column:
    """A form may spell its unit in a way that no table of units has."""
    if column.dtype.kind == "f":
        return column
    cells, index = distinct_cells(column)
    bare = cells
    for unit in (unit for unit in units if not (unit_name(unit) and unit_name(units[0]))):
        bare = [cell.replace(f" '{unit}'", "") for cell in bare]
    return column if bare == cells else np.array([cell or None for cell in bare], object)[index]


def _count_entries(columns: dict[str, Column], field: Field) -> None:
    """A response counts a group only if it repeats, so answers without a count are one entry."""
    if given := [_other_than(columns[x], [""]) for x in field["entries"] if x in columns]:
        counts = columns.get(field["name"], np.full(len(given[0]), None))
        is_single = np.any(given, axis=0) & ~_other_than(counts, [""])
        columns[field["name"]] = np.where(is_single, "1", counts.astype(object))


def _summarise(columns: dict[str, Column], field: Field, source: str) -> None:
    """The least and the greatest of the numbers that a cell joins."""
    unit, missing = field.get("units", [None])[0], {*map(_cells.category, field.get("missing", []))}
    cells, index = distinct_cells(columns[field["name"]])
    numbers = []
    for place, cell in enumerate(cells):
        parts = [x for x in _cells.spell(cell).split("|") if _cells.category(x) not in missing]
        try:
            numbers.append([x for part in parts if not math.isnan(x := _cells.number(part, unit))])
        except ValueError as error:
            row = int(np.argmax(index == place)) + 1
            raise UserError(f"{source}, record {row}, '{field['name']}': a value {error}") from None
    for take, name in field["summaries"].items():
        pick = min if take == "min" else max
        columns[name] = np.array([pick(own, default=None) for own in numbers], object)[index]
