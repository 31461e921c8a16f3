"""Reads a block of a file that may or may not have labels."""

from plugdx.data import Schema, Table, gather_codes
from plugdx.records import Records, audit_rows, holds_record, read_records


def fair_rows(table: Table, schema: Schema) -> Table:
    """One row for each record. In a reviewed file, only the random audit's rows count."""
    return gather_codes(table.take(audit_rows(table) & holds_record(table, schema)), schema)


def has_labels(table: Table, schema: Schema) -> bool:
    return any(map(table.find, schema.label_columns))


def records_in(table: Table, schema: Schema) -> Records:
    """The table's records, with or without labels. The id is used if no patient is named."""
    named = (name for name in (schema.patient, schema.id) if name and table.find(name))
    schema = schema.model_copy(update={"patient": next(named, None)})
    return read_records(table, schema, has_labels(table, schema))
