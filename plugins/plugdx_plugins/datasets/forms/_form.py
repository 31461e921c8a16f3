"""What any form says of its fields, whichever tool it was made in."""

import html
import re
from dataclasses import dataclass, field
from typing import Literal

from plugdx import UserError
from plugdx.data import Functions, Tree, parse_expression

Kind = Literal["one", "several", "number", "calculation", "text", "date", "other"]
Words = dict[str, str]
"""By language, as the form names it."""

_MARKUP = re.compile(r"</?[a-zA-Z][^<>]*>|\*\*|^#+ ", re.MULTILINE)
_PIPED = re.compile(r"\$\{[^{}]*\}")
_BRACKETED = re.compile(r"[(\[]([^()\[\]]{1,15})[)\]]\W*$")
_UNIT = re.compile(
    r"%|° ?[CF]|[mµμdck]?(m|g|l|mol)|kgs?|lbs?|mmhg|bpm|(kilo)?grams|(centi|milli)?met(er|re)s"
    r"|(second|minute|hour|day|week|month|year)s|(?!y/n|n/a|[dmy]+/[dmy]+$)[\w^]+(/[\w²³^.]+)+",
    re.IGNORECASE,
)
NO_ANSWER = re.compile(r"-\d+|9+[678]?|8{2,}|7{2,}")
"""The numbers that forms use as codes for no answer."""
_NUMBER = r"(?<![\w.,-])-?\d+(?![\w-]|[.,]\d)"
_UNANSWERED = (
    r"do(n.t| not|es not|esn.t) know|unknown|not (known|done|measured)|refus\w*|missing"
    r"|ne sait pas|inconnue?|no sabe|desconocid[oa]"
)
_CODED = re.compile(
    rf"(?P<before>{_NUMBER})\W*(=|for|if|pour|si)\W*(?:{_UNANSWERED})"
    rf"|(?:{_UNANSWERED})\W*(?:=|:|enter|write|record|code|use)\W*?(?P<after>{_NUMBER})",
    re.IGNORECASE,
)


@dataclass
class Item:
    """One field of a form."""

    name: str
    kind: Kind
    wording: Words = field(default_factory=dict)
    choices: dict[str, Words] = field(default_factory=dict)
    ticks: dict[str, "Item"] = field(default_factory=dict)
    """For a multiple choice: each code's own yes/no column."""
    other: str | None = None
    """The choice that stands for anything written in."""
    headers: list[str] = field(default_factory=list)
    units: list[str] = field(default_factory=list)
    least: float | None = None
    most: float | None = None
    missing: list[str] = field(default_factory=list)
    when: Tree = None
    calculation: Tree = None
    reads: list[str] = field(default_factory=list)
    """The fields that its calculation names, whether or not that can be translated."""
    decided_by: list[str] = field(default_factory=list)
    """And those that its condition names."""
    elsewhere: list[str] = field(default_factory=list)
    """Those of either that it takes from another visit."""
    aside: str | None = None
    """Why it is no question unless asked for."""
    instrument: str | None = None
    repeated: bool = False
    """Whether its answers are exported in a table of their own."""


@dataclass
class Form:
    source: str
    items: list[Item] = field(default_factory=list)
    language: str = ""
    ids: list[str] = field(default_factory=list)
    """The columns that may name a record, best first."""
    patients: list[str] = field(default_factory=list)
    groups: list[str] | None = None
    """What an export's headers may start with."""
    statuses: dict[str, str] = field(default_factory=dict)
    visits: tuple[str, str] | None = None
    """The columns that name a row's event and its repetition."""
    states_units: bool = False
    """Whether an export may say what unit a number is in."""
    translated: dict[str, int] = field(default_factory=lambda: {"condition": 0, "calculation": 0})
    untranslated: list[tuple[str, str, str]] = field(default_factory=list)
    """The field, ``condition`` or ``calculation``, and the expression with what stopped it."""

    def translate(self, name: str, rule: str, text: str, functions: Functions) -> Tree:
        """None for no text, or for one that is then listed as untranslated."""
        if not text.strip():
            return None
        try:
            tree = parse_expression(text, functions)
        except UserError as error:
            shown = " ".join(text.split())
            self.untranslated.append((name, rule, f"{shown[:120]} ({error})"))
            return None
        self.translated[rule] += 1
        return tree

    def words(self, words: Words, language: str | None = None) -> str:
        """As people see them: in a language, or else in the form's own or any."""
        text = words.get(self.language) or next(filter(None, words.values()), "")
        return shown(words.get(language, "") if language else text)


def shown(label: str) -> str:
    """A label without its markup, and with dots where the form would put an answer."""
    return " ".join(html.unescape(_PIPED.sub("…", _MARKUP.sub(" ", label))).split())


def stated_unit(label: str, hint: str) -> list[str]:
    """The unit in brackets at the end of a label, or in a hint that holds nothing else."""
    bracketed = _BRACKETED.search(shown(label))
    candidates = [bracketed[1] if bracketed else "", shown(hint).strip("()[]")]
    texts = [text.strip().removeprefix("in ") for text in candidates]
    return [text for text in texts if _UNIT.fullmatch(text)][:1]


def stated_codes(*texts: str) -> list[str]:
    """The codes for no answer that a label or hint gives, as in ``Enter 99 for don't know``."""
    found = (match for text in texts for match in _CODED.finditer(shown(text)))
    codes = (match["before"] or match["after"] for match in found)
    return list(dict.fromkeys(code for code in codes if NO_ANSWER.fullmatch(code)))


def all_of(*conditions: Tree) -> Tree:
    given = [condition for condition in conditions if condition is not None]
    return ["and", *given] if len(given) > 1 else next(iter(given), None)


def tick(name: str, headers: list[str], instrument: str | None = None) -> Item:
    choices = {"0": {"": "No"}, "1": {"": "Yes"}}
    return Item(name, "one", choices=choices, headers=headers, instrument=instrument)
