"""Which of a form's fields are questions, and what the form says of each."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any

from plugdx.data import Question, ReadOptions, Table, Tree

from ._form import Form, Item, Words

NOT_IN_FORM = "not in the form"
_NOTHING = ("NA", "n/a", "NaN")  # as some tools write an empty cell
_MOST_CATEGORIES = 20


class Questions:
    """``stated`` gives the kinds that the config asks for, and ``labels`` the labels' columns."""

    def __init__(
        self,
        form: Form,
        table: Table,
        reading: ReadOptions,
        stated: Mapping[str, str],
        labels: Collection[str],
    ) -> None:
        self._form, self._table, self._reading, self._stated = form, table, reading, stated
        self._items = {item.name: item for item in form.items}
        self._kinds: dict[str, str] = {}
        #: The labels, and the fields that follow from them.
        self._telling = {*labels} | {
            item.name for item in form.items if any(t.name in labels for t in item.ticks.values())
        }
        #: The fields that nothing may be calculated from.
        self._private: set[str] = set()
        self.left_out: dict[str, str] = {}
        """Column -> why it is no question."""

    def of(self, columns: Sequence[str], once: Collection[str]) -> list[Question]:
        """Those among some columns. The instruments in ``once`` are the same at every visit."""
        free, questions = set(columns), []
        for item in self._form.items:
            self._forget_other_visits(item, once)
            names = [tick.name for tick in item.ticks.values()] or [item.name]
            there = [name for name in names if name in free]
            is_taken = not there and any(map(self._table.find, names))
            why = self._why_not(item)
            if (why or is_taken) and item.kind != "date":
                self._private.add(item.name)
            self.left_out |= {name: why for name in there if why and name not in self._stated}
            if not (why or is_taken or there) and item.calculation is not None:
                there = names  # an export need not hold what can be worked out
            made = [q for q in self._made(item) if q.name in there and q.name not in self.left_out]
            self._kinds |= {question.name: question.kind for question in made}
            questions += made
            free -= set(names)
        for name in (column for column in columns if column in free):
            if name in self._stated:
                questions += self._made(Item(name, "other"))
            elif not name.endswith(" (unit)"):
                self.left_out[name] = NOT_IN_FORM
        return questions

    def unasked(self, questions: Sequence[Question]) -> Iterator[Question]:
        """The other fields, with only the rules by which the questions may depend on them."""
        asked = {question.name for question in questions}
        for item in self._form.items:
            for question in self._made(item):
                if question.name not in asked:
                    private = {"calculation": None} if item.name in self._private else {}
                    yield question.model_copy(update=private)

    def _forget_other_visits(self, item: Item, once: Collection[str]) -> None:
        for name in item.elsewhere:
            if name in self._items and self._items[name].instrument not in once:
                why = f"it reads '{name}' at another visit"
                for rule, named in (("condition", item.decided_by), ("calculation", item.reads)):
                    if name in named:
                        self._form.untranslated.append((item.name, rule, why))
                item.when = None if name in item.decided_by else item.when
                item.calculation = None if name in item.reads else item.calculation

    def _why_not(self, item: Item) -> str | None:
        if label := next((n for n in item.decided_by + item.reads if n in self._telling), None):
            self._telling.add(item.name)
            return item.aside or f"it follows from '{label}', and would give the diagnosis away"
        if item.aside:
            return item.aside
        if item.reads and item.kind == "calculation":
            if private := next((name for name in item.reads if name in self._private), None):
                return f"calculated from '{private}', which is left out"
        elif item.kind == "calculation":
            return "calculated from no answer"
        if item.kind == "calculation" and self._kind_of(item.calculation) == {"date"}:
            item.kind = "date"
            return "a date or time"
        if (column := self._table.find(item.name)) is None or item.choices:
            return None
        found = self._table.infer(column, self._missing(item))
        if item.kind == "calculation" and found.content == "date":
            item.kind = "date"
            return "a date or time"
        if item.kind == "calculation" and item.calculation is None and not found.numbers:
            is_short = (
                found.content in ("yes/no", "categorical") and found.distinct <= _MOST_CATEGORIES
            )
            has_ticks = any(self._items[n].ticks for n in item.reads if n in self._items)
            has_dates = any(self._items[n].kind == "date" for n in item.reads if n in self._items)
            return None if is_short and not (has_ticks or has_dates) else "calculated text"
        if item.kind == "calculation" and "several" in self._kind_of(item.calculation):
            return "a copy of a multiple choice"
        is_bare = item.kind == "number" and item.most is None and not item.units
        return (
            f"an identifier: {found.reason}" if is_bare and found.content == "identifier" else None
        )

    def _kind_of(self, tree: Tree) -> set[str]:
        """Of what a calculation may give."""
        match tree:
            case None:
                return set()
            case ["if", _, then, otherwise]:
                return self._kind_of(then) | self._kind_of(otherwise)
            case ["answer", name] if name in self._items:
                return {self._kinds.get(name, self._items[name].kind)}
            case str(text) if not text.lstrip("-").replace(".", "", 1).isdecimal():
                return {"categorical"}
        return {"numeric"}

    def _kind(self, item: Item) -> Any:
        if stated := self._stated.get(item.name):
            return stated
        if item.kind != "calculation":
            return {"number": "numeric", "one": "categorical"}.get(item.kind, "text")
        if item.calculation is not None:
            return (
                "categorical"
                if self._kind_of(item.calculation) & {"categorical", "one"}
                else "numeric"
            )
        column = self._table.find(item.name)
        is_number = column is None or self._table.infer(column, self._missing(item)).numbers
        return "numeric" if is_number else "categorical"

    def _missing(self, item: Item) -> list[str]:
        """A calculation that passes an answer on also passes on its codes for no answer."""
        codes = [*self._reading.missing_codes(item.name), *item.missing]
        for name in _passed_on(item.calculation):
            codes += self._items[name].missing if name in self._items else []
        if item.kind != "number":
            listed = {code.lower() for code in item.choices}
            codes += [code for code in _NOTHING if code.lower() not in listed]
        return list(dict.fromkeys(codes))

    def _made(self, item: Item) -> list[Question]:
        if item.ticks:
            return [self._tick(item, code) for code in item.ticks]
        kind, words = self._kind(item), self._form.words
        choices = item.choices if kind == "categorical" else {}
        translations = {
            language: {
                "wording": words(item.wording, language) or None,
                "choices": {c: words(w, language) for c, w in choices.items() if language in w},
            }
            for language in self._languages(item.wording, *choices.values())
        }
        is_number = kind == "numeric"
        details = {
            "wording": words(item.wording) or None,
            "translations": translations,
            "choices": {code: words(names) or code for code, names in choices.items()},
            "choice_order": list(choices),
            "unit": next(iter(item.units), None),
            "min": item.least if is_number else None,
            "max": item.most if is_number else None,
            "missing": self._missing(item),
            "when": item.when,
            "calculation": item.calculation if kind != "text" else None,
        }
        return [Question.model_validate({"name": item.name, "kind": kind, **details})]

    def _tick(self, item: Item, code: str) -> Question:
        words, names = self._form.words, item.choices[code]
        multiple = {
            "name": item.name,
            "choice": code,
            "wording": words(item.wording) or item.name,
            "choice_name": words(names) or code,
            "translations": {
                language: {
                    "wording": words(item.wording, language) or None,
                    "choice_name": words(names, language) or None,
                }
                for language in self._languages(item.wording, names)
            },
        }
        tick = item.ticks[code]
        details = {
            "wording": f"{multiple['wording']}: {multiple['choice_name']}",
            "choices": {"0": "No", "1": "Yes"},
            "multiple": multiple,
            "when": item.when,
            "missing": self._missing(tick),
        }
        return Question.model_validate({"name": tick.name, "kind": "categorical", **details})

    def _languages(self, *words: Words) -> list[str]:
        others = (language for some in words for language in some)
        return [name for name in dict.fromkeys(others) if name not in ("", self._form.language)]


def _passed_on(tree: Tree) -> list[str]:
    match tree:
        case ["answer", name]:
            return [name]
        case ["if", _, then, otherwise]:
            return _passed_on(then) + _passed_on(otherwise)
    return []
