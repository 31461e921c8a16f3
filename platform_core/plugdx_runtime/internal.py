"""What ``plugdx`` and its exporters use of the runtime. It may change in any release."""

from ._answers import Categorical, Column, category_key, distinct_cells
from ._cells import LARGEST, NOTHING, TWO_WAY, boolean, category, fold, number, says_nothing, spell
from ._coding import Coded, Coder, Feed, Rows, join_fields, pad
from ._manifest import FORMAT_VERSION, GRAPH, MANIFEST, checksum, file_hash
from ._session import Device
from ._text import (
    RESERVED,
    ConceptFinder,
    TextCoder,
    entries_by_id,
    normal,
    open_tokenizer,
    terms,
    tokens,
)

__all__ = [
    "FORMAT_VERSION",
    "GRAPH",
    "LARGEST",
    "MANIFEST",
    "NOTHING",
    "RESERVED",
    "TWO_WAY",
    "Categorical",
    "Coded",
    "Coder",
    "Column",
    "ConceptFinder",
    "Device",
    "Feed",
    "Rows",
    "TextCoder",
    "boolean",
    "category",
    "category_key",
    "checksum",
    "distinct_cells",
    "entries_by_id",
    "file_hash",
    "fold",
    "join_fields",
    "normal",
    "number",
    "open_tokenizer",
    "pad",
    "says_nothing",
    "spell",
    "terms",
    "tokens",
]
