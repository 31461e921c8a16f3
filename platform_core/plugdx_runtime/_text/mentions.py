"""Marks each word of a note as affirmed, denied, a relative's, past or hypothetical.

The method is that of NegEx and ConText (Chapman, Harkema and others): a cue governs the words on
one side of it, until its statement ends or another cue stops it. The cues are data.
"""

import csv
import unicodedata
from bisect import bisect
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache
from itertools import compress, count, pairwise
from pathlib import Path
from typing import NamedTuple

import regex

from .tokens import is_word, normal, token_pattern, tokens

#: A role, such as ``denied before`` -> its phrases.
Cues = Mapping[str, Sequence[str]]

AFFIRMED = "affirmed"
#: Where several govern a word, the first of these wins.
CONTEXTS = ("denied", "family", "hypothetical", "past")
#: The contexts of a finding that the patient is not said to have, or to have had.
ABSENT = CONTEXTS[:3]
ROLES = (
    *(f"{context} {position}" for context in CONTEXTS for position in ("before", "after", "end")),
    *("affirmed after", "any end", "any list", "any ignore"),
)
LANGUAGES = ("en", "es")

_REACH = 8  # words from a cue, or from the last comma or conjunction of its list
_WRAPPED = 40  # characters; a shorter line was ended on purpose
_STOPS = frozenset(".!?;。！？；")
_BULLETS = frozenset("-*•–")
_NO_ROLES = frozenset[str]()
_NEWLINE = regex.compile("\n")
_ACCENTS = regex.compile("[\u0300-\u036f]")
_LOWER, _UPPER = regex.compile(r"\p{Ll}"), regex.compile(r"\p{Lu}\p{Ll}")


class Marked(NamedTuple):
    """A note by token. A mention has the context of its first token."""

    tokens: list[str]
    starts: list[int]
    ends: list[int]
    contexts: list[str]
    #: The number of each token's statement.
    statements: list[int]


class _Cue(NamedTuple):
    """A token, or the tokens of one cue, with the roles that it has."""

    start: int
    end: int
    roles: frozenset[str]


def merged_cues(rows: Iterable[tuple[str, str]]) -> dict[str, list[str]]:
    """From pairs of a role and its phrases, joined by ``|``."""
    cues: dict[str, dict[str, None]] = {}
    for role, phrases in rows:
        cues.setdefault(role, {}).update(dict.fromkeys(filter(tokens, phrases.split("|"))))
    return {role: list(phrases) for role, phrases in cues.items()}


def cue_file(language: str) -> Path:
    return Path(__file__).with_name("cues") / f"{language}.csv"


@cache
def builtin_cues() -> Cues:
    """Those of every built-in language."""
    files = (cue_file(language).read_text("utf-8").splitlines()[1:] for language in LANGUAGES)
    rows = (row for lines in files for row in csv.reader(lines))
    return merged_cues((f"{context} {position}", cue) for context, position, cue in rows)


class Marker:
    """Marks notes by one set of cues."""

    def __init__(self, cues: Cues) -> None:
        written: dict[tuple[str, ...], frozenset[str]] = {}
        for role, phrases in cues.items():
            for phrase in (tuple(tokens(phrase)) for phrase in phrases):
                written[phrase] = written.get(phrase, frozenset()) | {role}
        # People leave accents out, but "si" and "sí" are different cues.
        self._roles = {tuple(map(_plain, cue)): roles for cue, roles in written.items()} | written
        self._longest: dict[str, int] = {}  # by first token
        for phrase in self._roles:
            self._longest[phrase[0]] = max(self._longest.get(phrase[0], 0), len(phrase))

    def mark(self, note: str) -> Marked:
        matches = list(token_pattern(note).finditer(note))
        read = normal(" ".join([match[0] for match in matches])).split(" ") if matches else []
        starts, ends = [m.start() for m in matches], [m.end() for m in matches]
        marked = Marked(read, starts, ends, [AFFIRMED] * len(read), [])
        cues = self._cues(note, marked)
        heading = None
        for number, (first, end) in enumerate(_statements(note, marked, cues)):
            marked.statements.extend([number] * (end - first))
            if first and read[first] not in _BULLETS and read[first - 1] != ":":
                heading = None
            if heading and note.count("\n", ends[first - 1], starts[first]) > 1:
                heading = None
            roles = {
                role for start in cues.keys() & range(first, end) for role in cues[start].roles
            }
            governing = [c for c in CONTEXTS if f"{c} before" in roles or f"{c} after" in roles]
            statement = list(_units(cues, first, end)) if heading or governing else []
            if heading:
                _assign(marked, statement, heading)
            for place in (place for place, cue in enumerate(statement) if cue.roles):
                for context in governing:
                    _assign(marked, _scope(read, statement, place, context), context)
            if read[end - 1] == ":":
                heading = next((c for c in CONTEXTS if f"{c} before" in roles), None)
        return marked

    def _cues(self, note: str, marked: Marked) -> dict[int, _Cue]:
        """By first token. From left to right, the longest wins. None runs over a line's end."""
        read = [token.replace("’", "'") for token in marked.tokens]
        cues, end = {}, 0
        for start in compress(count(), map(self._longest.__contains__, read)):
            if start < end:
                continue
            end = min(start + self._longest[read[start]], len(read))
            while end > start + 1 and (
                tuple(read[start:end]) not in self._roles
                or any(_ends_line(note, marked, at) for at in range(start + 1, end))
            ):
                end -= 1
            if roles := self._roles.get(tuple(read[start:end])):
                cues[start] = _Cue(start, end, roles)
        return cues


