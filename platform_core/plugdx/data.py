"""The contract of a dataset plugin, and the reader that it can use. Imports no torch."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from pandas import DataFrame

from plugdx_runtime.internal.cells import NOTHING, fold, unit_conversion, unit_name
from plugdx_runtime.internal.manifest import Field, Layout, Tree

from ._plugins.lookup import Configured, choose
from ._plugins.options import ConfigPath, Names, Options, Plugin
from ._records.assigned import assign_codes, gather_codes
from ._records.codes import Code, CodeList, Spellings, check_code_systems, read_codes
from ._records.config_draft import Draft, InitRequest
from ._records.cues import read_cues
from ._records.expressions import Functions, parse_expression
from ._records.inputs import InputConfig
from ._records.later import load_later
from ._records.outcomes import set_up, target_columns
from ._records.patients import find_patients
from ._records.records import listed
from ._records.rules import resolve_rules
from ._records.schema import Question, Schema
from ._records.spans import Span, assign_spans
from ._tables import (
    Attached,
    Inference,
    ReadOptions,
    Source,
    Table,
    check_format,
    matching,
    read_answers,
    read_table,
    stack_tables,
    stream_table,
    table_of_rows,
    write_files,
    write_table,
)

__all__ = [
    "NOTHING",
    "Attached",
    "Code",
    "CodeList",
    "ConfigPath",
    "Data",
    "Dataset",
    "Draft",
    "Field",
    "Functions",
    "Inference",
    "InitRequest",
    "InputConfig",
    "Layout",
    "Names",
    "Options",
    "Question",
    "ReadOptions",
    "Schema",
    "Source",
    "Span",
    "Spellings",
    "Table",
    "Tree",
    "assign_codes",
    "assign_spans",
    "check_code_systems",
    "check_format",
    "find_patients",
    "fold",
    "gather_codes",
    "listed",
    "load_dataset",
    "matching",
    "parse_expression",
    "read_answers",
    "read_codes",
    "read_cues",
    "read_table",
    "resolve_rules",
    "stack_tables",
    "stream_table",
    "table_of_rows",
    "target_columns",
    "unit_conversion",
    "unit_name",
    "write_files",
    "write_table",
]


@dataclass(frozen=True)
class Data:
    """Records as raw cells, and the schema that says how to read them."""

    schema: Schema
    train: Table | DataFrame
    valid: Table | DataFrame | None = None
    """Held out for stopping, blending, calibration and thresholds. Without it, folds are."""
    tests: Mapping[str, Table | DataFrame] = field(default_factory=dict)
    """Only ever scored, each under its own name."""
    left_out: Mapping[str, str] = field(default_factory=dict)
    """For ``init`` to show: a column -> why it is no question."""
    remarks: Sequence[str] = ()
    """And what else is worth a look."""
    settings: Mapping[str, object] = field(default_factory=dict)
    """Options of the dataset that ``init`` writes into the config. A remark says why."""


class Dataset(Plugin):
    """Gives records and a schema. Splits, scaling and vocabularies belong to the core."""

    @classmethod
    def reads_form(cls, form: Path) -> bool:
        """Whether ``plugdx init --form`` should pick it, and give it the file as ``form``.

        Args:
            form: A file of any kind.

        >>> plugdx.data.Dataset.reads_form("visits.csv")
        False
        """
        return False

    @classmethod
    def example_files(cls) -> Mapping[str, str | DataFrame]:
        """Configs and records to try it on, by file name, which ``plugdx demo`` writes out.

        A table is written as CSV. Give only synthetic or public records.

        >>> class Triage(plugdx.data.Dataset):
        ...     @classmethod
        ...     def example_files(cls):
        ...         config = "{pipeline: modn, data: {type: triage, train: triage.csv}}"
        ...         return {"triage.yaml": config, "triage.csv": pd.DataFrame({"temp": [37, 39]})}
        """
        return {}

    @classmethod
    def draft_config(cls, request: InitRequest) -> Draft | None:
        """The config that ``plugdx init`` should write, or None if the file is not of its kind.

        The installed datasets are asked in turn, with the built-in ones last.

        Args:
            request: The file, which becomes the option ``train``, and what the user said of it.

        >>> from plugdx.data import Dataset, Draft, InitRequest
        >>> class Triage(Dataset):
        ...     @classmethod
        ...     def draft_config(cls, request):
        ...         if request.data.suffix != ".triage":
        ...             return None
        ...         records = len(request.data.read_text().splitlines())
        ...         return Draft(request, records, keys={"targets": request.targets})
        >>> Triage.draft_config(InitRequest(Path("visits.csv"))) is None
        True
        """
        return None

    @classmethod
    def read_later(
        cls, options: Mapping[str, Any], source: Path | DataFrame, read: Callable[[], Table]
    ) -> Table | DataFrame | None:
        """The records of a file that is given to a trained model, with or without their labels.

        By default the dataset is loaded with the file in place of its training file, if an option
        names that. Return None where a later file has the model's own columns already.

        Args:
            options: As the model stored them, so a path is only a file's name.
            source: What was given to ``predict``, ``evaluate``, ``monitor`` or the like.
            read: Reads it as a plain table, under the user's options for reading.

        >>> class Celsius(plugdx.data.Dataset):
        ...     @classmethod
        ...     def read_later(cls, options, source, read):
        ...         table = read()
        ...         return table.with_columns({"temp": (table.numbers("temp") - 32) / 1.8})
        """
        return load_later(cls, options, source)

    def load(self) -> Data:
        """Read the records, and describe them.

        >>> from plugdx.data import Data, Dataset, Question, Schema
        >>> class Fevers(Dataset):
        ...     def load(self):
        ...         questions = [Question(name="temp", kind="numeric")]
        ...         schema = Schema(questions=questions, labels=["dx_malaria"])
        ...         return Data(schema, pd.read_csv("visits.csv"))
        >>> Fevers(Fevers.Options()).load().schema.input_columns
        ['temp']
        """
        raise NotImplementedError


def load_data(dataset: Configured[Dataset], parent: Schema | None = None) -> Data:
    """A dataset's records, with their outcome set up, for ``adapt`` as the ``parent``'s is."""
    data = dataset.build().load()
    return replace(data, schema=set_up(data.schema, data.train, parent))


def load_dataset(keys: Mapping[str, Any]) -> Data:
    """What a config's ``data`` gives to training, with its outcome fitted to the records.

    Args:
        keys: The dataset's ``type`` and its options. Paths are relative to the working folder.

    >>> keys = {"type": "table", "train": "visits.csv", "targets": "dx_*"}
    >>> plugdx.data.load_dataset(keys).schema.labels
    ('dx_malaria', 'dx_pneumonia')
    """
    return load_data(choose("dataset", keys))
