"""A REDCap data dictionary, with raw or labelled exports."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from itertools import groupby
from pathlib import Path

from pandas import DataFrame

from plugdx import UserError
from plugdx.data import Names, ReadOptions, read_table

from ._dataset import SAMPLE, FormDataset
from ._form import BOOKKEEPING, DATE, Form, Item, Kind, Words, tick, ticking_rules
from ._redcap_logic import fields_of_other_events, named_fields, translated
from ._wording import shown, stated_codes, stated_unit

_Row = defaultdict[str, str]

_COLUMNS = {
    "name": ("Variable / Field Name", "field_name"),
    "instrument": ("Form Name", "form_name"),
    "type": ("Field Type", "field_type"),
    "label": ("Field Label", "field_label"),
    "choices": ("Choices, Calculations, OR Slider Labels", "select_choices_or_calculations"),
    "note": ("Field Note", "field_note"),
    "validation": (
        "Text Validation Type OR Show Slider Number",
        "text_validation_type_or_show_slider_number",
    ),
    "least": ("Text Validation Min", "text_validation_min"),
    "most": ("Text Validation Max", "text_validation_max"),
    "identifier": ("Identifier?", "identifier"),
    "when": ("Branching Logic (Show field only if...)", "branching_logic"),
    "section": ("Section Header", "section_header"),
    "required": ("Required Field?", "required_field"),
    "tags": ("Field Annotation", "field_annotation"),
}
"""Each column's header in a download, and in the API's export."""
_BOOKKEEPING = {
    "redcap_event_name": "Event Name",
    "redcap_repeat_instrument": "Repeat Instrument",
    "redcap_repeat_instance": "Repeat Instance",
    "redcap_data_access_group": "Data Access Group",
    "redcap_survey_identifier": "Survey Identifier",
}
_FIXED_CHOICES = {"yesno": "1, Yes | 0, No", "truefalse": "1, True | 0, False"}
_STATUSES = "0, Incomplete | 1, Unverified | 2, Complete"
_MISSING = {
    "NI": "No information",
    "UNK": "Unknown",
    "NASK": "Not asked",
    "ASKU": "Asked but unknown",
    "NAV": "Temporarily unavailable",
    "NAVU": "Not available",
    "NA": "Not applicable",
    "MSK": "Masked",
    "INV": "Invalid",
}
"""The missing-data codes that REDCap offers, with their names."""
_TAG = re.compile(r"@([A-Z-]+)\s*(?:=\s*('[^']*'|\"[^\"]*\"|\S+))?")
_QUOTED_OR_BRACKET = re.compile(r"""'[^']*'|"[^"]*"|[()]""")
_IDENTIFYING = {"USERNAME", "APPUSERNAME-APP", "LATITUDE", "LONGITUDE"}


class Redcap(FormDataset):
    """A REDCap data dictionary, and a raw or labelled export with its events and repeats."""

    class Options(FormDataset.Options):
        events: Names = []
        """The events from first to last, if the export's rows are no longer in that order."""

    options: Options

    @classmethod
    def reads_form(cls, form: Path) -> bool:
        with suppress(UserError):
            return bool(_rows(form, None))
        # It may be one all the same, and then reading it says what is wrong.
        return any(header.encode() in form.read_bytes()[:1000] for header in _COLUMNS["name"])

    @classmethod
    def check_options(cls, folder: Path) -> Iterable[Mapping[str, object]]:
        fields = {name: "" for _, name in _COLUMNS.values()} | {"form_name": "visit"}
        dictionary = DataFrame(fields, index=range(3))
        dictionary["field_name"] = ["id", "temperature", "cough"]
        dictionary["field_type"] = ["text", "text", "yesno"]
        dictionary[_COLUMNS["validation"][1]] = ["", "number", ""]
        dictionary.to_csv(folder / "dictionary.csv", index=False)
        return [{**SAMPLE, "form": "dictionary.csv"}]

    def read_form(self, path: Path) -> Form:
        first, *rows = _rows(path, self.options.encoding)
        record = Item(first["name"], "other", headers=_headers(first), aside="the record's name")
        form = Form(path.name, [record], ids=[record.name], patients=[record.name])
        form.visits, form.events = (
            ("redcap_event_name", "redcap_repeat_instance"),
            self.options.events,
        )
        for name, header in _BOOKKEEPING.items():
            form.add(Item(name, "other", headers=[header], aside=BOOKKEEPING))
        for instrument, its_rows in groupby([first, *rows], lambda row: row["instrument"]):
            form.statuses[instrument] = f"{instrument}_complete"
            time = Item(f"{instrument}_timestamp", "date", aside=BOOKKEEPING)
            status = Item(form.statuses[instrument], "one", aside=BOOKKEEPING)
            time.headers, status.headers = ["Survey Timestamp"], ["Complete?"]
            status.choices, status.instrument = _choices(_STATUSES, first), instrument
            form.add(time)
            section = ""
            for row in its_rows:
                row["section"] = section = row["section"] or section
                if row is not first and row["type"] != "descriptive":
                    form.add(_item(form, row, self.options.missing_codes(row["name"])))
            form.add(status)
        return form


def _rows(path: Path, encoding: str | None) -> list[_Row]:
    expect = [header for headers in _COLUMNS.values() for header in headers]
    try:
        table = read_table(path, ReadOptions(), expect)
    except UserError:
        if encoding is None:
            raise
        table = read_table(path, ReadOptions(encoding=encoding), expect)
    found = {key: table.find(one) or table.find(other) for key, (one, other) in _COLUMNS.items()}
    for key in ("name", "instrument", "type", "choices", "identifier", "when"):
        if found[key] is None:
            raise UserError(
                f"{table.source} is no REDCap data dictionary: it lacks {_COLUMNS[key][0]!r}"
            )
    columns = {key: table.texts(column) for key, column in found.items() if column}
    rows = [
        defaultdict(str, {key: cells[row] or "" for key, cells in columns.items()})
        | {"place": table.where(row)}
        for row in range(len(table))
        if columns["name"][row]
    ]
    if not rows:
        raise UserError(f"{table.source} lists no field")
    return rows


