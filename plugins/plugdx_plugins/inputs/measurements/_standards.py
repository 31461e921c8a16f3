"""Turns OMOP's measurement table and FHIR Observations into rows of id, time, name, value, unit."""

import gzip
import json
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from plugdx import UserError
from plugdx.data import Table

_COLUMNS = ["id", "time", "name", "value", "unit"]
_WITHDRAWN = ("entered-in-error", "cancelled")
_LOINC = "http://loinc.org"
_UNITS = {
    "8554": "%",
    "8582": "cm",
    "8636": "g/L",
    "8713": "g/dL",
    "8739": "[lb_av]",
    "8749": "umol/L",
    "8753": "mmol/L",
    "8840": "mg/dL",
    "8876": "mm[Hg]",
    "9289": "[degF]",
    "9330": "[in_i]",
    "9529": "kg",
    "586323": "Cel",
}
"""OMOP's concepts for the commonest units, as UCUM writes them."""


def omop(table: Table, id: str) -> pd.DataFrame:
    """A measurement is named by its concept, or by its source value where it has none."""

    def cells(name: str) -> "pd.Series[Any]":
        column = table.find(name)
        texts = pd.Series(table.texts(column) if column else None, range(len(table)), object)
        if name.endswith("concept_id"):  # 0 means that no concept fits
            texts = texts.str.removesuffix(".0").replace("0", None)
        return texts

    number, unit = table.select(["value_as_number"], "value")[0], cells("unit_concept_id")
    codes = ("concept " + cells("value_as_concept_id").dropna()).reindex(unit.index)
    columns = [
        cells(table.select([id], "id")[0]),
        cells("measurement_datetime").fillna(cells("measurement_date")),
        cells("measurement_concept_id").fillna(cells("measurement_source_value")),
        pd.Series(table.numbers(number), dtype=object).fillna(codes),
        unit.map(_UNITS).astype(object).fillna(cells("unit_source_value")).fillna(unit),
    ]
    return pd.concat(columns, axis=1, keys=_COLUMNS).set_axis(range(2, len(table) + 2))


def observations(source: Path | pd.DataFrame, id: str | None) -> pd.DataFrame | None:
    """Read FHIR Observations from NDJSON or a Bundle, or give None for any other file.

    ``id`` is ``subject`` or ``encounter``.
    """
    if not (isinstance(source, Path) and re.search(r"\.(nd)?jsonl?(\.gz)?$", source.name.lower())):
        return None
    opener: Any = gzip.open if source.suffix.lower() == ".gz" else open
    rows: list[Any] = []
    places: list[Any] = []
    try:
        with opener(source, "rt", encoding="utf-8-sig") as file:
            if '"resourceType"' not in file.read(2**16):
                return None
            file.seek(0)
            for place, resource in enumerate(_resources(file), 1):
                rows += _results(resource, id or "subject")
                places += [place] * (len(rows) - len(places))
    except (OSError, EOFError, ValueError, TypeError, AttributeError, RecursionError) as error:
        if isinstance(error, UserError):
            raise
        raise UserError(f"{source.name} cannot be read as FHIR Observations ({error})") from None
    return pd.DataFrame(rows, places, _COLUMNS, object)


def _resources(file: Any) -> Iterator[Mapping[str, Any]]:
    first = file.readline().strip()
    file.seek(0)
    by_line = first.startswith("{") and first.endswith("}")
    for document in map(json.loads, filter(str.strip, file)) if by_line else [json.load(file)]:
        for resource in document if isinstance(document, list) else [document]:
            if any(link.get("relation") == "next" for link in resource.get("link", ())):
                raise ValueError("it is one page of a longer Bundle; export all of it")
            entries = (entry.get("resource", {}) for entry in resource.get("entry", ()))
            yield from entries if resource.get("resourceType") == "Bundle" else [resource]


def _results(resource: Mapping[str, Any], id: str) -> Iterator[tuple[object, ...]]:
    """One for the Observation and one for each of its components, where they have a value."""
    if resource.get("resourceType") != "Observation" or resource.get("status") in _WITHDRAWN:
        return
    reference = resource.get(id, {}).get("reference", "").partition("/_history")[0]
    period = resource.get("effectivePeriod", {})
    times = (resource.get("effectiveDateTime"), resource.get("effectiveInstant"), period.get("end"))
    # A culture that was taken before the prediction may have been issued days after it.
    time = next(filter(None, (resource.get("issued"), *times, period.get("start"))), None)
    for part in (resource, *resource.get("component", ())):
        quantity = part.get("valueQuantity", {})
        plain = (part.get(f"value{kind}") for kind in ("Integer", "Boolean", "String"))
        coded = _concept(part.get("valueCodeableConcept", {}))
        values = (quantity.get("value"), coded and f"code {coded}", *plain)
        if (value := next((x for x in values if x is not None), None)) is not None:
            unit = quantity.get("code") or quantity.get("unit")
            yield re.split("[/:]", reference)[-1], time, _concept(part.get("code", {})), value, unit


def _concept(concept: Mapping[str, Any]) -> str | None:
    codings = sorted(concept.get("coding", ()), key=lambda coding: coding.get("system") != _LOINC)
    return next((coding["code"] for coding in codings if "code" in coding), concept.get("text"))
