"""Answers the question "which record is this?" for predictions, queues, reviews and training.

An id names a record, together with the event and the repeat in a form that has visits. Where a
file has no ids, or where they name patients, a record is known by its answers and by its place in
its file. A queue or a reviewed file holds only some of a file's records, so it carries that place
in the column ``plugdx_record``.
"""

import hashlib
import unicodedata
from collections import Counter
from collections.abc import Collection, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from plugdx_runtime.internal.cells import category, fold

from .._tables import Table
from .reviewed import Reviewed, is_reviewed
from .schema import Schema

_OPENING = 100  # a file is known by this many records, so it stays the same file as it grows
_LONG_NOTE = 100  # characters: two patients do not have the same note of this length


class Name(NamedTuple):
    """What a file says of a record's identity. Each part is empty where it says nothing."""

    id: str
    visit: str


class Place(NamedTuple):
    """A digest of the file that a record came from, and the record's number there, from 1."""

    source: str
    number: int

    def __str__(self) -> str:
        return f"{self.source}:{self.number}"


def id_key(cell: str | None) -> str:
    """The key under which two ids are the same: ``7`` is ``7.0``, but ``a7`` is not ``A7``."""
    text = unicodedata.normalize("NFC", cell or "")
    return text if (key := category(text)) == fold(text) else key


def visit_columns(schema: Schema) -> list[str]:
    """The columns that tell one patient's visits apart, in a form whose id names the patient."""
    visits = schema.layout.get("visits") if schema.layout else None
    return [visits["event"], visits["repeat"]] if visits and visits["patient"] == schema.id else []


def holds_record(table: Table, schema: Schema) -> NDArray[np.bool_]:
    """Which rows belong to a record. An empty row does not, nor does an event that is no visit.

    Such an event, as a discharge is, has only instruments that are filled in once for a patient.

    Args:
        table: A model's file, from ``StoredModel.read``.
        schema: The model's.

    >>> table = plugdx.data.read_table(pd.DataFrame({"temp": [39, None]}))
    >>> plugdx.records.holds_record(table, plugdx.models.open_model("fever").schema).tolist()
    [True, False]
    """
    if not (schema.layout and (visits := schema.layout.get("visits"))):
        return ~table.blank
    once = {None, *(name for name, scope in visits["joined"].items() if scope == "patient")}
    fields = [x["name"] for x in schema.layout["fields"] if x.get("instrument") not in once]
    filled = [table.texts(column).astype(bool) for column in map(table.find, fields) if column]
    return np.logical_or.reduce(filled) if filled else ~table.blank


def names_in(table: Table, schema: Schema) -> list[Name]:
    """Each row's id and visit."""
    events = [table.texts(column) for column in map(table.find, visit_columns(schema)) if column]
    visits = ["|".join(filter(None, map(id_key, cells))) for cells in zip(*events, strict=True)]
    ids = _keys(table, schema.id)
    return list(map(Name, ids, visits or [""] * len(table)))


def first_rows(table: Table, schema: Schema) -> NDArray[np.intp]:
    """For each row, the first row of its record. A file may give a record a row for each code.

    Rows are one record if they have the same id and inputs, or if a row has nothing but a further
    code for the one above. Without ids, only a long note can be known for the same, and only in
    a file that has codes and does not say that the rows came from different places.
    """
    firsts, names = np.arange(len(table)), names_in(table, schema)
    has_ids = bool(schema.id and table.find(schema.id))
    are_unique = len({*names}) == len(names) and all(name.id for name in names)
    if not schema.label_column or are_unique or not (has_ids or reads_notes(schema)):
        return firsts
    inputs = [table.texts(column) for column in map(table.find, schema.input_columns) if column]
    patients, places = _keys(table, schema.patient), _keys(table, Reviewed.PLACE)
    is_long = _long_notes(table, schema) & bool(table.find(schema.label_column))
    seen: dict[tuple[object, ...], int] = {}
    for row, (name, *cells) in enumerate(zip(names, *inputs, strict=True)):
        if row and has_ids and not any(cells) and (not name.id or name == names[firsts[row - 1]]):
            firsts[row] = firsts[row - 1]
        elif name.id or is_long[row]:
            firsts[row] = seen.setdefault((name, patients[row], places[row], *cells), row)
    return firsts


def reads_notes(schema: Schema) -> bool:
    return all(question.form == "tokens" for question in schema.questions)