def _plain(token: str) -> str:
    return normal(_ACCENTS.sub("", unicodedata.normalize("NFD", token)))


def _ends_line(note: str, marked: Marked, token: int) -> bool:
    """Whether a line ends before this token, other than by wrapping."""
    end, start = marked.ends[token - 1], marked.starts[token]
    if (breaks := note.count("\n", end, start)) != 1:
        return breaks > 1
    is_long = end >= _WRAPPED and "\n" not in note[end - _WRAPPED : end]
    return marked.tokens[token - 1] != "," and not (is_long and _LOWER.match(note, start))


def _statements(note: str, marked: Marked, cues: Mapping[int, _Cue]) -> Iterable[tuple[int, int]]:
    """The first token of each, and the one past its last."""
    size, within = len(marked.tokens), {t for c in cues.values() for t in range(c.start + 1, c.end)}

    def is_stop(token: int) -> bool:
        start = marked.starts[token + 1]
        joined = marked.ends[token] == start and not _UPPER.match(note, start)
        return token not in within and not (marked.tokens[token] == "." and joined)

    stops = compress(range(size - 1), map(_STOPS.__contains__, marked.tokens))
    lines = {bisect(marked.starts, newline.start()) for newline in _NEWLINE.finditer(note)}
    firsts = {token + 1 for token in stops if is_stop(token)}
    firsts |= {token for token in lines - {0, size} if _ends_line(note, marked, token)}
    return pairwise(sorted({0, size} | firsts - within))


def _units(cues: Mapping[int, _Cue], start: int, end: int) -> Iterator[_Cue]:
    """A statement's cues, and each of its other tokens."""
    while start < end:
        yield (unit := cues.get(start) or _Cue(start, start + 1, _NO_ROLES))
        start = unit.end


def _assign(marked: Marked, scope: Iterable[_Cue], context: str) -> None:
    for cue in scope:
        for token in range(cue.start, cue.end):
            if marked.contexts[token] not in CONTEXTS[: CONTEXTS.index(context)]:
                marked.contexts[token] = context


def _scope(read: Sequence[str], statement: Sequence[_Cue], place: int, context: str) -> list[_Cue]:
    """A denial with no word on its own side looks the other way, as in "Fever: no"."""
    roles = statement[place].roles
    sides = [side for side in ("before", "after") if f"{context} {side}" in roles]
    if not sides:
        return []
    ahead, behind = (walk(read, statement, place, context) for walk in (_ahead, _behind))
    own, other = (ahead, behind) if sides[0] == "before" else (behind, ahead)
    if len(sides) == 2:
        return own + other
    following = statement[place + 1 : place + 2]
    is_last = not any(is_word(read[cue.start]) for cue in following)
    turns = context == "denied" and (sides[0] == "after" or is_last)
    return other if turns and not any(is_word(read[cue.start]) for cue in own) else own


def _stops(cue: _Cue, context: str) -> bool:
    """The next cue of the same context takes over, so no word is visited by very many."""
    own = (f"{context} {position}" for position in ("end", "before", "after"))
    return bool(cue.roles) and not cue.roles.isdisjoint(("any end", *own))


def _ahead(read: Sequence[str], statement: Sequence[_Cue], place: int, context: str) -> list[_Cue]:
    item, words, depth = None, 0, 0
    for end in range(place + 1, len(statement)):
        cue, token = statement[end], read[statement[end].start]
        if "affirmed after" in cue.roles or (token == ":" and item):  # "no fever, HIV positive"
            return list(statement[place + 1 : item or end])
        depth += (token == "(") - (token == ")")
        if token == "," or "any list" in cue.roles:
            item, words = end, 0
        else:
            words += is_word(token)
        if _stops(cue, context) or depth < 0 or words > _REACH:
            return list(statement[place + 1 : end])
    return list(statement[place + 1 :])


def _behind(read: Sequence[str], statement: Sequence[_Cue], place: int, context: str) -> list[_Cue]:
    """It passes a comma only within a list, or where the cue is all that follows the comma."""
    alone = not any(is_word(read[cue.start]) for cue in statement[place + 1 : place + 2])
    listed, words, depth = False, 0, 0
    for start in range(place - 1, -1, -1):
        cue, token = statement[start], read[statement[start].start]
        adjacent = start == place - 1
        depth += (token == ")") - (token == "(" and not adjacent)
        if "any list" in cue.roles or (token == "," and (listed or depth > 0)):
            listed, words = listed or depth == 0, 0
        elif token in ",:" and not (adjacent and (alone or token == ":")):
            return list(statement[start + 1 : place])
        else:
            words += is_word(token)
        if _stops(cue, context) or "affirmed after" in cue.roles or depth < 0 or words > _REACH:
            return list(statement[start + 1 : place])
    return list(statement[:place])
