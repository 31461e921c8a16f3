"""What ``predict`` checks of a whole file: its habits of testing, and any gross shift."""

import warnings
from collections.abc import Mapping
from functools import cached_property

import numpy as np

from plugdx_runtime import DataWarning
from plugdx_runtime.internal import Coded, Column, Engine, Habits

from ..._records.identity import holds_record
from ..._records.schema import Schema, schema_of
from ..._statistics.shift import LARGE
from ..._tables import Table
from .measures import figure_names, of_inputs
from .reference import completed
from .sentences import Wording
from .tally import Tally

_FEWEST_RECORDS = 50
_A_BLOCK = 100  # records that are sampled
_CHANCE = 1e-4
_MOST_SAID = 3


class GrossShift:
    """Give it each block of a file, then let it ``check`` them."""

    def __init__(self, engine: Engine) -> None:
        self._engine, self._reference = engine, engine.description["reference"]
        self._tally: Tally | None = None
        self._habits = Habits(engine)
        self._step, self._source, self._present = 0, "", set[str]()

    @cached_property
    def _schema(self) -> Schema:
        return schema_of(self._engine.description)

    def add(self, table: Table, columns: Mapping[str, Column], coded: Coded) -> None:
        self._source = table.source
        self._habits.add(coded)
        if self._reference and not self._tally and len(coded) >= _FEWEST_RECORDS:
            self._tally, self._step = Tally(completed(self._reference)), -(-len(coded) // _A_BLOCK)
        if self._tally:
            coder, chance = self._engine.coder, np.random.default_rng(self._tally.records)
            rows = np.sort(chance.choice(len(coded), len(coded) // self._step, replace=False))
            rows = rows[holds_record(table.take(rows), self._schema)]
            self._tally.add(of_inputs(coder, columns, coded, rows), chance.random(len(rows)))
            self._present = {n for n, q in coder.questions.items() if columns.keys() & q["columns"]}
            self._present.update(*(figure_names(x) for x in coder.arrays if x.name in columns))

    def check(self, how: str) -> None:
        """``how`` spells the choice of a reading of gaps, ``{}``, for the caller's user."""
        self._habits.check(how)
        self._warn()

    def _warn(self) -> None:
        """Warn of gross shifts, except in absent columns and in gaps that are ignored."""
        ignoring = self._engine.gaps == "ignored"
        changes = [
            change
            for change in (self._tally.changes(_CHANCE, LARGE) if self._tally else ())
            if change.alarm and change.measure["name"] in self._present
            if not (ignoring and change.measure["kind"] == "gaps")
        ]
        if not changes:
            return
        changes.sort(key=lambda change: -change.shift.moved)
        said = [str(Wording(change, self._schema)) for change in changes[:_MOST_SAID]]
        said += [f"{len(changes) - _MOST_SAID} more"] * (len(changes) > _MOST_SAID)
        message = (
            f"{self._source} is far from the records that the model learned from, so its "
            f"predictions may be wrong. {'. '.join(said)}. `plugdx monitor` says more"
        )
        warnings.warn(message, DataWarning, stacklevel=4)