class Places:
    """Numbers the records of one file, which may be read in several blocks.

    >>> places = plugdx.records.Places(plugdx.models.open_model("fever").schema)
    >>> numbers = places.add(plugdx.data.read_table(pd.DataFrame({"temp": [39, 37]})))
    >>> [place.number for place in places.of(numbers)], places.are_needed
    ([1, 2], True)
    """

    def __init__(self, schema: Schema) -> None:
        self._schema, self._count = schema, 0
        self._opening: list[int] = []
        self._names: set[Name] = set()
        self._has_unnamed = False
        # A form with instruments, as in REDCap, has one row for a patient unless it names visits.
        has_instruments = bool(schema.layout and schema.layout.get("statuses"))
        self.ids_name_patients = schema.id == schema.patient and not has_instruments

    def add(self, table: Table) -> NDArray[np.intp]:
        """Take the file's next rows, and return the number of each row's record.

        Args:
            table: The next block.
        """
        firsts, names = first_rows(table, self._schema), names_in(table, self._schema)
        begins = (firsts == np.arange(len(table))) & ~table.blank
        rows = np.flatnonzero(begins)
        opening = table.take(rows[: _OPENING - len(self._opening)])
        self._opening += contents_of(opening, self._schema.input_columns)
        for name in (names[row] for row in rows):
            self._has_unnamed |= not name.id
            if name.id:
                self.ids_name_patients |= name in self._names
                self._names.add(name)
        numbers = self._count + np.cumsum(begins)
        self._count += len(rows)
        return numbers[firsts]

    @property
    def are_needed(self) -> bool:
        """Whether the ids leave some record of the file unidentified."""
        return self.ids_name_patients or self._has_unnamed

    def of(self, numbers: Collection[int]) -> list[Place]:
        """The places of some records, once the whole file has been added.

        Args:
            numbers: From ``add``.
        """
        source = f"{_hash(repr(self._opening)):016x}"
        return [Place(source, int(number)) for number in numbers]


class Identities:
    """What is known of the identity of each row of a table.

    >>> visits = plugdx.data.read_table(pd.DataFrame({"child": ["a", "b"], "temp": [39, 39]}))
    >>> known = plugdx.records.Identities(visits, plugdx.models.open_model("fever").schema)
    >>> known.is_named, known.contents[0] == known.contents[1], known.place_cell(0)
    ([True, True], True, '')
    """

    def __init__(self, table: Table, schema: Schema) -> None:
        self.table, self.schema, self.names = table, schema, names_in(table, schema)
        self.firsts = first_rows(table, schema)
        """For each row, the first row of its record."""
        self.records: list[int] = np.unique(self.firsts[~table.blank]).tolist()
        """The first row of each record."""
        self.is_excerpt = is_reviewed(table) or table.find(Reviewed.PLACE) is not None
        """Whether the table holds records that were picked from other files."""
        self.places: Sequence[Place | None]
        if self.is_excerpt:
            self.places = _carried_places(table)
            uses = Counter(self.names[row] for row in self.records)
            shared = [uses[x] > 1 or bool(p) for x, p in zip(self.names, self.places, strict=True)]
        else:
            numbers = (places := Places(schema)).add(table)
            self.places = places.of(numbers)
            shared = [places.ids_name_patients] * len(table)
        self.is_named = [bool(x.id) and not s for x, s in zip(self.names, shared, strict=True)]
        """Whether a row's id and visit identify its record, whatever its answers are."""

    @cached_property
    def contents(self) -> list[int]:
        """A hash of each row's answers."""
        return contents_of(self.table, self.schema.input_columns)

    @cached_property
    def patients(self) -> list[str]:
        return _keys(self.table, self.schema.patient)

    @cached_property
    def is_long_note(self) -> NDArray[np.bool_]:
        """Whether a row's note is so long that no other patient has the same."""
        return _long_notes(self.table, self.schema)

    def place_cell(self, row: int) -> str:
        """What an excerpt holds in ``plugdx_record`` for a row: nothing, if its id is enough.

        Args:
            row: Its position in the table.
        """
        return "" if self.is_named[row] else str(self.places[row] or "")


def contents_of(table: Table, columns: Sequence[str]) -> list[int]:
    """A hash of each row's answers. It ignores spacing, the file's format and its column order."""
    hashes = np.zeros(len(table), np.uint64)
    for column in filter(None, map(table.find, columns)):
        texts, index = table.distinct(column)
        answers = ["".join(category(text).split()) for text in texts]
        each = [_hash(f"{fold(column)}\0{answer}") if answer else 0 for answer in answers]
        hashes += np.array(each, np.uint64)[index]
    return hashes.tolist()


def _carried_places(table: Table) -> list[Place | None]:
    cells = table.texts(column) if (column := table.find(Reviewed.PLACE)) else [None] * len(table)
    parts = ((cell or "").partition(":") for cell in cells)
    return [Place(source, int(n)) if n.isdecimal() else None for source, _, n in parts]


def _long_notes(table: Table, schema: Schema) -> NDArray[np.bool_]:
    lengths = np.zeros(len(table), np.intp)
    for column in filter(None, map(table.find, schema.input_columns * reads_notes(schema))):
        texts, index = table.distinct(column)
        lengths += np.array([len(text) for text in texts], np.intp)[index]
    return lengths >= _LONG_NOTE


def _keys(table: Table, name: str | None) -> list[str]:
    if not (column := name and table.find(name)):
        return [""] * len(table)
    texts, index = table.distinct(column)
    keys = [id_key(text) for text in texts]
    return [keys[place] for place in index.tolist()]


def _hash(text: str) -> int:
    return int.from_bytes(hashlib.blake2b(text.encode(errors="replace"), digest_size=8).digest())
