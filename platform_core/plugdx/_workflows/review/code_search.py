"""The codes that a coder may assign, found by their code or by words of their names."""

import re
import unicodedata
from collections.abc import Mapping
from functools import cached_property
from heapq import nsmallest

from plugdx_runtime import UserError

from ..._records.codes import CodeList, Spellings
from ..._records.schema import Schema

_MOST_FOUND = 12


class CodeSearch:
    """The model's labels that are not retired, their successors, and a code list's valid codes."""

    def __init__(self, schema: Schema, listed: CodeList | None = None) -> None:
        if listed and not schema.label_column:
            raise UserError("--codes adds codes, but this model has a column for each label")
        successors = [x for split in schema.retired.values() for x in split if schema.label_column]
        own = [label for label in (*schema.labels, *successors) if label not in schema.retired]
        #: Label -> its name, or nothing.
        self.names = {label: schema.names.get(label, "") for label in own}
        self._synonyms: dict[str, tuple[str, ...]] = {}
        known = Spellings(schema.labels)
        for code in listed.entries if listed else ():
            label = known.find(code.label) or code.label
            if label in self.names or (code.valid and label not in schema.retired):
                self.names[label] = self.names.get(label) or code.name
                self._synonyms[label] = code.synonyms
        self.find = Spellings(self.names).find

    def search(self, query: str, probabilities: Mapping[str, float]) -> list[str]:
        """Codes that begin so, then those whose names begin every word, the likeliest first."""
        if not (words := _words(query)):
            return []
        typed, starts = "".join(words), [f" {word}" for word in words]
        found = [
            (
                code != typed,
                not code.startswith(typed),
                -probabilities.get(label, 0),
                len(text),
                label,
            )
            for label, code, text in self._index
            if code.startswith(typed) or all(start in text for start in starts)
        ]
        return [match[-1] for match in nsmallest(_MOST_FOUND, found)]

    @cached_property
    def _index(self) -> list[tuple[str, str, str]]:
        def text(label: str) -> str:
            return " ".join([label, self.names[label], *self._synonyms.get(label, ())])

        return [(x, "".join(_words(x)), " ".join(["", *_words(text(x))])) for x in self.names]


def _words(text: str) -> list[str]:
    """Without case or accents."""
    plain = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", text.casefold()))
    return re.findall(r"[^\W_]+", plain)
