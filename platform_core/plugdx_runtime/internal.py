"""What ``plugdx`` and its exporters use of the runtime. It may change in any release."""

from ._answers import Categorical, Column, category_key, distinct_cells
from ._branching import Branching, Followed
from ._cells import (
    LARGEST,
    NOTHING,
    TWO_WAY,
    boolean,
    category,
    doubtful_letters,
    fold,
    number,
    numeral,
    says_nothing,
    spell,
)
from ._certificate import sure_labels, uncertified
from ._coding import Coded, Coder, Feed, Rows, join_fields, pad
from ._consultation import consulting
from ._engine import Engine
from ._entries import (
    DataEntry,
    Description,
    Familiar,
    Keys,
    Manifest,
    NetworkEntry,
    PluginEntry,
    QuestionEntry,
    Record,
    SchemaEntry,
    Scores,
    SketchEntry,
    TextEntry,
)
from ._evidence import evidence
from ._gaps import GAINS_GRAPH, IGNORED_GRAPH, Gaps, RunGraph, asked
from ._headers import Field, Layout
from ._identity import fingerprint, identity_columns
from ._information import selective_questions
from ._layout import Arranger
from ._manifest import FORMAT_VERSION, GRAPH, MANIFEST, checksum, file_hash, runtime_files
from ._mentions import ABSENT, ROLES, Cues, Marker, builtin_cues, cue_file, merged_cues
from ._model import engine_of
from ._order import AskingOrder
from ._outcome import COVERAGE, Decision, OneDiagnosis, differentials
from ._phrases import LOOSE, PhraseVocabulary, phrases, sentences
from ._planning import MIN_GAIN, Plan, Planner
from ._reading import Reader, reading_once
from ._responses import flat_response, is_response
from ._rules import impossible
from ._session import Device
from ._synthetic import feed_of, make_records, random_answers
from ._text import (
    RESERVED,
    ConceptFinder,
    TextCoder,
    entries_by_id,
    open_tokenizer,
    terms,
)
from ._tokens import is_word, normal, tokens
from ._trees import DEPTH, Tree, equal, references

__all__ = [
    "ABSENT",
    "COVERAGE",
    "DEPTH",
    "FORMAT_VERSION",
    "GAINS_GRAPH",
    "GRAPH",
    "IGNORED_GRAPH",
    "LARGEST",
    "LOOSE",
    "MANIFEST",
    "MIN_GAIN",
    "NOTHING",
    "RESERVED",
    "ROLES",
    "TWO_WAY",
    "Arranger",
    "AskingOrder",
    "Branching",
    "Categorical",
    "Coded",
    "Coder",
    "Column",
    "ConceptFinder",
    "Cues",
    "DataEntry",
    "Decision",
    "Description",
    "Device",
    "Engine",
    "Familiar",
    "Feed",
    "Field",
    "Followed",
    "Gaps",
    "Keys",
    "Layout",
    "Manifest",
    "Marker",
    "NetworkEntry",
    "OneDiagnosis",
    "PhraseVocabulary",
    "Plan",
    "Planner",
    "PluginEntry",
    "QuestionEntry",
    "Reader",
    "Record",
    "Rows",
    "RunGraph",
    "SchemaEntry",
    "Scores",
    "SketchEntry",
    "TextCoder",
    "TextEntry",
    "Tree",
    "asked",
    "boolean",
    "builtin_cues",
    "category",
    "category_key",
    "checksum",
    "consulting",
    "cue_file",
    "differentials",
    "distinct_cells",
    "doubtful_letters",
    "engine_of",
    "entries_by_id",
    "equal",
    "evidence",
    "feed_of",
    "file_hash",
    "fingerprint",
    "flat_response",
    "fold",
    "identity_columns",
    "impossible",
    "is_response",
    "is_word",
    "join_fields",
    "make_records",
    "merged_cues",
    "normal",
    "number",
    "numeral",
    "open_tokenizer",
    "pad",
    "phrases",
    "random_answers",
    "reading_once",
    "references",
    "runtime_files",
    "says_nothing",
    "selective_questions",
    "sentences",
    "spell",
    "sure_labels",
    "terms",
    "tokens",
    "uncertified",
]
