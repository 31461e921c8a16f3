"""The training notes and the vocabulary, as sparse matrices."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain
from typing import Any, Self

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.sparse import csr_array, diags_array, vstack

from plugdx.parts import Batch, Phrases, Slot, State

Array = NDArray[Any]

_BEGINNING = 6  # letters that make a word of a note the same as a word of a name
_ENDING = 3
_SIGNS = frozenset("~&#")  # they tell the kinds of entry apart


def _matrix(cells: Iterable[tuple[int, int]], shape: tuple[int, int]) -> csr_array:
    """A sparse matrix with a 1 in each of these cells."""
    rows, columns = np.array(list(set(cells)), np.int64).reshape(-1, 2).T
    return csr_array((np.ones(len(rows), np.float32), (rows, columns)), shape=shape)


def cells_of(table: csr_array, rows: Array, columns: Array) -> Array:
    return np.asarray(table[rows, columns]) if len(rows) else np.zeros(0, table.dtype)


@dataclass(frozen=True)
class Entries:
    """What the vocabulary and the code list say, before any note is counted."""

    ids: dict[str, int]
    loose: Array
    """``[entry]``: whether its words may stand apart."""
    lengths: Array
    """``[entry]``: how many words it has."""
    forms: Array
    """``[entry]``: a number that those of one length share if their first words end alike."""
    words: csr_array
    """``[entry, word]``: the words of each entry."""
    named_words: csr_array
    """``[label, word]``: the words of each label's names."""
    names: csr_array
    """``[entry, label]``: the entry is one of the label's names."""

    @staticmethod
    def of(slot: Slot) -> "Entries":
        listed = {code.label: (code.name, *code.synonyms) for code in slot.codes}
        return _entries(slot.vocabulary, tuple(listed.get(label, ()) for label in slot.labels))

    def share_in_names(self, entries: Array, labels: Array) -> Array:
        """How much of each entry is in its label's names. A word of many names counts less."""
        if not self.names.nnz:
            return np.zeros(len(entries))
        rarity = np.log((self.names.shape[1] + 1) / (self.named_words.sum(axis=0) + 1)).clip(max=7)
        words = self.words[entries] @ diags_array(rarity)
        return words.multiply(self.named_words[labels]).sum(axis=1) / words.sum(axis=1).clip(min=5)


@lru_cache(1)  # every copy of a member has the same
def _entries(vocabulary: tuple[str, ...], names: tuple[tuple[str, ...], ...]) -> Entries:
    ids = {entry: index for index, entry in enumerate(vocabulary)}
    parts = [entry.split() for entry in vocabulary]
    stems = {Phrases.digest(stem): stem for stem in sorted({*chain(*parts)}) if stem[0] != "@"}
    spelt = [[stems.get(x, x) for x in entry if x not in _SIGNS] or entry for entry in parts]
    lengths = np.fromiter(map(len, spelt), np.int32)
    shapes = zip(spelt, parts, strict=True)
    forms = _numbered([(words[0][-_ENDING:], len(words), len(entry)) for words, entry in shapes])
    columns = _numbered([word[:_BEGINNING] for entry in spelt for word in entry])
    words = csr_array((np.ones(len(columns), np.float32), columns, np.append(0, lengths.cumsum())))
    keys = ((Phrases.for_name(name), label) for label, own in enumerate(names) for name in own)
    named = _matrix(
        ((ids[key], label) for key, label in keys if key in ids), (len(ids), len(names))
    )
    loose = np.array([entry[0] == "~" for entry in parts])
    named_words = (named.T @ words > 0).astype(np.float32).tocsr()
    return Entries(ids, loose, lengths, forms, words, named_words, named)


def _numbered(keys: Sequence[Any]) -> Array:
    numbers = {key: number for number, key in enumerate(dict.fromkeys(keys))}
    return np.fromiter(map(numbers.__getitem__, keys), np.int32)


@dataclass(frozen=True)
class Notes:
    """Some training notes."""

    values: csr_array
    """``[note, entry]``: how often an entry occurs, or for a loose one how much of it."""
    carried: csr_array
    """``[note, label]``: the labels that a note carries."""
    unknown: csr_array
    """``[note, label]``: the labels that are unknown."""
    marked: csr_array
    """``[note, entry * labels + label]``: a coder marked the entry for the label."""
    patients: Array
    """``[note]``: patients are numbered as they first appear."""

    @classmethod
    def of(cls, batches: Iterable[tuple[State, Batch]], slot: Slot, entries: Entries) -> Self:
        places = {label: place for place, label in enumerate(slot.labels)}
        blocks, patients = [], list[int]()
        for state, batch in batches:
            assert state.terms is not None
            values, terms = state.values.cpu().numpy(), state.terms.cpu().numpy()
            rows, at = np.nonzero(values > 0)
            marks = (
                (row, entries.ids[key] * len(places) + places[label])
                for row, spans in enumerate(batch.spans)
                for label, text in spans
                for key in Phrases.for_span(text)
                if key in entries.ids and label in places
            )
            found = csr_array((values[rows, at], (rows, terms[rows, at])), (len(terms), slot.width))
            truth = _sparse((batch.targets > 0) & batch.known), _sparse(~batch.known)
            blocks.append((found, *truth, _matrix(marks, (len(terms), slot.width * len(places)))))
            patients += batch.patients or range(len(patients), len(patients) + len(terms))
        found, carried, unknown, marked = (vstack(x, "csr") for x in zip(*blocks, strict=True))
        return cls(found, carried, unknown, marked, _numbered(patients))

    def __len__(self) -> int:
        return len(self.patients)

    def take(self, rows: Array) -> Self:
        return type(self)(*(part[rows] for part in vars(self).values()))


def _sparse(mask: torch.Tensor) -> csr_array:
    rows, columns = np.divmod(np.flatnonzero(mask.cpu().numpy()), mask.shape[1])
    return csr_array((np.ones(len(rows), np.float32), (rows, columns)), tuple(mask.shape))
