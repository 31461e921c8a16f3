"""The codes that a coder may assign, found by their code or by words for them."""

import re
import unicodedata
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from functools import cached_property, lru_cache
from heapq import nsmallest

from plugdx.data import CodeList, Schema, Spellings
from plugdx_runtime import UserError

from .decisions import Mark

_MOST_FOUND = 12
_LONGEST_ABBREVIATION = 6
# What a name says beyond its gist, as in "Essential (primary) hypertension, unspecified".
_ASIDES = re.compile(r"\(.*?\)|\[.*?\]|,.*|\bwithout\b.*|\bunspecified\b", re.IGNORECASE)
_LINKING_WORDS = frozenset(("and", "of", "or", "the", "with", "de", "del", "y"))
# Both the query and the names go through these, so they need only make two spellings meet.
_SPELLINGS = [
    (re.compile(british), american)
    for british, american in (
        (r"(?<=\w{2}[^sui])s$", ""),  # a plural
        (r"[ao]e(?=\w)", "e"),  # anaemia, oedema
        (r"(?<=\w{2})ou(?=r|$)", "o"),  # tumour
        (r"(?<=\w{2}[iy])s(?=e$|ed|ing|at)", "z"),  # generalised, paralysed
        (r"(?<=\w{2}[tb])re$", "er"),  # goitre
        (r"^leuc", "leuk"),
        (r"sulph", "sulf"),
    )
]


class CodeSearch:
    """The model's labels that are not retired, their successors, and a code list's valid codes."""

    def __init__(self, schema: Schema, listed: CodeList | None = None) -> None:
        if listed and not schema.label_column:
            raise UserError("--codes adds codes, but this model has a column for each label")
        successors = [x for split in schema.retired.values() for x in split if schema.label_column]
        own = [label for label in (*schema.labels, *successors) if label not in schema.retired]
        self._listed, self._retired = listed, Spellings(schema.retired)
        self._terms = {label: [schema.names.get(label, "")] for label in own}
        """Label -> its name, which may be empty, and then its synonyms."""
        known = Spellings(schema.labels)
        for code in listed.entries if listed else ():
            label = known.find(code.label) or code.label
            if label in self._terms or (code.valid and label not in schema.retired):
                self._terms.setdefault(label, []).extend((code.name, *code.synonyms))
        self._index: _Index | None = None
        self._spellings, self._marked = Spellings(self._terms), defaultdict[str, set[str]](set)

    def find(self, code: str) -> str | None:
        """The label that a code spells, if a coder may assign it.

        A list may allow codes that it has no row for, as ICD-10-CM does with seventh characters.
        """
        if label := self._spellings.find(code):
            return label
        entry = self._listed.find(code) if self._listed else None
        if not (entry and entry.valid) or self._retired.find(code):
            return None
        stem = entry.parent or ""
        whole = re.sub(r"\W", "", entry.label).upper()
        return f"{whole[:3]}.{whole[3:]}" if "." in stem or "." in code else whole

    def name(self, label: str) -> str:
        if label not in self._terms and self._listed and (entry := self._listed.find(label)):
            return entry.name
        return next(filter(None, self._terms.get(label, ())), "")

    def learn(self, marks: Iterable[Mark]) -> None:
        """Words that a coder has marked for a code find that code from now on."""
        for mark in marks:
            self._marked[" ".join(_words(mark.text))].add(mark.label)

    def search(
        self, query: str, probabilities: Mapping[str, float], known: Collection[str] = ()
    ) -> list[str]:
        """The best matches first, and among equal ones those that are likeliest for the note.

        ``known`` are the labels that the model gives to the query's words.
        """
        if not (words := _words(query)):
            return []
        index, typed = self.prepare(), _plain(query)
        by_code = index.codes.beginning(typed)
        is_code = any(map(str.isdigit, typed))
        marked = filter(self.find, self._marked.get(" ".join(words), ()))
        whole = set.intersection(*map(index.words.equal, words))
        tiers: list[Iterable[str]] = [
            filter(None, [self.find(query.strip())]),
            by_code if is_code else (),
            {*index.terms.equal(" ".join(words)), *marked},
            whole,
            filter(self.find, known),
            index.initials.equal(typed),
            by_code,
            set.intersection(*map(index.words.beginning, words)),
        ]

        def rank(label: str) -> tuple[bool, float, int, int, str]:
            likelihood = round(probabilities.get(label, 0), 2)
            return label not in known, -likelihood, index.sizes.get(label, 0), len(label), label

        found: dict[str, None] = {}
        for tier in tiers:
            if len(found) < _MOST_FOUND:
                found |= dict.fromkeys(nsmallest(_MOST_FOUND, tier, rank))
        return list(found)[:_MOST_FOUND]

    def prepare(self) -> "_Index":
        """Build the index, which takes a second or two for a long code list."""
        self._index = self._index or _Index(self._terms)
        return self._index


class _Lookup:
    """Labels by a key, or by how the key begins."""

    def __init__(self) -> None:
        self.labels = defaultdict[str, list[str]](list)

    def equal(self, key: str) -> set[str]:
        return {*self.labels.get(key, ())}

    def beginning(self, start: str) -> set[str]:
        first, end = (bisect_left(self._keys, key) for key in (start, f"{start}\U0010ffff"))
        return {label for key in self._keys[first:end] for label in self.labels[key]}

    @cached_property
    def _keys(self) -> list[str]:
        return sorted(self.labels)


class _Index:
    def __init__(self, terms: Mapping[str, list[str]]) -> None:
        self.codes, self.terms, self.words, self.initials = (_Lookup() for _ in range(4))
        self.sizes: dict[str, int] = {}
        """The number of words in the gist of each label's name. The most general has the fewest."""
        for label, own in terms.items():
            self.codes.labels[_plain(label)].append(label)
            for term in dict.fromkeys(filter(None, (*own, label))):
                words, gist = _words(term), _words(_ASIDES.sub(" ", term))
                self.sizes.setdefault(label, len(gist))
                self.terms.labels[" ".join(words)].append(label)
                for word in {*words}:
                    self.words.labels[word].append(label)
                initials = "".join(word[0] for word in gist if word not in _LINKING_WORDS)
                if 2 <= len(initials) <= _LONGEST_ABBREVIATION:
                    self.initials.labels[initials].append(label)


def _words(text: str) -> list[str]:
    """The words without their case, accents, plurals and British spellings."""
    return [_respelt(word) for word in _split(text)]


def _plain(text: str) -> str:
    return "".join(_split(text))


def _split(text: str) -> list[str]:
    plain = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", text.casefold()))
    return re.findall(r"[^\W_]+", plain.replace("æ", "ae").replace("œ", "oe"))


@lru_cache(2**16)
def _respelt(word: str) -> str:
    for pattern, spelling in _SPELLINGS if word.isalpha() else ():
        word = pattern.sub(spelling, word)
    return word
