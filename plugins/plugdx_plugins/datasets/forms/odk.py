"""An XLSForm, with the exports of ODK Central, ODK Briefcase and KoBoToolbox."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from pandas import DataFrame, ExcelWriter

from plugdx import UserError
from plugdx.data import Functions, ReadOptions, Tree, parse_expression, read_table

from ._dataset import SAMPLE, FormDataset
from ._form import NO_ANSWER, Form, Item, Kind, Words, all_of, stated_codes, stated_unit, tick

_Row = defaultdict[str, str]

_NUMBERS = ("integer", "int", "decimal", "range")
_DATES = ("date", "time", "datetime", "start", "end", "today")
_FUNCTIONS: Functions = {
    "number": lambda value: ["+", value, 0.0],
    "string": lambda value: value,
    "boolean": lambda value: ["not", ["not", value]],
    "log": lambda value: ["ln", value],
    "log10": lambda value: ["/", ["ln", value], math.log(10)],
}
_BOOKKEEPING = """
    instanceID instanceName KEY PARENT_KEY SubmissionDate SubmitterID SubmitterName DeviceID Edits
    AttachmentsPresent AttachmentsExpected Status ReviewState FormVersion audit rootUuid start end
    _id _uuid _submission_time _validation_status _notes _status _submitted_by __version__ _tags
    _index _parent_index _parent_table_name
