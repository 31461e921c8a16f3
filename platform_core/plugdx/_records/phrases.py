"""The text input ``phrases``, and the fitting of its vocabulary."""

import math
import re
from collections import Counter
from collections.abc import Iterable
from functools import lru_cache
from itertools import chain
from typing import Literal

from plugdx_runtime.internal import LOOSE, PhraseVocabulary, phrases, sentences, tokens

from .text_inputs import WordInput
from .training_notes import TrainingNotes

_ASIDE = re.compile(r"\([^)]*\)|\[[^]]*\]")
_MANY_NAMES = 50


class Phrases(WordInput):
    """Each distinct phrase with its count, in stems: without accents, number or gender.

    A phrase is up to three words in a row (``renal colic``), two near each other
    (``colic & renal``) or the beginning of one (``# nephro``). Coders' spans and the names of
    ``data.codes`` also give loose entries (``~ acut renal colic``), whose count is the share of
    their rarer words that stand within 13 words of a sentence. They may be below ``min_count``.

    >>> Phrases.for_span("Renal colics")
    ['renal colic', '~ renal colic']
    >>> Phrases.for_name("Essential (primary) hypertension")
    '~ essential hypertension'
    """

    kind: Literal["phrases"] = "phrases"

    @staticmethod
    def for_span(text: str) -> list[str]:
        """The entries that a coder's span gives.

        Args:
            text: The words that the coder marked.
        """
        return [_stems(text), LOOSE + _stems(text)][_stems(text).count(" ") > 2 :]

    @staticmethod
    def for_name(text: str) -> str:
        """The entry that a code's name or synonym gives. Words in brackets are left out.

        Args:
            text: The name.
        """
        return LOOSE + _stems(_ASIDE.sub(" ", text))

    def _fit(self, notes: TrainingNotes) -> PhraseVocabulary:
        read = list(map(sentences, self._read(notes)))
        having = Counter(chain.from_iterable({*chain(*note)} for note in read))
        common = {stem for stem, count in having.items() if count >= len(read) / 2}
        entries = self._commonest(phrases(note, common) for note in read)
        names = [self.for_name(name) for name in notes.names]
        marked = [entry for text in notes.marked for entry in self.for_span(text)]
        given = sorted({*names, *marked} - {*entries, "", LOOSE})
        loose = (entry for entry in given if entry.startswith(LOOSE))
        weights = _weights(_with_stem(loose), having, len(read), names)
        entries += (e for e in given if not e.startswith(LOOSE) or weights.keys() & e.split())
        return {"entries": entries, "common": sorted(common), "weights": weights}


@lru_cache(2**17)  # a code list's names are asked for again by each copy of a member
def _stems(text: str) -> str:
    return " ".join(chain(*sentences(tokens(text))))


def _with_stem(loose: Iterable[str]) -> Counter[str]:
    return Counter(chain.from_iterable({*entry.split()[1:]} for entry in loose))


def _weights(
    stems: Iterable[str], having: Counter[str], notes: int, names: list[str]
) -> dict[str, int]:
    """A stem weighs more the fewer notes and names have it.

    A word such as "unspecified", which many names have and notes seldom do, weighs nothing.
    """
    named, weights = _with_stem(names), {}
    for stem in sorted(stems):
        of_notes = (having[stem] + 1) / (notes + 1)
        of_names = named[stem] / len(names) if named[stem] >= _MANY_NAMES else 0
        weight = round(-4 * math.log(max(of_notes, of_names)))
        if weight and of_names <= 3 * of_notes:
            weights[stem] = weight
    return weights
