"""What a word is."""

import re
import unicodedata
from functools import lru_cache

import regex

APART = ":"
"""Between a word and a context in which it is read as another word: ``fever:denied``."""

# Scripts written without spaces give one token a character; so does punctuation.
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_TOKEN = regex.compile(rf"(?V1)[[\p{{L}}\p{{M}}\p{{N}}]--[{_UNSPACED}]]+|[^\s\p{{C}}]")
_ASCII_TOKEN = re.compile(r"[A-Za-z0-9]+|[!-~]")  # the same tokens, four times as fast
WORD = regex.compile(r"[\p{L}\p{M}\p{N}]")


def normal(note: str) -> str:
    return unicodedata.normalize("NFC", note.lower())


def token_pattern(note: str) -> "re.Pattern[str] | regex.Pattern[str]":
    return _ASCII_TOKEN if note.isascii() else _TOKEN


def tokens(note: str) -> list[str]:
    """Lower-cased words and punctuation marks."""
    return token_pattern(note).findall(normal(note))


@lru_cache(2**16)
def is_word(token: str) -> bool:
    return WORD.match(token) is not None
