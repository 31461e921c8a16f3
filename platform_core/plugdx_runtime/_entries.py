"""The shapes of a manifest's entries. A key is optional only where a kind has no use for it."""

from collections.abc import Mapping
from typing import Any, Literal, NotRequired, TypeAlias, TypedDict

MANIFEST = "manifest.json"
GRAPH = "model.onnx"

Record = Mapping[str, Any]
"""One patient's cells, by column."""
Keys = Mapping[str, Any]
"""A config, or a part of one, as it is written."""
Scores = dict[str, Any]
"""Scores by name, and under ``labels`` each label's own."""
Tree: TypeAlias = float | str | list[Any] | None
"""A condition or calculation, as data."""


class Field(TypedDict):
    """A column that an export may have."""

    name: str
    headers: NotRequired[list[str]]
    """What else it may be headed, such as its wording in each language."""
    unread: NotRequired[bool]
    """Its cells matter to no question or label."""
    choices: NotRequired[dict[str, list[str]]]
    """Code -> the names that may stand for it."""
    missing: NotRequired[list[str]]
    """For a field with ticks or summaries: the cells that mean no answer."""
    other: NotRequired[str]
    """The code that stands for any text that is no choice."""
    ticks: NotRequired[dict[str, str]]
    """For a multiple choice: code -> the field that says whether it was chosen."""
    unanswered: NotRequired[list[str]]
    """For a multiple choice: the fields whose tick says that it has no answer."""
    summaries: NotRequired[dict[str, str]]
    """For a number with several answers in a record: the fields of their ``min`` and ``max``."""
    entries: NotRequired[list[str]]
    """For the count of a repeating group: the fields that show that it has an entry."""
    units: NotRequired[list[str]]
    """The form's own spellings of its unit, of which the first is the question's."""
    instrument: NotRequired[str]
    """The part of the form that it is filled in with."""


class Visits(TypedDict):
    """How a patient's rows belong together. Each of the first three is a field's name."""

    patient: str
    event: str
    repeat: str
    joined: dict[str, Literal["patient", "event"]]
    """Instrument -> what it is filled in once for."""
    earlier: dict[str, list[str]]
    """Event -> the events that surely come before it, whose instruments it may be joined with."""
    baseline: list[str]
    """The instruments of the first event, which alone are joined to an event that is not known."""
    closing: list[str]
    """The instruments that come after the repeats of their own event, and so do not join them."""
    labels: list[str]
    """The fields that hold the outcome. They join a row whenever they were filled in."""


class Layout(TypedDict):
    """The shape of a form's exports."""

    fields: list[Field]
    """In the form's order, which tells apart those that share a header."""
    groups: NotRequired[list[str]]
    """If present, a header may start with groups, such as these."""
    visits: NotRequired[Visits]
    statuses: NotRequired[dict[str, str]]
    """Instrument -> the field that is 0 until it is complete. Its ticks are 0 even if unopened."""


class Questionnaire(TypedDict):
    """What a QuestionnaireResponse needs in order to fit the model's FHIR Questionnaire."""

    url: str | None
    """Its canonical link, with ``|version`` if it has one."""
    items: dict[str, Keys]
    """By ``linkId`` and in order: each item's ``type``, ``parent``, ``answers`` and ``unit``."""


# The classes from here are written by tools/manifest_types.py, from plugdx.data.Schema.


class SeriesEntry(TypedDict):
    name: str
    code: str | None
    units: dict[str, tuple[float, float]]
    usual: tuple[float, float]


class FeatureRange(TypedDict):
    mean: list[float]
    scale: list[float]
    limit: float


class CodingEntry(TypedDict):
    layout: Literal["exact", "trace", "picture", "timed"]
    shape: list[int]
    rate: float | None
    channels: list[str]
    series: list[SeriesEntry]
    ignored: list[str]
    at: str | None
    until: float | None
    span: tuple[float, float] | None
    parts: list[str]
    figures: list[str]
    graph: str | None
    features: list[int]
    familiar: FeatureRange | None
    gain: float


class QuestionEntry(TypedDict):
    name: str
    kind: str
    options: Keys
    form: Literal["number", "category", "tokens", "array"]
    columns: list[str]
    missing: list[str]
    aliases: list[str]
    synonyms: dict[str, str]
    blank: str | None
    wording: str | None
    unit: str | None
    choices: dict[str, str]
    cost: float
    level: int
    hint: str | None
    group: str | None
    whole: bool
    entered_codes: list[str]
    choice_lists: list[Keys]
    choice_order: list[str]
    translations: dict[str, Keys]
    multiple: Keys | None
    when: Tree
    calculation: Tree
    apply_rate: float
    required: bool | None
    danger: list[str] | dict[Literal["below", "above"], float]
    min: float | None
    max: float | None
    answer_rate: float
    selective: bool
    categories: list[str]
    yes_no: bool
    mean: float
    scale: float
    quantiles: list[float]
    limits: tuple[float, float]
    usual: tuple[float, float] | None
    coding: CodingEntry | None
    unit_factors: dict[str, tuple[float, float]]


