"""The training notes of one text question, and what they show of how to read them."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from plugdx_runtime.internal import (
    ABSENT,
    Column,
    Cues,
    Marker,
    Reader,
    builtin_cues,
    is_word,
    join_fields,
)

from .records import Records
from .schema import Schema, entry_of

_SAMPLE = 1000  # notes, for each of the decisions below
_TELLING_NOTES = 5  # with both a word and a label, before the word counts as a mention of it
_ENOUGH_MENTIONS = 8
_RIDGE = 1.0


@dataclass(frozen=True)
class TrainingNotes:
    """What a text input is fitted on."""

    texts: Sequence[str]
    #: ``[note, label]``: 1, 0, or NaN where unknown.
    targets: NDArray[np.float32] = field(default_factory=lambda: np.empty((0, 0), np.float32))
    patients: Column = field(default_factory=lambda: np.empty(0))
    cues: Cues = field(default_factory=builtin_cues)
    #: The words of the coders' spans, and the names and synonyms of the codes.
    marked: Sequence[str] = ()
    names: Sequence[str] = ()
    _openings: dict[tuple[int, int], bool] = field(default_factory=dict)

    @classmethod
    def of(cls, records: Records, schema: Schema, name: str) -> Self:
        question = next(question for question in schema.questions if question.name == name)
        labels, spans = set(schema.labels), () if records.spans is None else records.spans
        return cls(
            join_fields(entry_of(question), records.columns, len(records)),
            records.targets,
            records.patients,
            builtin_cues() if schema.cues is None else schema.cues,
            [span.text for span in chain(*spans)],
            [name for c in schema.codes if c.label in labels for name in (c.name, *c.synonyms)],
        )

    @cached_property
    def _sample(self) -> NDArray[np.intp]:
        """One note of a patient, so that no decision rests on knowing a patient again."""
        firsts = np.unique(self.patients.astype(str), return_index=True)[1]
        return np.sort(np.random.default_rng(0).permutation(np.sort(firsts))[:_SAMPLE])

    @cached_property
    def uncoded_contexts(self) -> tuple[str, ...]:
        """Of denied, family and hypothetical mentions: the kinds that are not shown to be coded.

        A word mentions a label if most notes that affirm the word carry it. Coders code a context
        if its mentions raise a label's chance at least half as far as affirmed ones do.
        """
        marker = Marker(self.cues)
        notes = [marker.mark(self.texts[row]) for row in self._sample]
        words = {context: [set[str]() for _ in notes] for context in (*ABSENT, "")}
        for row, note in enumerate(notes):
            for token, context in zip(note.tokens, note.contexts, strict=True):
                words.get(context, words[""])[row].add(token)
        ids = _numbered(filter(is_word, chain(*words[""])))
        affirmed, targets = _counted(map(Counter, words[""]), ids), self.targets[self._sample]
        carried = targets == 1
        both = (affirmed.T @ csr_array(carried.astype(float))).tocoo()
        chance, usual = both.data / (affirmed.sum(axis=0)[both.row] + 2), carried.mean(axis=0)
        tells = (both.data >= _TELLING_NOTES) & (2 * chance >= 1 + usual[both.col])
        telling = csr_array((chance[tells], (both.row[tells], both.col[tells])), both.shape)
        unaffirmed = ((affirmed @ telling).toarray() == 0) & ~np.isnan(targets)
        otherwise = (carried & unaffirmed).sum(axis=0) / unaffirmed.sum(axis=0).clip(min=1)

        def is_coded(context: str) -> bool:
            having = _counted(map(Counter, words[context]), ids)
            mentions = (having @ telling.sign()).toarray()
            rows, labels = np.nonzero(unaffirmed & (mentions > 0))
            as_affirmed = (having @ telling).toarray()[rows, labels] / mentions[rows, labels]
            halfway = (as_affirmed + otherwise[labels]).sum() / 2
            return len(rows) >= _ENOUGH_MENTIONS and carried[rows, labels].sum() >= halfway

        return tuple(context for context in ABSENT if not is_coded(context))

    def favour_opening(self, tokens: int, count: int) -> bool:
        """Whether held-out notes are coded better if their first tokens count several times."""
        if (tokens, count) not in self._openings:
            self._openings[tokens, count] = self._try_opening(tokens, count)
        return self._openings[tokens, count]

    def _try_opening(self, tokens: int, count: int) -> bool:
        """Ridge regression on words gives each note's error when it is held out, in closed form.

        The errors must fall by twice their standard error, as a letterhead can only do harm.
        """
        read = Reader((), {})
        notes = [read(self.texts[row]) for row in self._sample]
        ids = _numbered(filter(is_word, chain(*notes)))
        whole, opening = (
            _counted((Counter(n[:end]) for n in notes), ids) for end in (None, tokens)
        )
        rarity = 1 + np.log((1 + len(notes)) / (1 + whole.sign().sum(axis=0)))
        targets = self.targets[self._sample]
        known, carried = ~np.isnan(targets), np.nan_to_num(targets)
        centred = known * (carried - carried.sum(axis=0) / known.sum(axis=0).clip(min=1))

        def errors(counts: csr_array) -> NDArray[np.float64]:
            values = csr_array(
                (1 + np.log(counts.data), counts.indices, counts.indptr), counts.shape
            )
            values = (values * rarity).tocsr()
            similar = (values @ values.T).toarray()
            lengths = np.sqrt(similar.diagonal()).clip(min=1e-9)
            inverse = np.linalg.inv(
                similar / np.outer(lengths, lengths) + _RIDGE * np.eye(len(notes))
            )
            return np.square(inverse @ centred / inverse.diagonal()[:, None]).sum(axis=1)

        gains = errors(whole) - errors(whole + (count - 1) * opening)
        return bool(gains.mean() > 2 * gains.std() / np.sqrt(len(gains)))


def _numbered(words: Iterable[str]) -> dict[str, int]:
    return {word: number for number, word in enumerate(sorted(set(words)))}


def _counted(notes: Iterable[Mapping[str, int]], ids: Mapping[str, int]) -> csr_array:
    """``[note, word]``."""
    rows = [{ids[word]: count for word, count in note.items() if word in ids} for note in notes]
    counts = np.fromiter(chain.from_iterable(row.values() for row in rows), float)
    starts = np.cumsum([0, *map(len, rows)])
    return csr_array((counts, np.fromiter(chain(*rows), np.int32), starts), (len(rows), len(ids)))