""".split()  # noqa: SIM905
_REFERENCE = re.compile(r"\$\{([^{}]+)\}")
_GROUP = re.compile(r"(begin|end)[ _](group|repeat)")
_SELECT = re.compile(r"select[ _](one|multiple)(_from_file)? (\S+)( or[ _]other)?", re.IGNORECASE)


class _Group(NamedTuple):
    name: str
    when: Tree
    decided_by: list[str]
    repeats: bool


class Odk(FormDataset):
    """An XLSForm, and its export from ODK Central, Briefcase or KoBo, by name or by label."""

    @classmethod
    def reads_form(cls, form: Path) -> bool:
        with suppress(UserError):
            return form.suffix.lower().startswith(".xls") and bool(_sheet(form, "survey"))
        return form.suffix.lower() == ".xls"  # reading it says how to save it anew

    @classmethod
    def check_options(cls, folder: Path) -> Iterable[Mapping[str, object]]:
        survey = {"type": ["decimal", "select_one yes_no"], "name": ["temperature", "cough"]}
        choices = {"list_name": "yes_no", "name": ["yes", "no"]}
        with ExcelWriter(folder / "form.xlsx") as workbook:
            DataFrame(survey).to_excel(workbook, sheet_name="survey", index=False)
            DataFrame(choices).to_excel(workbook, sheet_name="choices", index=False)
        return [{**SAMPLE, "form": "form.xlsx"}]

    def read_form(self, path: Path) -> Form:
        rows = _sheet(path, "survey")
        if not (rows and {"type", "name"} <= rows[0].keys()):
            raise UserError(f"{path.name}: the sheet 'survey' needs the columns type and name")
        groups: list[str] = []
        form = Form(path.name, ids=["instanceID", "KEY", "_uuid"], patients=["PARENT_KEY"])
        form.groups, form.language = groups, _language(path, rows[0])
        lists = _choices(path) if any(_SELECT.match(row["type"]) for row in rows) else {}
        fields = Counter(
            row["name"].lower() for row in rows if not _GROUP.match(row["type"].lower())
        )
        within: list[_Group] = []
        for row in rows:
            row["type"] = " ".join(row["type"].split())
            edge = _GROUP.match(row["type"].lower())
            if edge and edge[1] == "end":
                if not within:
                    raise UserError(f"{row['#place']}: this ends a group, but none has begun")
                within.pop()
            elif row["type"] and row["name"]:
                relevant = row["relevant"] or row["relevance"] or row["bind::relevant"]
                when = form.translate(row["name"], "condition", relevant, _FUNCTIONS)
                own = _Group(
                    row["name"],
                    when,
                    _REFERENCE.findall(relevant),
                    bool(edge and edge[2] == "repeat"),
                )
                if edge:
                    within.append(own)
                    groups += [row["name"], *_words(row).values()]
                    continue
                path_ = [*within, own] if fields[row["name"].lower()] > 1 else [own]
                item = _item(form, row, [group.name for group in path_], lists)
                item.when = all_of(*(group.when for group in (*within, own)))
                item.decided_by = [name for group in (*within, own) for name in group.decided_by]
                item.repeated = any(group.repeats for group in within)
                form.items += [item, *_coordinates(row)]
        groups += ["meta", "data"]
        extra = [name for name in _BOOKKEEPING if name.lower() not in fields]
        form.items += [Item(name, "other", aside="the export's own") for name in extra]
        return form


def _sheet(path: Path, name: str) -> list[_Row]:
    expect = ["type", "name", "label*", "list?name", "form_id", "default_language"]
    table = read_table(path, ReadOptions(sheet=name, duplicates="number"), expect)
    columns = {_column(column): table.texts(column) for column in table.columns}
    return [
        defaultdict(str, {key: cells[row] or "" for key, cells in columns.items()})
        | {"#place": table.where(row)}
        for row in range(len(table))
    ]


def _column(header: str) -> str:
    """``Label :: French`` is ``label::French``."""
    key, *language = (part.strip() for part in re.split("::?", header, maxsplit=1))
    key = key.lower().replace(" ", "_")
    return "::".join([key, *map(_spelt if key in ("label", "hint") else str.lower, language)])


def _spelt(language: str) -> str:
    """One spelling for all sheets, as in ``French (fr)``."""
    name, bracket, code = language.partition("(")
    return f"{name.strip().title()} {bracket}{code.lower()}".strip()


def _words(row: _Row, key: str = "label") -> Words:
    parts = {column: column.partition("::") for column in row}
    return {
        part[2]: row[column] for column, part in parts.items() if part[0] == key and row[column]
    }


def _language(path: Path, row: _Row) -> str:
    languages = [
        column.partition("::")[2] for column in row if column.partition("::")[0] == "label"
    ]
    with suppress(UserError, IndexError):  # the sheet is optional
        if (stated := _spelt(_sheet(path, "settings")[0]["default_language"])) in filter(
            None, languages
        ):
            return stated
    return next(iter(languages), "")


def _choices(path: Path) -> dict[str, dict[str, Words]]:
    lists: dict[str, dict[str, Words]] = defaultdict(dict)
    for row in _sheet(path, "choices"):
        if code := row["name"] or row["value"]:
            lists[row["list_name"]].setdefault(code, _words(row))
    return lists


def _item(form: Form, row: _Row, path: list[str], lists: Mapping[str, dict[str, Words]]) -> Item:
    """``path`` holds the groups too only where the name alone would not tell two fields apart."""
    wording, (kind, aside) = _words(row), _kind(row)
    item = Item("-".join(path), kind, wording, aside=aside)
    item.headers = [*wording.values(), *(["/".join(path)] if len(path) > 1 else [])]
    if select := _SELECT.match(row["type"]):
        _add_choices(item, row, select, lists)
    elif kind == "number":
        hint = form.words(_words(row, "hint"))
        item.units = [row["unit"]] if row["unit"] else stated_unit(form.words(wording), hint)
        item.missing = stated_codes(*wording.values(), *_words(row, "hint").values())
        _add_limits(item, row)
    # With a trigger, a calculation only gives a default.
    if (text := row["calculation"] or row["calculate"]) and not row["trigger"]:
        item.reads = _REFERENCE.findall(text)
        item.calculation = form.translate(item.name, "calculation", text, _FUNCTIONS)
    return item


def _coordinates(row: _Row) -> list[Item]:
    """An export splits a place into columns."""
    parts = ("latitude", "longitude", "altitude", "accuracy", "precision")
    starts = [row["name"], *_words(row).values()]
    return [
        Item(
            f"{starts[0]}-{part}",
            "other",
            headers=[f"_{s}_{part}" for s in starts],
            aside="a place",
        )
        for part in (parts if "geopoint" in row["type"].lower() else ())
    ]


def _kind(row: _Row) -> tuple[Kind, str | None]:
    name = row["type"].lower()
    if select := _SELECT.match(name):
        return "one" if select[1] == "one" else "several", None
    if name in _NUMBERS:
        return "number", None
    if name == "calculate":
        return "calculation", None
    if name in _DATES:
        return "date", "a date or time"
    if name in ("text", "string"):
        return "text", "free text"
    return "other", "a note" if name == "note" else f"of the type {name}"


def _add_choices(
    item: Item, row: _Row, select: re.Match[str], lists: Mapping[str, dict[str, Words]]
) -> None:
    if select[2] or select[3].startswith("${"):
        item.aside = "its choices are not in the form"  # as of patients, staff or villages
        return
    if select[3] not in lists:
        raise UserError(f"{row['#place']}: the sheet 'choices' has no list {select[3]!r}")
    item.choices = lists[select[3]] | ({"other": {"": "Other"}} if select[4] else {})
    for code, names in item.choices.items() if item.kind == "several" else ():
        starts, ends = [item.name, *item.headers], [code, *names.values()]
        headers = [f"{start}/{end}" for start in starts for end in ends]
        item.ticks[code] = tick(headers[0], headers[1:])


def _add_limits(item: Item, row: _Row) -> None:
    """From a constraint such as ``(. >= 0 and . <= 60) or . = 99``, where 99 means no answer."""
    if row["type"].lower() == "range":
        given = dict(re.findall(r"(start|end)\s*=\s*(-?\d+\.?\d*)", row["parameters"]))
        item.least, item.most = sorted([float(given.get("start", 1)), float(given.get("end", 10))])
        return
    try:
        tree = parse_expression(row["constraint"], _FUNCTIONS)
    except UserError:
        return
    others, ranges = [], []
    for option in _operands("or", tree):
        match option:
            case ["=", ["answer", "."], float(value)]:
                others.append(value)
            case ["=", ["answer", "."], None]:
                pass
            case _:
                ranges.append(_range(option, step=row["type"].lower() != "decimal"))
    if not ranges:
        return
    least, most = min(low for low, _ in ranges), max(high for _, high in ranges)
    for value in others:
        inside = least <= value <= most < math.inf
        if not inside and NO_ANSWER.fullmatch(code := f"{value:.10g}"):
            item.missing.append(code)
        else:
            least, most = min(least, value), max(most, value)
    item.least, item.most = (None if math.isinf(limit) else limit for limit in (least, most))


def _range(tree: Tree, step: bool) -> tuple[float, float]:
    least, most = -math.inf, math.inf
    for bound in _operands("and", tree):
        match bound:
            case [sign, float(value), ["answer", "."]]:
                bound = [sign.translate(str.maketrans("<>", "><")), ["answer", "."], value]
        match bound:
            case [">" | ">=" as sign, ["answer", "."], float(value)]:
                least = max(least, math.floor(value) + 1 if step and sign == ">" else value)
            case ["<" | "<=" as sign, ["answer", "."], float(value)]:
                most = min(most, math.ceil(value) - 1 if step and sign == "<" else value)
    return least, most


def _operands(name: str, tree: Tree) -> list[Tree]:
    if isinstance(tree, list) and tree[0] == name:
        return [operand for part in tree[1:] for operand in _operands(name, part)]
    return [tree]
