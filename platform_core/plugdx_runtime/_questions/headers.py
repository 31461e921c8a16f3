"""Which field of a form each header of its export stands for."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from .. import _cells
from .._entries import Layout
from .._errors import UserError

_Sharing = dict[str, list[str]]

_NUMBERED = re.compile(r"(.+)\.\d+")
_AFTER_GROUP = re.compile(r"[-/:] ?")


class Matched(NamedTuple):
    found: dict[str, str]
    """Field -> its header."""
    strangers: list[str]
    """The headers that belong to no field."""
    worded: bool
    """Whether the export is headed by wordings, and not by names."""


def plain(header: str) -> str:
    """A header without its case and its runs of spaces, and with one kind of quote."""
    return " ".join(_cells.fold(header).replace('"', "'").split())


class Headers:
    def __init__(self, layout: Layout) -> None:
        fields = layout["fields"]
        self._names = {plain(field["name"]): field["name"] for field in fields}
        self._unread = {field["name"] for field in fields if field.get("unread")}
        self._worded: dict[str, list[str]] = defaultdict(list)
        self._multiples: set[str] = set()
        for field in fields:
            headers = dict.fromkeys(map(plain, field.get("headers", [])))
            for header in headers:
                self._worded[header].append(field["name"])
            if "ticks" in field:
                self._multiples |= {plain(field["name"]), *headers}
        self._grouped = "groups" in layout
        self._groups = {
            part for group in layout.get("groups", []) for part in _AFTER_GROUP.split(plain(group))
        }

    def match(self, headers: Sequence[str], source: str) -> Matched:
        sharing = self._sharing(headers)
        worded = len(sharing.keys() & self._worded) > len(sharing.keys() & self._names)
        found: dict[str, str] = {}
        for key, alike in sharing.items():
            is_name = key in self._names and not (worded and key in self._worded)
            names = [self._names[key]] if is_name else self._worded[key]
            if len(names) > len(alike):  # some of them may be there under their own names
                names = [name for name in names if plain(name) not in sharing] or names
            if len(names) == len(alike):
                for name, header in zip(names, alike, strict=True):
                    if found.setdefault(name, header) != header and name not in self._unread:
                        raise UserError(_unclear(source, [found[name], header], [name]))
            elif not self._unread.issuperset(names):
                raise UserError(_unclear(source, alike, names))
        self._check_order(found, headers, sharing, source)
        known = {header for alike in sharing.values() for header in alike}
        return Matched(found, [header for header in headers if header not in known], worded)

    def _check_order(
        self, found: Mapping[str, str], headers: Sequence[str], sharing: _Sharing, source: str
    ) -> None:
        """Columns with one wording are told apart by their order, so it must be the form's."""
        names = found.keys() - self._unread
        read = [found[name] for name in self._names.values() if name in names]
        for alike in sharing.values():
            if (
                len(alike) > 1
                and set(alike) & set(read)
                and read != sorted(read, key=headers.index)
            ):
                raise UserError(
                    f"{source}: {alike[0]!r} is the wording of several questions, and the columns "
                    "are not in the form's order. Export them in that order, or by name"
                )

    def _sharing(self, headers: Sequence[str]) -> _Sharing:
        """The headers for each name or wording. One in a new group counts for want of another."""
        sure: _Sharing = defaultdict(list)
        moved: _Sharing = defaultdict(list)
        for header in headers:
            if split := self._split(plain(header)):
                groups, key = split
                is_known = self._groups.issuperset(_AFTER_GROUP.split(groups)[:-1])
                (sure if is_known else moved)[key].append(header)
        return {key: alike for key, alike in moved.items() if len(alike) == 1} | sure

    def _split(self, header: str) -> tuple[str, str] | None:
        """Its groups, and a name or wording. A wording may be numbered, as a duplicate."""
        numbered = _NUMBERED.fullmatch(header)
        for text in (header, numbered[1]) if numbered else (header,):
            marks = _AFTER_GROUP.finditer(text) if self._grouped else ()
            for start in (0, *(mark.end() for mark in marks)):
                key = text[start:]
                if key in self._worded or (key in self._names and text == header):
                    return text[:start], key
                if key.rpartition("/")[0] in self._multiples:
                    break  # a new choice, though a question may have its name
        return None


def _unclear(source: str, headers: list[str], names: list[str]) -> str:
    if len(headers) > len(names):
        return f"{source} has both {headers[0]!r} and {headers[-1]!r} for '{names[0]}'. Keep one"
    return (
        f"{source}: {headers[0]!r} is the wording of {len(names)} questions "
        f"({', '.join(names)}), but heads only {len(headers)} of the columns. Export them all, or "
        "by name"
    )
