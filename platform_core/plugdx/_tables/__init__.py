"""The one reader and the one writer of users' tables."""

from ._attached import Attached, Source
from ._drafts import drafting, write_files
from ._header import matching
from ._inference import Inference
from ._letters import doubtful_letters
from ._lines import read_lines
from ._options import ReadOptions
from ._read import read_table, stream_table
from ._responses import read_answers
from ._several import REFERENCE, holds_notes
from ._stacked import stack_tables, table_of_rows
from ._table import Table
from ._write import check_format, write_table

__all__ = [
    "REFERENCE",
    "Attached",
    "Inference",
    "ReadOptions",
    "Source",
    "Table",
    "check_format",
    "doubtful_letters",
    "drafting",
    "holds_notes",
    "matching",
    "read_answers",
    "read_lines",
    "read_table",
    "stack_tables",
    "stream_table",
    "table_of_rows",
    "write_files",
    "write_table",
]
