"""The configs of a comparison: named, proved to share their records, and split."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from pandas import DataFrame, Series

from plugdx.commands import ConfigSource
from plugdx.data import Table, read_table
from plugdx.inputs import category
from plugdx.outcomes import Array
from plugdx.records import Records
from plugdx.training import Candidate
from plugdx_runtime import UserError

from .._groups import categories
from .protocol import Split


class Entrant(Candidate):
    """A candidate with the name that it has in the comparison."""

    def __init__(self, name: str, config: ConfigSource, overrides: Sequence[str]) -> None:
        super().__init__(config, overrides)
        self.name = name

    def groups(self, table: Table | DataFrame, column: str) -> tuple[list[str], Array]:
        """The values of a column of the training or validation table, and each row's place."""
        reading = self.data.schema.reading
        table = table if isinstance(table, Table) else read_table(table, reading)
        return categories(table, column, reading.missing_codes(column))

    def parts(self, split: Split, column: str | None) -> tuple[Records, Records | None, Records]:
        """Training, validation and test records. No test patient or group is in the other two."""
        train, test = self.records.take(split.train), self.records.take(split.test)
        if self.valid is None or self.data.valid is None:
            return train, None, test
        tested = set(test.patients) if self.data.schema.patient else set()
        kept = np.array([patient not in tested for patient in self.valid.patients])
        if column:
            names, places = self.groups(self.data.valid, column)
            kept &= np.array([category(n) != category(split.group) for n in names])[places]
        return train, self.valid.take(kept) if kept.any() else None, test


def read_candidates(
    configs: Sequence[ConfigSource] | Mapping[str, ConfigSource], overrides: Sequence[str]
) -> list[Entrant]:
    """Every config is checked before any is trained."""
    named = dict(configs) if isinstance(configs, Mapping) else _named(configs)
    if not named:
        raise UserError("there is no config to compare")
    candidates = []
    for name, config in named.items():
        candidates.append(Entrant(name, config, overrides))
        _require_same_records(candidates[0], candidates[-1])
    return candidates


def _named(configs: Sequence[ConfigSource]) -> dict[str, ConfigSource]:
    """Name each config by its file's stem, and add its position if stems repeat."""
    stems = ["config" if isinstance(c, Mapping) else Path(c).stem for c in configs]
    return {
        stem if stems.count(stem) == 1 else f"{stem} {place}": config
        for place, (stem, config) in enumerate(zip(stems, configs, strict=True), start=1)
    }


def _require_same_records(first: Entrant, other: Entrant) -> None:
    """Configs may read different questions, but of the same rows, labels and patients."""

    def alike(ours: Array, theirs: Array) -> bool:
        """One config may read as numbers what the other reads as categories."""
        return ours.dtype != theirs.dtype or Series(ours).equals(Series(theirs))

    ours, theirs = first.records, other.records
    shared = ours.columns.keys() & theirs.columns.keys()
    checks = {
        "labels": first.data.schema.labels == other.data.schema.labels
        and type(first.outcome) is type(other.outcome)
        and first.outcome.columns == other.outcome.columns,
        "training records": np.array_equal(ours.targets, theirs.targets, equal_nan=True)
        and all(alike(ours.columns[name], theirs.columns[name]) for name in shared),
        "'patient' columns": first.data.schema.patient == other.data.schema.patient,
    }
    for what in (what for what, same in checks.items() if not same):
        raise UserError(
            f"'{first.name}' and '{other.name}' have different {what}, so they cannot share splits"
        )
