"""Later exports of the form that a model was trained from."""

import warnings

from plugdx_runtime import DataWarning
from plugdx_runtime.internal import GAPS_COLUMN
from plugdx_runtime.internal.cells import fold

from .._records.records import listed
from .._records.reviewed import Reviewed, is_queue
from .._records.schema import Schema
from .._tables import Table, matching


def expected_headers(schema: Schema) -> list[str]:
    fields = schema.layout["fields"] if schema.layout else []
    return [header for field in fields for header in (field["name"], *field.get("headers", []))]


def needs_whole_file(schema: Schema) -> bool:
    """Whether a row may take answers from another."""
    return schema.layout is not None and "visits" in schema.layout


def arranged(table: Table, schema: Schema, warn: bool = True) -> Table:
    """A form's export under the model's names and codes. It warns of what the form has gained."""
    if schema.layout is None:
        return table
    table = table.arranged(schema.layout)
    others = [
        *schema.input_columns,
        *schema.label_columns,
        *schema.ignored,
        schema.id,
        schema.patient,
    ]
    known = {fold(name) for name in (*expected_headers(schema), *others) if name}
    patterns = (
        *schema.label_patterns,
        "plugdx_*",
        Reviewed.SPANS,
    )  # the page and a review add these
    known |= {fold(c) for pattern in patterns for c in matching(pattern, table.columns)}
    known |= {"id", "subject"} if table.find(GAPS_COLUMN) else set()  # as saved in FHIR
    warn = warn and not is_queue(table)
    if warn and (new := [column for column in table.columns if fold(column) not in known]):
        message = f"{table.source} has {listed(new, len(new))}, which the model's form lacked"
        warnings.warn(f"{message}; left out", DataWarning, stacklevel=2)
    return table