class SchemaEntry(TypedDict):
    questions: list[QuestionEntry]
    labels: list[str]
    outcome: Keys | None
    target_columns: list[str]
    label_column: str | None
    separator: str
    label_patterns: list[str]
    groups: dict[str, str]
    names: dict[str, str]
    weights: dict[str, float]
    threshold_rules: dict[str, Literal["f1", "micro_f1"] | float | Keys]
    retired: dict[str, list[str]]
    cues: dict[str, list[str]] | None
    min_gain: float
    exclusive: bool
    id: str | None
    patient: str | None
    patient_inferred: bool
    ignored: list[str]
    reading: Keys
    language: str | None
    layout: Layout | None
    translated_names: dict[str, dict[str, str]]
    dates: dict[str, Keys]
    questionnaire: Questionnaire | None


# The written classes end here.


class Familiar(TypedDict):
    """How many of a note's distinct words the model must know, and what share of them."""

    words: int
    share: float


class TextEntry(TypedDict):
    """How one text input is coded. The optional keys belong to the kind ``terms``."""

    name: str
    question: str
    vocabulary: str
    kind: str
    limit: int
    min_count: int
    pairs: NotRequired[bool]
    fragments: NotRequired[int]
    apart: list[str]
    cues: dict[str, list[str]]
    opening: NotRequired[int]
    opening_count: NotRequired[int]
    unknown: str | None
    familiar: Familiar | None


class IgnoredEntry(TypedDict):
    """The reading of gaps in which having asked says nothing."""

    thresholds: list[float]
    part: Keys
    """The gap correction, with its options."""


class Measure(TypedDict):
    """One figure of some records, as counts in bins. A suppressed count is None."""

    kind: str
    name: str
    """A question's or a label's."""
    counts: list[int | None]
    edges: NotRequired[list[float]]
    median: NotRequired[float]
    categories: NotRequired[list[int]]
    """The places of a question's common categories."""
    sides: NotRequired[dict[str, list[float]]]
    """For two questions, the least and greatest answer on one side of each."""


class Reference(TypedDict):
    """The figures that new records are held against."""

    measures: list[Measure]
    repeats: float
    """By how much the counts overstate their evidence, as a patient may have several records."""
    absent: list[str]
    """The model's columns that the records lacked."""


class OutcomeEntry(TypedDict):
    """What a model predicts. With no ``columns`` its outputs are given as they are, as labels."""

    type: str
    title: str
    columns: list[Keys]
    """The outputs of ``columns.onnx``: each one's name, title, kind, unit, and if it is main."""
    display: Keys


class Description(TypedDict):
    """All that predicting needs beside the graph and the vocabularies."""

    pipeline: str
    schema: SchemaEntry
    outcome: OutcomeEntry
    texts: list[TextEntry]
    thresholds: list[float]
    cutoff: float | None
    coverage: float
    sure: float | None
    most_sure: int | None
    decoded: dict[str, tuple[int, int]]
    ignored: IgnoredEntry | None
    learned: bool
    reference: Reference | None
    certificate: Keys | None


class PluginEntry(TypedDict):
    kind: str
    name: str
    package: str
    version: str


class SketchEntry(TypedDict):
    """Noisy counts: ``counters`` as signed bytes in base 64, and the records that occur twice."""

    counters: str
    pairs: int


class DataEntry(TypedDict):
    digest: str
    records: int
    patients: int
    questions: int
    sketch: SketchEntry | None
    positives: dict[str, int] | None


class CodingRule(TypedDict):
    """A change of coding practice that ``adapt`` learned. The graph applies it."""

    label: str
    give: bool
    """Whether it gives the label, or takes it away."""
    probability: float
    """The least that the label then has, or the most."""
    text: str
    """The text input whose vocabulary has ``terms`` and ``unless``."""
    terms: list[str]
    """It applies to a note that has any of these, if it has no ``code``."""
    code: str | None
    """It applies to a note that is given this label."""
    unless: list[str]
    """It does not apply to a note that has any of these terms."""
    notes: int
    """The number of corrections that it was learned from."""


class NetworkEntry(TypedDict):
    members: list[Keys]
    blend: list[float]
    abstention: Keys
    coding_rules: list[CodingRule]


class SiteEntry(TypedDict):
    """How one site's variant differs from a model that was trained across sites."""

    folder: str
    """Where its graphs and weights are."""
    manifest: Keys
    config: Keys
    schema: Keys
    questions: list[Keys]


class Manifest(Description):
    format_version: int
    plugdx: str
    config: Keys
    network: NetworkEntry
    plugins: list[PluginEntry]
    data: dict[str, DataEntry]
    scores: dict[str, Scores]
    run: str | None
    files: dict[str, str]
    checksum: str
    known_as: dict[str, str]
    """For a model from an earlier format: the hash of its upgraded content -> its fingerprint."""
    sites: dict[str, SiteEntry]
    parent: Keys | None
    adaptation: Keys | None
    int8: Mapping[str, float] | None
