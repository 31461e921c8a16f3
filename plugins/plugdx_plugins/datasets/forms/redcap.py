"""A REDCap data dictionary, with raw or labelled exports."""

import math
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from contextlib import suppress
from itertools import groupby
from pathlib import Path

from plugdx import UserError
from plugdx.data import Functions, ReadOptions, Tree, read_table

from ._dataset import SAMPLE, FormDataset
from ._form import Form, Item, Kind, Words, shown, stated_codes, stated_unit, tick

_Row = defaultdict[str, str]

#: Each column's header in a download, and in the API's export.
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
}
_BOOKKEEPING = {
    "redcap_event_name": "Event Name",
    "redcap_repeat_instrument": "Repeat Instrument",
    "redcap_repeat_instance": "Repeat Instance",
    "redcap_data_access_group": "Data Access Group",
    "redcap_survey_identifier": "Survey Identifier",
}
_FIXED_CHOICES = {"yesno": "1, Yes | 0, No", "truefalse": "1, True | 0, False"}
_STATUSES = "0, Incomplete | 1, Unverified | 2, Complete"
_REFERENCE = re.compile(r"\[(\w+)(?:\([^()]*\))?\]")
_EVENT = re.compile(r"\[\w+_arm_\d+\](?=\[(\w+))")
_COMMENT = re.compile(r"^\s*(#|//).*", re.MULTILINE)


def _rounded_down(value: Tree, digits: Tree = 0.0) -> Tree:
    scale: Tree = ["^", 10.0, digits]
    return ["/", ["floor", ["*", value, scale]], scale]


_FUNCTIONS: Functions = {
    "rounddown": _rounded_down,
    "roundup": lambda value, digits=0.0: ["-", 0.0, _rounded_down(["-", 0.0, value], digits)],
    "log": lambda value, base=math.e: ["/", ["ln", value], ["ln", base]],
    "exponential": lambda value: ["exp", value],
    "isblankormissingcode": lambda value: ["=", value, None],
}


class Redcap(FormDataset):
    """A REDCap data dictionary, and a raw or labelled export with its events and repeats."""

    @classmethod
    def reads_form(cls, form: Path) -> bool:
        with suppress(UserError):
            return bool(_rows(form, None))
        # It may be one all the same, and then reading it says what is wrong.
        return any(header.encode() in form.read_bytes()[:1000] for header in _COLUMNS["name"])

    @classmethod
    def check_options(cls, folder: Path) -> Iterable[Mapping[str, object]]:
        header = ",".join(name for _, name in _COLUMNS.values())
        fields = (
            "id,visit,text,,,,,,,,\ntemperature,visit,text,,,,number,,,,\ncough,visit,yesno,,,,,,,,"
        )
        (folder / "dictionary.csv").write_text(f"{header}\n{fields}\n")
        return [{**SAMPLE, "form": "dictionary.csv"}]

    def read_form(self, path: Path) -> Form:
        first, *rows = _rows(path, self.options.encoding)
        record = Item(first["name"], "other", headers=_headers(first), aside="the record's name")
        form = Form(path.name, [record], ids=[record.name], patients=[record.name])
        form.visits = "redcap_event_name", "redcap_repeat_instance"
        for name, header in _BOOKKEEPING.items():
            form.items.append(Item(name, "other", headers=[header], aside="the export's own"))
        for instrument, its_rows in groupby([first, *rows], lambda row: row["instrument"]):
            form.statuses[instrument] = f"{instrument}_complete"
            time = Item(f"{instrument}_timestamp", "date", aside="the export's own")
            status = Item(form.statuses[instrument], "one", aside="the export's own")
            time.headers, status.headers = ["Survey Timestamp"], ["Complete?"]
            status.choices, status.instrument = _choices(_STATUSES, first), instrument
            fields = [row for row in its_rows if row is not first and row["type"] != "descriptive"]
            form.items += [time, *(_item(form, row) for row in fields), status]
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


def _item(form: Form, row: _Row) -> Item:
    kind, aside = _kind(row)
    item = Item(row["name"], kind, {"": row["label"]}, headers=_headers(row))
    item.aside = "an identifier" if row["identifier"].lower().startswith("y") else aside
    item.instrument = row["instrument"]
    item.when, item.decided_by = _rule(form, item, "condition", row["when"])
    if kind in ("one", "several"):
        item.choices = _choices(_FIXED_CHOICES.get(row["type"], row["choices"]), row)
    for code, names in item.choices.items() if kind == "several" else ():
        labels = dict.fromkeys([shown(names[""]), names[""]])
        headers = [f"{start} (choice={label})" for start in item.headers for label in labels]
        name = f"{item.name}___{re.sub(r'[^a-z0-9_]', '_', code.lower())}"
        item.ticks[code] = tick(name, headers, item.instrument)
    if kind == "calculation":
        item.calculation, item.reads = _rule(form, item, "calculation", row["choices"])
    if kind in ("number", "calculation"):
        item.units = stated_unit(row["label"], row["note"])
        item.missing = stated_codes(row["label"], row["note"])
        least, most = ("0", "100") if row["type"] == "slider" else ("", "")
        item.least, item.most = _limit(row["least"] or least), _limit(row["most"] or most)
    return item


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
        return "date", "a date or time"
    if name in ("text", "notes"):
        return "text", "free text"
    return "other", f"of the type {name}"


def _choices(text: str, row: _Row) -> dict[str, Words]:
    """From ``1, one | 2, two``."""
    pairs = [choice.partition(",") for choice in re.split(r"\||\\n", text) if choice.strip()]
    if not pairs:
        raise UserError(f"{row['place']}: '{row['name']}' has no choices")
    return {code.strip(): {"": name.strip() or code.strip()} for code, _, name in pairs}


def _limit(text: str) -> float | None:
    """None too for one that is piped in from another field."""
    is_number = re.fullmatch(r"-?\d*[.,]?\d+", text)
    return float(text.replace(",", ".")) if is_number else None


def _rule(form: Form, item: Item, rule: str, text: str) -> tuple[Tree, list[str]]:
    item.elsewhere += _EVENT.findall(text)
    text = _EVENT.sub("", _COMMENT.sub("", text))
    return form.translate(item.name, rule, text, _FUNCTIONS), _REFERENCE.findall(text)
