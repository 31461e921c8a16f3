"""The contract of a dataset plugin, and the reader that it can use. Imports no torch."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from pandas import DataFrame

from ._plugins.options import ConfigPath, Names, Options, Plugin
from ._records.schema import Question, Schema
from ._tables import ReadOptions, Table, matching, read_table

__all__ = [
    "ConfigPath",
    "Data",
    "Dataset",
    "Names",
    "Options",
    "Question",
    "ReadOptions",
    "Schema",
    "Table",
    "matching",
    "read_table",
]


@dataclass(frozen=True)
class Data:
    """Records as raw cells, and the schema that says how to read them."""

    schema: Schema
    train: Table | DataFrame
    #: Held out for stopping, blending, calibration and thresholds. Without it, folds are.
    valid: Table | DataFrame | None = None
    #: Only ever scored, each under its own name.
    tests: Mapping[str, Table | DataFrame] = field(default_factory=dict)


class Dataset(Plugin):
    """Gives records and a schema. Splits, scaling and vocabularies belong to the core."""

    def load(self) -> Data:
        raise NotImplementedError
