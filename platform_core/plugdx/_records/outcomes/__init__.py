"""Finds the outcome plugin of a schema, and fits it to the training records."""

from dataclasses import asdict
from typing import Any

import numpy as np
from pandas import DataFrame

from plugdx_runtime import UserError
from plugdx_runtime.internal import Keys, Scores
from plugdx_runtime.internal.manifest import OutcomeEntry

from ..._plugins.lookup import Configured, choose
from ..._statistics.calibration import Array
from ..._tables import Table, read_table
from ..schema import Schema
from .contract import Outcome, Summary
from .scoring import Scored

_UNNAMED = {False: "labels", True: "diagnosis"}
"""For a schema that names no outcome, by its ``exclusive``."""


def configured_outcome(schema: Schema) -> Configured[Outcome]:
    return choose("outcome", schema.outcome or _UNNAMED[schema.exclusive])


def outcome_of(schema: Schema) -> Outcome:
    """The outcome plugin that a schema names, built with its options.

    Args:
        schema: A model's or a dataset's.

    >>> plugdx.outcomes.outcome_of(plugdx.models.open_model("fever").schema).separate
    True
    """
    return configured_outcome(schema).build(schema)


def target_columns(outcome: Keys) -> list[str]:
    """The columns that an outcome reads its truth from, which must not become questions.

    Args:
        outcome: The value of ``outcome`` under a config's ``data``.

    >>> plugdx.data.target_columns({"type": "amount", "column": "days"})
    ['days']
    """
    chosen = choose("outcome", outcome)
    if not (columns := list(chosen.plugin.reads(chosen.options))):
        raise UserError(f"{chosen.title} names no column, so it cannot stand under `outcome`")
    return columns


def set_up(schema: Schema, train: Table | DataFrame, parent: Schema | None = None) -> Schema:
    """The schema with its outcome fitted, and that outcome's outputs as its labels.

    A site that adapts a ``parent`` takes from it each option that it does not give.
    """
    if parent and (theirs := configured_outcome(parent)).entry != configured_outcome(schema).entry:
        raise UserError(
            f"the model predicts {theirs.plugin.title}, and the site's 'data' has "
            f"{configured_outcome(schema).plugin.title}. Name the same kind of outcome"
        )
    if schema.outcome is None:
        return schema
    given = {**((parent and parent.outcome) or {}), **schema.outcome}
    schema = schema.model_copy(update={"outcome": choose("outcome", given).stored})
    outcome = outcome_of(schema)
    train = train if isinstance(train, Table) else read_table(train, schema.reading)
    if not len(truth := known_truth(outcome, train)):
        raise UserError(f"{train.source} has no record with a known outcome")
    schema = fitted_to(schema, outcome.summarise(truth), train.source)
    if parent and schema.labels != parent.labels:
        raise UserError(
            f"the site's 'outcome' differs from the model's, which is {parent.outcome}. "
            "Give only its type and the site's columns, and convert the site's unit to the model's"
        )
    return schema


def known_truth(outcome: Outcome, table: Table) -> Array:
    """A patient's value counts once, so that their own visits cannot make it seem a common one."""
    truth, patient = outcome.read(table).values, outcome.schema.patient
    kept = ~np.isnan(truth).all(axis=1)
    if patient and (column := table.find(patient)):
        names, places = table.distinct(column)
        is_named = np.array([bool(name) for name in names])[places]
        kept &= ~(is_named & DataFrame(np.column_stack([places, truth])).duplicated().to_numpy())
    return truth[kept]


def fitted_to(schema: Schema, summary: Summary, source: str) -> Schema:
    """The schema with its outcome fitted on a summary of one site's truth, or of several sites'."""
    try:
        schema = with_options(schema, outcome_of(schema).fit(summary))
    except UserError as error:
        raise UserError(f"{source}: {error}") from None
    outcome = outcome_of(schema)
    columns = tuple(outcome.reads(outcome.options))
    fitted = {"labels": tuple(outcome.outputs), "exclusive": outcome.link.exclusive}
    return schema.model_copy(update={**fitted, "target_columns": columns})


def with_options(schema: Schema, options: Keys) -> Schema:
    """The schema with other values for some of its outcome's options."""
    if not options:
        return schema
    stored: Any = choose("outcome", {**configured_outcome(schema).stored, **options}).stored
    return schema.model_copy(update={"outcome": stored})


def outcome_entry(schema: Schema) -> OutcomeEntry:
    """What a runtime needs to know of the outcome, since it has no plugin to ask."""
    chosen = configured_outcome(schema)
    outcome = chosen.build(schema)
    return {
        "type": chosen.entry.name,
        "title": outcome.title,
        "columns": [asdict(column) for column in outcome.columns],
        "display": outcome.display,
    }


def scores_of(outcome: Outcome, scored: Scored) -> Scores:
    """The outcome's scores, after the number of records."""
    return {"records": len(scored.patients), **outcome.scores(scored)}
