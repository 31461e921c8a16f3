"""Turns a note into the ids and counts that a text input of the graph takes."""

import unicodedata
from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import islice, pairwise
from typing import Any, NamedTuple

import numpy as np
import regex
from numpy.typing import NDArray

PADDING, UNKNOWN = 0, 1
RESERVED = ("<padding>", "<unknown>")

# Scripts written without spaces give one token a character; so does punctuation.
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_TOKEN = regex.compile(rf"(?V1)[[\p{{L}}\p{{M}}\p{{N}}]--[{_UNSPACED}]]+|[^\s\p{{C}}]")
_WORD = regex.compile(r"[\p{L}\p{N}]")


class CodedText(NamedTuple):
    ids: NDArray[np.int64]
    counts: NDArray[np.float32]
    cut: bool  # the note was longer than the input's limit


def tokens(note: str) -> list[str]:
    """Lower-cased words and punctuation marks."""
    return _TOKEN.findall(unicodedata.normalize("NFC", note.lower()))


def entries(words: Sequence[str], text: Mapping[str, Any]) -> list[str]:
    """What a text input looks up in its vocabulary."""
    if text["kind"] == "terms" and text["pairs"]:
        return [*words, *map(" ".join, pairwise(words))]
    return list(words)


class TextCoder:
    """One entry of the manifest's ``texts``, with the content of its vocabulary file."""

    def __init__(self, text: Mapping[str, Any], vocabulary: Any) -> None:
        self.name: str = text["name"]
        self.question: str = text["question"]
        self._text = text
        self._ids = {entry: index for index, entry in enumerate(vocabulary)}

    @property
    def common_words(self) -> list[str]:
        """Some entries of the vocabulary, to make synthetic notes from."""
        return [entry for entry in islice(self._ids, 2000) if _WORD.match(entry)]

    def code(self, note: str) -> CodedText:
        """A note with no word that the model knows gives no ids at all."""
        words, limit = tokens(note), self._text["limit"]
        cut, words = len(words) > limit, words[:limit]
        if not any(word in self._ids and _WORD.match(word) for word in words):
            words = []
        ids = [self._ids.get(entry, UNKNOWN) for entry in entries(words, self._text)]
        counts = [1] * len(ids)
        if self._text["kind"] == "terms":
            counted = Counter(index for index in ids if index != UNKNOWN)
            ids, counts = list(counted), list(counted.values())
        return CodedText(np.array(ids, np.int64), np.array(counts, np.float32), cut)
