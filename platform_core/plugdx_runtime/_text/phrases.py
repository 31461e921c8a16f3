"""Finds the entries of a ``phrases`` input in a note. They are written in stems:

``renal colic``    one to three words in a row
``# nephro``       a word that begins so
``colic & renal``  two words in either order, with at most one uncommon word between them
``~ acut renal``   a code's name or a coder's span, whose words may stand apart and in any order

In the entries of a coder's span, each stem is written as its digest, such as ``@1f03c2``.
"""

import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from functools import lru_cache
from itertools import chain, filterfalse, pairwise
from typing import TypedDict

import numpy as np
import regex

from .tokens import APART, is_word

LOOSE = "~ "

_DIGEST = "@"
_STOPS = frozenset(".!?;。！？；")
_ACCENTS = regex.compile("[\u0300-\u036f]")
_BEGINNING = 6  # letters
_WINDOW = 13  # words, within which those of a loose entry count as found together
_LEAST_SHARE = 0.5  # of a loose entry's weight


class PhraseVocabulary(TypedDict):
    entries: list[str]
    common: list[str]
    """Stems that are passed over between two words in either order."""
    weights: dict[str, int]
    """How much each stem of the loose entries tells. Whole numbers, so that every port agrees."""


@lru_cache(2**16)
def _stem(token: str) -> str:
    """The token without accents, or endings of number and gender. Of punctuation, stops remain."""
    if not is_word(token):
        return "." if token in _STOPS else ""
    word, mark, context = token.partition(APART)
    word = unicodedata.normalize("NFC", _ACCENTS.sub("", unicodedata.normalize("NFD", word)))
    word = word[:-1] if len(word) > 3 and word[-1] == "s" else word
    word = word[:-1] if len(word) > 4 and word[-1] in "aeoy" else word
    return word + mark + context


@lru_cache(2**16)
def stem_digest(stem: str) -> str:
    """FNV-1a of the code points, folded to 24 bits so that many words share each digest."""
    state = 0x811C9DC5
    for letter in stem:
        state = (state ^ ord(letter)) * 0x01000193 & 0xFFFFFFFF
    return f"{_DIGEST}{(state >> 24 ^ state) & 0xFFFFFF:06x}"


def sentences(read: Iterable[str]) -> list[list[str]]:
    """The stems of each sentence of some tokens. No entry is found across two."""
    return [sentence.split() for sentence in " ".join(map(_stem, read)).split(".")]


@lru_cache(2**16)
def _beginning(stem: str) -> str:
    return f"# {stem[:_BEGINNING]}" if len(stem) >= _BEGINNING and APART not in stem else ""


def _in_a_row(stems: Sequence[str]) -> Iterator[str]:
    runs = chain(pairwise(stems), zip(stems, stems[1:], stems[2:], strict=False))
    return chain(stems, map(" ".join, runs))


def phrases(note: Iterable[Sequence[str]], common: Set[str]) -> list[str]:
    """Every occurrence in a note's sentences of what could be an entry, the loose ones aside."""
    found: list[str] = []
    for stems in note:
        found += _in_a_row(stems)
        found += filter(None, map(_beginning, stems))
        rare = list(filterfalse(common.__contains__, stems))
        for later in (rare[1:], rare[2:]):
            pairs = zip(rare, later, strict=False)
            found += [f"{a} & {b}" if a < b else f"{b} & {a}" for a, b in pairs]
    return found


class PhraseFinder:
    """Gives a note's entries by id: how often each occurs, or for a loose one how much of it."""

    def __init__(self, vocabulary: PhraseVocabulary, ids: Mapping[str, int]) -> None:
        self._ids, self._common = ids, frozenset(vocabulary["common"])
        self._weights = vocabulary["weights"]
        self._has_digests = any(_DIGEST in entry for entry in ids)
        holders: dict[str, list[int]] = {stem: [] for stem in self._weights}
        for entry, index in ids.items():
            if entry.startswith(LOOSE):
                for stem in holders.keys() & entry.split()[1:]:
                    holders[stem].append(index)
        self._holders = {stem: np.array(found, np.int64) for stem, found in holders.items()}
        """The loose entries that have each stem, and the weight of all the stems of each."""
        self._totals = np.zeros(len(vocabulary["entries"]), np.int64)
        for stem, found in self._holders.items():
            self._totals[found] += self._weights[stem]

    def knows(self, word: str) -> bool:
        stem = _stem(word)
        return stem in self._ids or stem in self._weights or stem_digest(stem) in self._weights

    def find(self, read: Iterable[str]) -> dict[int, float]:
        note = sentences(read)
        hidden = [[*map(stem_digest, stems)] for stems in note if self._has_digests]
        found = chain(phrases(note, self._common), *map(_in_a_row, hidden))
        counts = Counter(filter(None, map(self._ids.get, found)))
        return {**counts, **self._loose([*note, *hidden])} if self._weights else {**counts}

    def _loose(self, note: Sequence[Sequence[str]]) -> dict[int, float]:
        """The largest share of each entry's weight that one window holds.

        A stem counts from its place until the window has passed it, or it comes again. So an
        entry's weight in the window is a running sum, which rises and falls at those places.
        """
        stems, rises, falls, place = [], [], [], 0
        until: dict[str, int] = {}
        for sentence in note:
            for at, stem in enumerate(sentence, place):
                if stem in self._weights:
                    stems.append(stem)
                    rises.append(max(at, until.get(stem, 0)))
                    falls.append(at + _WINDOW)
                    until[stem] = at + _WINDOW
            place += len(sentence) + _WINDOW
        if not stems:
            return {}
        holders = [self._holders[stem] for stem in stems]
        entries, hit = np.concatenate(holders), np.arange(len(stems)).repeat([*map(len, holders)])
        weights = np.array([self._weights[stem] for stem in stems])[hit]
        possible = np.bincount(entries, weights)[entries] >= _LEAST_SHARE * self._totals[entries]
        entries, weights, hit = np.tile(entries[possible], 2), weights[possible], hit[possible]
        places = np.concatenate([np.array(falls)[hit], np.array(rises)[hit]])
        order = np.argsort(entries * place + places, kind="stable")  # a fall before a rise
        sums = np.concatenate([-weights, weights])[order].cumsum()
        firsts = np.flatnonzero(np.diff(entries[order], prepend=-1))
        found = entries[order[firsts]]
        shares = np.maximum.reduceat(sums, firsts) / self._totals[found]
        kept = shares >= _LEAST_SHARE
        return dict(zip(found[kept].tolist(), shares[kept].tolist(), strict=True))