def _item(form: Form, row: _Row, missing: Sequence[str]) -> Item:
    kind, aside = _kind(row)
    tags = {name: value.strip("'\"") for name, value in _TAG.findall(row["tags"])}
    item = Item(row["name"], kind, {"": row["label"]}, {"": row["note"]}, {"": row["section"]})
    item.headers, item.instrument = _headers(row), row["instrument"]
    item.required = row["required"].lower().startswith("y")
    formula = row["choices"] if kind == "calculation" else _tagged_formula(row["tags"])
    if formula and kind in ("number", "text"):
        item.kind, aside = "calculation", None
    is_marked = row["identifier"].lower().startswith("y") or _IDENTIFYING & tags.keys()
    item.aside = "an identifier" if is_marked else aside
    into_tree = partial(translated, missing=[*missing, *_MISSING])
    item.when = form.translate(item.name, "condition", row["when"], into_tree)
    item.calculation = form.translate(item.name, "calculation", formula, into_tree)
    # Tags such as @DEFAULT and @IF fill a field in, or hide it, because of other fields.
    item.decided_by = named_fields(row["when"] + ("" if formula or not tags else row["tags"]))
    item.reads = named_fields(formula)
    item.elsewhere = fields_of_other_events(row["when"] + formula)
    if kind in ("one", "several"):
        item.choices = _choices(_FIXED_CHOICES.get(row["type"], row["choices"]), row)
    if kind == "several":
        _add_ticks(item, tags, missing)
    if item.kind in ("number", "calculation"):
        _describe_number(item, row, is_forced="FORCE-MINMAX" in tags)
    return item


def _tagged_formula(tags: str) -> str:
    """The calculation in @CALCTEXT or @CALCDATE, which make a text field a calculated one."""
    if not (tag := re.search(r"@CALC(TEXT|DATE)\s*(?=\()", tags)):
        return ""
    depth, end = 0, len(tags)
    for mark in _QUOTED_OR_BRACKET.finditer(tags, tag.end()):
        depth += {"(": 1, ")": -1}.get(mark[0], 0)
        if not depth:
            end = mark.end()
            break
    return ("calcdate" if tag[1] == "DATE" else "") + tags[tag.end() : end]


def _add_ticks(item: Item, tags: Mapping[str, str], missing: Sequence[str]) -> None:
    def box(code: str, label: str) -> Item:
        labels = dict.fromkeys([shown(label), label])
        headers = [f"{start} (choice={label})" for start in item.headers for label in labels]
        name = f"{item.name}___{re.sub(r'[^a-z0-9_]', '_', code.lower())}"
        return tick(name, headers, item.instrument)

    item.ticks = {code: box(code, names[""]) for code, names in item.choices.items()}
    taken = {text for own in item.ticks.values() for text in (own.name, *own.headers)}
    for code in dict.fromkeys([*_MISSING, *map(str.upper, missing)]):
        extra = box(code, _MISSING.get(code, code))
        if taken.isdisjoint([extra.name, *extra.headers]):
            item.unanswered[code] = extra
            taken.add(extra.name)
    alone = [code.strip() for code in tags.get("NONEOFTHEABOVE", "").split(",") if code.strip()]
    item.constraint = ticking_rules(item, alone, _limit(tags.get("MAXCHECKED", "")))


def _describe_number(item: Item, row: _Row, is_forced: bool) -> None:
    """REDCap only warns of a number beyond its limits, unless a tag or a slider enforces them."""
    item.units = [unit] if (unit := stated_unit(row["label"], row["note"])) else []
    item.missing = stated_codes(row["label"], row["note"])
    item.whole = item.kind == "number" and row["validation"].lower().startswith("int")
    if row["type"] == "slider":
        item.least, item.most = _limit(row["least"] or "0"), _limit(row["most"] or "100")
    elif is_forced:
        item.least, item.most = _limit(row["least"]), _limit(row["most"])


def _headers(row: _Row) -> list[str]:
    return list(dict.fromkeys([shown(row["label"]), row["label"]])) if row["label"] else []


def _kind(row: _Row) -> tuple[Kind, str | None]:
    name, validation = row["type"].lower(), row["validation"].lower()
    if name in ("radio", "dropdown", "select", *_FIXED_CHOICES):
        return "one", None
    if name == "checkbox":
        return "several", None
    if name == "calc":
        return "calculation", None
    if name == "slider" or (name == "text" and validation.startswith(("int", "number", "float"))):
        return "number", None
    if name == "text" and validation.startswith(("date", "time")):
        return "date" if validation.startswith("date") else "other", DATE
    if name in ("text", "notes"):
        return "text", "free text"
    return "other", f"of the type {name}"


def _choices(text: str, row: _Row) -> dict[str, Words]:
    """Parse choices that are written as ``1, one | 2, two``."""
    pairs = [choice.partition(",") for choice in re.split(r"\||\\n", text) if choice.strip()]
    if not pairs:
        raise UserError(f"{row['place']}: '{row['name']}' has no choices")
    return {code.strip(): {"": name.strip() or code.strip()} for code, _, name in pairs}


def _limit(text: str) -> float | None:
    """A limit as a number, or None if it is empty or is piped in from another field."""
    is_number = re.fullmatch(r"-?\d*[.,]?\d+", text)
    return float(text.replace(",", ".")) if is_number else None
