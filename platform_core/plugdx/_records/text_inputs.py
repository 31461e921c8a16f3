"""The ways in which a note can be coded, and the fitting of their vocabularies."""

import json
from collections.abc import Callable, Mapping
from hashlib import sha256
from typing import Any, Literal, cast

from pydantic import Field, NonNegativeInt, PositiveInt, computed_field

from plugdx_runtime import UserError
from plugdx_runtime.internal.cells import spell
from plugdx_runtime.internal.manifest import TextEntry
from plugdx_runtime.internal.text import (
    RESERVED,
    ConceptFinder,
    Reader,
    normal,
    open_tokenizer,
    terms,
    tokens,
)

from .._plugins.options import ConfigPath, Options
from .._tables import read_table
from .training_notes import TrainingNotes

FEWEST_PATIENTS = 3
"""No vocabulary holds a word that fewer patients used."""


class TextInput(Options):
    """How a text encoder wants its notes. It is stored as data, so a device needs no plugin."""

    limit: PositiveInt = 20_000
    """The most tokens read of one note. A longer note is flagged as cut."""

    def _settings(self, notes: TrainingNotes) -> dict[str, Any]:
        """Its entry in the manifest, with what the training notes decide."""
        unused: dict[str, Any] = {"min_count": 0, "apart": [], "cues": {}, "unknown": None}
        return unused | self.model_dump(mode="json")

    def _fit(self, notes: TrainingNotes) -> Any:
        """The content of the vocabulary file."""
        raise NotImplementedError


class _Counted(TextInput):
    """An input whose vocabulary comes from the training notes."""

    min_count: PositiveInt = FEWEST_PATIENTS
    """An entry must occur in the notes of this many patients, because a rare word can identify
    a person. Training raises it to the config's ``min_count``, which is at least 3."""
    size: PositiveInt = 200_000
    """The most entries kept, commonest first."""

    def _commonest(self, patients: Mapping[str, int], what: str = "word") -> list[str]:
        """The vocabulary, from the number of patients whose notes have each entry."""
        common = sorted((-n, entry) for entry, n in patients.items() if n >= self.min_count)
        if not common:
            raise UserError(
                f"no {what} occurs in the training notes of {self.min_count} patients. Check that "
                "'text' and 'patient' name the right columns, or add more notes"
            )
        return [*RESERVED, *(entry for _, entry in common[: self.size])]


class WordInput(_Counted):
    """An input that is made of a note's words."""

    contexts: bool = False
    """Read the words of a denied, family or hypothetical mention as other words, such as
    ``fever:denied``, unless the training notes show that their coders code such mentions."""

    def _settings(self, notes: TrainingNotes) -> dict[str, Any]:
        apart = list(self._apart(notes))
        return super()._settings(notes) | {"apart": apart, "cues": notes.cues if apart else {}}

    def _apart(self, notes: TrainingNotes) -> tuple[str, ...]:
        return notes.uncoded_contexts if self.contexts else ()

    def _reader(self, notes: TrainingNotes) -> Callable[[int], list[str]]:
        """A function that gives the tokens of the note in a row."""
        read = Reader(self._apart(notes), notes.cues)
        return lambda row: read(notes.texts[row])[: self.limit]


class Tokens(WordInput):
    """Words and punctuation marks, in order."""

    kind: Literal["tokens"] = "tokens"

    def _fit(self, notes: TrainingNotes) -> Any:
        return self._commonest(notes.count_patients(self._reader(notes)))


class Terms(WordInput):
    """Each distinct term with its count. Words are always terms."""

    kind: Literal["terms"] = "terms"
    pairs: bool = False
    """Adjacent words with no punctuation between them, listed as ``no effusion``."""
    fragments: NonNegativeInt = 0
    """Each run of this many characters of ``<word>``, listed as ``#<effu``; 0 for none."""
    opening: NonNegativeInt = 0
    """An occurrence within this many tokens of the start counts ``opening_count`` times."""
    opening_count: PositiveInt = 5

    def _fit(self, notes: TrainingNotes) -> Any:
        text, read = cast(TextEntry, self.model_dump()), self._reader(notes)
        return self._commonest(notes.count_patients(lambda row: terms(read(row), text)))


class Concepts(_Counted):
    """Each distinct concept with its count."""

    kind: Literal["concepts"] = "concepts"
    term_list: ConfigPath | None = None
    """A table with the column ``term``, and ``concept`` if it has synonyms. Without one, a note is
    a list of concept ids, with spaces, commas, semicolons or ``|`` between them."""

    def _fit(self, notes: TrainingNotes) -> Any:
        phrases = self._phrases()
        finder = ConceptFinder(phrases)
        found = notes.count_patients(
            lambda row: finder.find(finder.split(notes.texts[row])[: self.limit])
        )
        return {"entries": self._commonest(found, "concept"), "phrases": phrases}

    def _phrases(self) -> dict[str, str]:
        if self.term_list is None:
            return {}
        table = read_table(self.term_list, expect=["term"])
        if not (column := table.find("term")):
            raise UserError(f"{self.term_list} needs a header with the column 'term'")
        terms, concepts = (
            map(spell, table.cells(name)) for name in (column, table.find("concept") or column)
        )
        phrases: dict[str, str] = {}
        for term, concept in zip(terms, concepts, strict=True):
            if not (phrase := " ".join(tokens(term))):
                continue
            concept = normal(concept) if concept and concept != term else phrase
            if phrases.setdefault(phrase, concept) != concept:
                raise UserError(
                    f"{self.term_list}: the term '{term}' stands for both '{phrases[phrase]}' "
                    f"and '{concept}'; keep one"
                )
        if not phrases:
            raise UserError(f"{self.term_list} lists no term")
        return phrases


class Pieces(TextInput):
    """A pretrained model's word pieces in order, with no special tokens. Ids are moved up by 2."""

    kind: Literal["pieces"] = "pieces"
    tokenizer: str = Field(exclude=True, repr=False)
    """The content of a Hugging Face ``tokenizer.json``. It goes into the vocabulary file."""
    unknown: str | None = None
    """The piece that stands for anything unknown."""

    @computed_field
    def digest(self) -> str:
        """Only encoders with the same tokenizer share an input."""
        return sha256(self.tokenizer.encode()).hexdigest()

    def _fit(self, notes: TrainingNotes) -> Any:
        definition = json.loads(self.tokenizer)
        by_id = {i: piece for piece, i in open_tokenizer(definition).get_vocab().items()}
        entries = [*RESERVED, *(by_id.get(i, "") for i in range(max(by_id) + 1))]
        return {"entries": entries, "tokenizer": definition}
