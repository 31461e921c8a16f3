"""A multiple choice: asked as one question, and read as a yes/no question for each choice."""

import re
from collections.abc import Iterable, Mapping, Sequence

from .. import _cells
from .headers import plain

UNCLEAR = "unclear"
"""What the other ticks hold beside a word that is no choice, for it may be one of them misspelt."""


class MultipleChoice:
    """``ticks`` gives each code's yes/no question, and ``names`` what else the choice is called.

    With ``other``, any other text is that choice. With ``worded``, a name wins over a code.
    """

    def __init__(
        self,
        ticks: Mapping[str, str],
        names: Mapping[str, Sequence[str]],
        other: str | None = None,
        worded: bool = False,
    ) -> None:
        self.ticks, self._other = ticks, other
        named = {plain(name): code for code in ticks for name in names.get(code, ())}
        codes = {plain(code): code for code in ticks}
        self._codes = codes | named if worded else named | codes
        # Longest first, since a name may hold spaces, or another name.
        known = "|".join(map(re.escape, sorted(filter(None, self._codes), key=len, reverse=True)))
        between = r"\s,;|" if other is None else "|"
        self._word = re.compile(rf"(?:{known})(?=[{between}]|$)|[^{between}]+")

    def read(self, cell: object) -> tuple[set[str], list[str]]:
        """The codes in a list, or in one text that joins them; and the words that are no choice."""
        parts = cell if isinstance(cell, Iterable) and not isinstance(cell, str) else [cell]
        words = self._word.findall(plain("|".join(map(_cells.spell, parts))))
        codes = [self._codes.get(word, self._other) for word in words]
        rest = [word for word, code in zip(words, codes, strict=True) if code is None]
        return set(filter(None, codes)), rest

    def cells(self, cell: object) -> dict[str, str | None]:
        """Each tick's cell. An empty cell answers none of them."""
        chosen, rest = self.read(cell)
        if not chosen and all(map(_cells.says_nothing, rest)):
            return dict.fromkeys(self.ticks.values())
        unticked = UNCLEAR if rest else "0"
        return {name: "1" if code in chosen else unticked for code, name in self.ticks.items()}
