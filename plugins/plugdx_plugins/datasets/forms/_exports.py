"""The layout of a form's exports, as data by which the runtime reads later ones too."""

from collections import Counter
from collections.abc import Collection, Sequence
from typing import Literal, cast

import numpy as np
from numpy.typing import NDArray

from plugdx import UserError
from plugdx.data import Field, Layout, ReadOptions, Table

from ._form import Form, Item, shown

_UNIT = "{} (unit)"
_YES_NO = {"yes": "yes", "true": "yes", "no": "no", "false": "no"}


def columns(form: Form) -> dict[str, Item]:
    """Every column that an export may have, by name and in order."""
    items = [column for item in form.items for column in (item, *item.ticks.values())]
    for name, count in Counter(item.name.lower() for item in items).items():
        if count > 1:
            raise UserError(f"{form.source} has {count} fields named '{name}'. Rename all but one")
    for item in form.items:
        for tick in item.ticks.values():
            tick.aside = item.aside
    return {item.name: item for item in items}


def layout(
    form: Form, unread: Collection[str], yes_no: Collection[str], reading: ReadOptions
) -> Layout:
    """``yes_no`` are the labels, which must read as yes and no whatever their codes."""
    ticks = {tick.name for item in form.items for tick in item.ticks.values()}
    fields = []
    for item in columns(form).values():
        field = Field(name=item.name, headers=item.headers, unread=item.name in unread)
        if item.name in ticks:
            field["choices"] = {"0": ["Unchecked", "False"], "1": ["Checked", "True"]}
        elif item.choices:
            field["choices"] = _choices(form, item, item.name in yes_no and not item.ticks)
        if item.ticks:
            field["ticks"] = {code: tick.name for code, tick in item.ticks.items()}
            field["missing"] = [c for c in reading.missing_codes(item.name) if c not in item.ticks]
        if item.other:
            field["other"] = item.other
        if item.instrument:
            field["instrument"] = item.instrument
        fields.append(field)
    result = Layout(fields=fields, statuses=form.statuses)
    if form.groups is not None:
        result["groups"] = form.groups
    return result


def _choices(form: Form, item: Item, yes_no: bool) -> dict[str, list[str]]:
    choices = {}
    for code, words in item.choices.items():
        names = list(dict.fromkeys(filter(None, [*words.values(), *map(shown, words.values())])))
        if yes_no and (truth := _YES_NO.get(form.words(words).lower())):
            code, names = truth, [code, *names]
        choices[code] = names
    # A name that two choices share stands for neither.
    uses = Counter(name for names in choices.values() for name in {n.lower() for n in names})
    return {code: [n for n in names if uses[n.lower()] == 1] for code, names in choices.items()}


def add_units(form: Form, layout: Layout, table: Table) -> None:
    """Where an export states a number's unit, it must be the form's, or else its own first."""
    items = columns(form)
    for field in list(layout["fields"]):
        item = items[field["name"]]
        if item.kind != "number" or not form.states_units:
            continue
        if not item.units and (column := table.find(_UNIT.format(item.name))):
            item.units = list(filter(None, table.texts(column)))[:1]
        if item.units:
            field["units"] = item.units
        layout["fields"].append(Field(name=_UNIT.format(item.name), unread=True))


def add_visits(form: Form, layout: Layout, table: Table, added: Sequence[str]) -> None:
    """Find the instruments that are filled in once. ``added`` are columns that the form lacks."""
    if not (form.visits and (patient := table.find(form.patients[0]))):
        return
    event, repeat = (table.find(name) for name in form.visits)
    if event is None and repeat is None:
        return
    layout["fields"] += [Field(name=name, instrument=f"({name})") for name in added]
    patients = table.distinct(patient)[1]
    repeats = _given(table, repeat) if repeat else np.zeros(len(table), bool)
    joined: dict[str, Literal["patient", "event"]] = {}
    visits = repeats.copy()
    for instrument, rows in filled(layout, table).items():
        is_added = instrument not in form.statuses
        if rows.any() and not (rows & repeats).any():
            is_once = np.bincount(patients[rows]).max() == 1
            # Only the form can say that a lone label beside one visit belongs to the others too.
            joined[instrument] = (
                "patient" if is_once and not (is_added and (rows & visits).any()) else "event"
            )
        if joined.get(instrument) != "patient" and not is_added:
            visits |= rows
    event, repeat = form.visits
    layout["visits"] = {"patient": patient, "event": event, "repeat": repeat, "joined": joined}


def filled(layout: Layout, table: Table) -> dict[str, NDArray[np.bool_]]:
    """For each instrument, the rows in which it was filled in."""
    ticks = [tick for field in layout["fields"] for tick in field.get("ticks", {}).values()]
    zeros = {*ticks, *layout.get("statuses", {}).values()}
    rows: dict[str, NDArray[np.bool_]] = {}
    for field in layout["fields"]:
        if "instrument" in field and (column := table.find(field["name"])):
            given = _given(table, column, "0" if field["name"] in zeros else "")
            rows[field["instrument"]] = rows.get(field["instrument"], False) | given
    return rows


def _given(table: Table, column: str, nothing: str = "") -> NDArray[np.bool_]:
    texts, index = table.distinct(column)
    return np.array([text not in ("", nothing) for text in texts], bool)[index]


def reading_only(layout: Layout, read: Collection[str | None], headers: Sequence[str]) -> Layout:
    """For the model: with the training file's other columns, and no choices of unread fields."""
    known = {field["name"] for field in layout["fields"]}
    fields = []
    for field in [*layout["fields"], *(Field(name=h) for h in headers if h not in known)]:
        is_read = any(name in read for name in (field["name"], *field.get("ticks", {}).values()))
        field = field.copy()
        field["unread"] = not is_read
        is_sign = "instrument" in field and "0" in field.get("choices", {})
        if not is_read and "choices" in field:
            field["choices"] = {"0": field["choices"]["0"]} if is_sign else {}
        fields.append(cast(Field, {key: value for key, value in field.items() if value}))
    return {**layout, "fields": fields}
