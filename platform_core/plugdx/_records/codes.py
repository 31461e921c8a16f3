"""A hospital's code list, and the matching of one code's spellings."""

import math
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from pandas import DataFrame

from plugdx_runtime import UserError
from plugdx_runtime.internal import fold

from .._tables import ReadOptions, Table, read_table

# ICD's dot follows the third character, or the fourth in ICD-9's codes for external causes.
_DOT = re.compile(r"^(\w{3}|e\d{3})\.(?=\w+$)")
_EXTENDED = re.compile(r"([a-z]\w{2,5}?)x*[a-z\d]")  # a stem, placeholders, a seventh character


class Code(NamedTuple):
    """An entry of a code list."""

    label: str
    name: str = ""
    synonyms: tuple[str, ...] = ()
    parent: str | None = None
    #: False for a heading or a retired code, which is never assigned.
    valid: bool = True


class Spellings:
    """Finds a code among some labels, whatever its letter case, with or without its dot.

    Args:
        labels: The spellings to give back.

    >>> from plugdx.data import Spellings
    >>> Spellings(["C67.9", "I10"]).find("c679")
    'C67.9'
    """

    def __init__(self, labels: Iterable[str]) -> None:
        self._exact = {fold(label): label for label in labels}
        self._dotless = {_dotless(key): label for key, label in self._exact.items()}

    def find(self, code: str) -> str | None:
        """The label that a code spells, if any.

        Args:
            code: As a file has it.
        """
        return self._exact.get(key := fold(code)) or self._dotless.get(_dotless(key))


def _dotless(key: str) -> str:
    return _DOT.sub(r"\1", key) if "." in key else key


class CodeList:
    """The entries of a code list. Get one from `read_codes`.

    >>> from plugdx.data import read_codes
    >>> rows = {"label": ["R51", "R51.0", "R51.9"], "name": "Headache", "valid": [0, 1, 1]}
    >>> codes = read_codes(pd.DataFrame(rows))
    >>> codes.find("r51").valid, [code.label for code in codes.successors("R51")]
    (False, ['R51.0', 'R51.9'])
    """

    def __init__(self, source: str, entries: Sequence[Code], says_valid: bool) -> None:
        self.source, self.entries = source, tuple(entries)
        #: Whether it has the column ``valid``, and so is more than some codes' names.
        self.says_valid = says_valid
        self._by_label = {entry.label: entry for entry in entries}
        self._spellings = Spellings(self._by_label)
        keys = (_dotless(fold(label)) for label in self._by_label)
        self._is_extended = any(len(key) == 7 and key.isalnum() for key in keys)

    def find(self, code: str) -> Code | None:
        """The entry for ``code``, in any spelling.

        ICD-10-CM's tabular list leaves out seventh characters. With such a list, ``S22.49XA``
        gets an entry of its own below ``S22.49``.

        Args:
            code: As a file has it.
        """
        if label := self._spellings.find(code):
            return self._by_label[label]
        key = _dotless(fold(code))
        if self._is_extended or len(key) != 7 or not (parts := _EXTENDED.fullmatch(key)):
            return None
        stems = (self._spellings.find(key[:end]) for end in range(6, len(parts[1]) - 1, -1))
        stem = next(filter(None, stems), None)
        return None if stem is None else self._by_label[stem]._replace(label=code, parent=stem)

    def successors(self, code: str) -> list[Code]:
        """The valid codes below a code: by the list's parents, or else by how they begin.

        Args:
            code: One that was split.
        """
        found, parents, seen = [], {self._spellings.find(code) or code}, set[str]()
        while below := [entry for entry in self.entries if entry.parent in parents]:
            found += [entry for entry in below if entry.valid]
            seen |= parents  # a list can be circular
            parents = {entry.label for entry in below if not entry.valid} - seen
        start = _dotless(fold(code))
        return found or [
            e for e in self.entries if e.valid and _dotless(fold(e.label)).startswith(start)
        ]


def read_codes(source: Path | DataFrame, encoding: str | None = None) -> CodeList:
    """Read a code list.

    Args:
        source: A table with the columns ``label`` and ``name``, and optionally ``synonyms``
            (joined by ``|``), ``parent`` and ``valid``.
        encoding: That of a text file, if it is not UTF-8.

    >>> from plugdx.data import read_codes
    >>> codes = pd.DataFrame({"label": ["C67", "C67.9"], "name": "Bladder cancer", "valid": [0, 1]})
    >>> read_codes(codes).find("C679").label
    'C67.9'
    """
    table = read_table(source, ReadOptions(encoding=encoding), ["label", "name", "code"])
    column = table.find("label") or table.find("code") or table.select(["label"], "codes")[0]
    name = table.find("name") or table.find("description") or table.select(["name"], "codes")[0]
    labels, stated = table.texts(column), table.find("valid")
    valid = table.booleans(stated) if stated else [True] * len(table)
    spellings = Spellings(filter(None, labels[::-1]))
    entries: dict[str, Code] = {}
    cells = table.texts(name), _texts(table, "synonyms"), _texts(table, "parent"), valid
    for row, (label, text, synonyms, parent, usable) in enumerate(zip(labels, *cells, strict=True)):
        if not label:
            continue
        if math.isnan(usable):
            raise UserError(f"{table.where(row, stated)}: write 1 if the code is valid, or else 0")
        entry = Code(
            spellings.find(label) or label,
            text or "",
            tuple(filter(None, map(str.strip, synonyms.split("|")))) if synonyms else (),
            parent and (spellings.find(parent) or parent),
            bool(usable),
        )
        if entries.setdefault(entry.label, entry) != entry:
            raise UserError(
                f"{table.where(row, column)}: {label!r} is listed twice, and the rows differ. Keep "
                "one row, with its other names under 'synonyms', joined by |"
            )
    if not entries:
        raise UserError(f"{table.source} lists no code")
    return CodeList(table.source, list(entries.values()), stated is not None)


def _texts(table: Table, name: str) -> Sequence[str | None]:
    column = table.find(name)
    return [None] * len(table) if column is None else table.texts(column).tolist()
