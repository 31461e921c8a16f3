"""The fields of a FHIR Questionnaire, with their rules."""

import math
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from plugdx import UserError
from plugdx.data import Tree, unit_conversion, unit_name

from . import _repeats
from ._fhirpath import Expression, Outline, in_unit
from ._form import DATE, Form, Item, Kind, Words, add_ticks, ticking_rules
from ._trees import all_of, answer, any_of, days_of
from ._wording import stated_codes, stated_unit

Json = Mapping[str, Any]
Answered = Callable[[str], Sequence[Json]]
"""Gives all the answers that the training responses have for a ``linkId``."""

_KINDS: dict[str, tuple[Kind, str | None]] = {
    **dict.fromkeys(("boolean", "choice", "open-choice"), ("one", None)),
    **dict.fromkeys(("decimal", "integer", "quantity"), ("number", None)),
    **dict.fromkeys(("date", "dateTime"), ("date", DATE)),
    **dict.fromkeys(("string", "text"), ("text", "free text")),
    "time": ("other", DATE),
}
_OTHER = "other"
_MOST_CODES = 200  # of a value set that the form only links to
_FEWEST = 3
_HINTS = ("help", "instructions", "flyover", "prompt")
_SIGNS = ("=", "!=", "<", "<=", ">", ">=")


def _extensions(element: Json, *endings: str) -> Iterator[Json]:
    return (e for e in element.get("extension", []) if e["url"].endswith(endings))


def _value(element: Json, prefix: str = "value") -> Any:
    return next((value for key, value in element.items() if key.startswith(prefix)), None)


def _stated(element: Json, *endings: str) -> Any:
    """The value of its first extension of a kind, if it has one."""
    return next(map(_value, _extensions(element, *endings)), None)


def _plain(value: Any) -> str | float:
    """A coding's code, a quantity's number, or the value itself."""
    if isinstance(value, Mapping):
        is_quantity = "value" in value
        return (
            _finite(value["value"])
            if is_quantity
            else _plain(value.get("code") or value["display"])
        )
    if isinstance(value, bool):
        return str(value).lower()
    return value if isinstance(value, str) else _finite(value)


def _finite(value: Any) -> float:
    if not math.isfinite(number := float(value)):
        raise ValueError(f"{value} is no finite number")
    return number


def _code(option: Json) -> str:
    code = _plain(_value(option))
    return code if isinstance(code, str) else str(code).removesuffix(".0")


def _amount(value: Any, item: Item) -> Tree:
    """A number or a quantity, in the item's own unit."""
    unit = value.get("code") or value.get("unit") if isinstance(value, Mapping) else None
    own = next(iter(item.units), None)
    return _plain(value) if unit in item.units else in_unit(_plain(value), unit, own)


class Reader:
    """Fills in a form from a Questionnaire."""

    def __init__(self, form: Form, questionnaire: Json, answered: Answered) -> None:
        self._form, self._root, self._answered = form, questionnaire, answered
        self._contained: dict[str, Json] = {}
        self._outline, self._saved = Outline(), dict[str, dict[str, Any]]()
        self.place = "its first item"
        """Where it has got to, for a message about a malformed item."""

    def read(self) -> None:
        self._contained = {f"#{r.get('id')}": r for r in self._root.get("contained", [])}
        self._form.language = str(self._root.get("language", ""))
        self._add_items(self._root, Item("", "other"), 0)
        self._add_rules(self._root, Item("", "other"), _variables(self._root, {}))
        link = "|".join(str(self._root[key]) for key in ("url", "version") if key in self._root)
        url = link if "url" in self._root else None
        self._form.questionnaire = {"url": url, "items": self._saved}

    def _add_items(self, parent: Json, outer: Item, depth: int) -> None:
        """``outer`` has the parent's name, and what its items inherit: a title and a repeat."""
        self._form.check_depth(depth)
        for element in (e for e in parent.get("item", []) if e["type"] != "display"):
            link, is_group = str(element["linkId"]), element["type"] == "group"
            self.place = f"the item '{link}'"
            if link in self._outline.children:
                raise UserError(f"{self._form.source} has two items with the linkId '{link}'")
            self._outline.children[link], self._outline.types[link] = [], element["type"]
            self._outline.children[outer.name].append(link)
            self._saved[link] = {"type": element["type"], "parent": outer.name or None}
            self._saved[link] |= {"answers": {}, "unit": None}
            title, repeats = self._words(element, "text"), is_group and element.get("repeats")
            if repeats or not is_group:
                item = _repeats.counter(link, title) if is_group else self._item(element)
                item.group, item.repeat = outer.group, outer.repeat
                if item.repeat or (element.get("repeats") and not item.ticks):
                    _repeats.summarise(item)
                self._form.add(item)
                self._outline.items[link] = item
            group = title if is_group and any(title.values()) else outer.group
            inner = Item(link, "other", group=group, repeat=link if repeats else outer.repeat)
            self.place = f"an item after '{link}'"
            self._add_items(element, inner, depth + 1)

    def _item(self, element: Json) -> Item:
        kind, aside = _KINDS.get(element["type"], ("other", f"of the type {element['type']}"))
        item = Item(str(element["linkId"]), kind, self._words(element, "text"), aside=aside)
        item.hint, item.required = self._hint(element), element.get("required") is True
        if element["type"] == "boolean":
            item.choices = {"true": {"": "Yes"}, "false": {"": "No"}}
        elif options := self._options(element):
            item.kind, item.aside = "one", None
            self._add_choices(item, element, options)
        if element["type"] == "open-choice":
            item.other = _OTHER
            item.choices[_OTHER] = item.choices.pop(_OTHER, {"": "Other"})
        if item.kind == "number":
            self._describe_number(item, element)
        elif element.get("repeats") and item.choices:
            add_ticks(item)
        elif element.get("repeats"):
            item.kind, item.aside = "other", aside or "it repeats, and has no list of choices"
        return item

    def _words(self, element: Json, key: str) -> Words:
        words = {self._form.language: str(element.get(key) or "")}
        for translation in _extensions(element.get(f"_{key}", {}), "/translation"):
            parts = {part["url"]: _value(part) for part in translation["extension"]}
            words[str(parts["lang"])] = str(parts["content"])
        return words

    def _hint(self, element: Json) -> Words:
        for child in (child for child in element.get("item", []) if child["type"] == "display"):
            concepts = map(_value, _extensions(child, "-itemControl", "-displayCategory"))
            if any(c.get("code") in _HINTS for x in concepts for c in x.get("coding", [])):
                return self._words(child, "text")
        return {}

    def _options(self, element: Json) -> Sequence[Json]:
        """The form's own options, or those of an outside value set that were answered."""
        if value_set := self._contained.get(element.get("answerValueSet", "")):
            included = value_set.get("compose", {}).get("include", [])
            codings = value_set.get("expansion", {}).get("contains") or [
                {"system": part.get("system"), **concept}
                for part in included
                for concept in part.get("concept", [])
            ]
            if codings:
                return [{"valueCoding": coding} for coding in codings]
        options = [x for x in element.get("answerOption", []) if "valueReference" not in x]
        if options or not element["type"].endswith("choice"):
            return options
        answers = self._answered(str(element["linkId"]))
        given = [x for x in answers if "code" in x.get("valueCoding", ())]
        most = _MOST_CODES if element.get("repeats") else None
        by_code, counts = {_code(x): x for x in given}, Counter(map(_code, given))
        # What a response says beside a rare code may be someone's name.
        bare = {
            code: {"valueCoding": x["valueCoding"] | {"display": ""}} for code, x in by_code.items()
        }
        return [(bare if n < _FEWEST else by_code)[code] for code, n in counts.most_common(most)]

    def _add_choices(self, item: Item, element: Json, options: Sequence[Json]) -> None:
        scores: dict[str, float] = {}
        alone = []
        for option in options:
            code, key = _code(option), next(key for key in option if key.startswith("value"))
            if isinstance(value := option[key], Mapping):
                item.choices[code] = self._words(value, "display")
                score = _stated(value, "ordinalValue", "itemWeight")
                value = {k: value[k] for k in ("system", "code", "display") if value.get(k)}
            else:
                item.choices[code], score = {}, None
            self._saved[item.name]["answers"][code] = {key: value}
            score = _stated(option, "ordinalValue", "itemWeight") if score is None else score
            scores |= {} if score is None else {code: _finite(score)}
            alone += [code] if _stated(option, "-optionExclusive") else []
        self._outline.scores[item.name] = scores
        if element.get("repeats"):
            item.constraint = ticking_rules(item, alone, _stated(element, "-maxOccurs"))

    def _describe_number(self, item: Item, element: Json) -> None:
        words, item.whole = self._form.words, element["type"] == "integer"
        unit = _stated(element, "-unit", "-unitOption")
        if unit is None and element["type"] == "quantity":
            given = (x["valueQuantity"] for x in self._answered(item.name) if "valueQuantity" in x)
            unit = next((x for x in given if x.get("code") or x.get("unit")), None)
        if unit:
            code, shown = unit.get("code"), unit.get("display") or unit.get("unit")
            is_same = code and shown and unit_conversion(shown, code) == (1, 0)
            best = shown if is_same or not code else unit_name(code) or shown or code
            item.units = list(dict.fromkeys(filter(None, (best, shown, code))))
            self._saved[item.name]["unit"] = {
                "system": unit.get("system"),
                "code": code,
                "unit": best,
            }
        elif worded := stated_unit(words(item.wording), words(item.hint)):
            item.units = [worded]
        item.missing = stated_codes(*item.wording.values(), *item.hint.values())
        limits = (_stated(element, f"/{end}Value", f"-{end}Quantity") for end in ("min", "max"))
        item.least, item.most = (x if x is None else _finite(_amount(x, item)) for x in limits)

    def _add_rules(self, parent: Json, outer: Item, variables: Mapping[str, str]) -> None:
        """``outer`` holds what the items inherit: a condition, and the fields that it reads."""
        form = self._form
        for element in (e for e in parent.get("item", []) if e["type"] != "display"):
            link, scope = str(element["linkId"]), _variables(element, variables)
            item = self._outline.items.get(link, Item(link, "other", repeat=outer.repeat))
            self.place = f"a rule of the item '{link}'"
            expression = Expression(self._outline, link, scope)
            shown, calculated, *others = (
                _expression(_stated(element, f"-{name}Expression"))
                for name in ("enableWhen", "calculated", "initial", "answer")
            )
            gates = [str(rule["question"]) for rule in element.get("enableWhen", [])]
            named = [name for text in (shown, *others) for name in expression.names(text)]
            item.decided_by = [*outer.decided_by, *gates, *named]
            item.reads = expression.names(calculated)
            if item.repeat:  # a rule in a repeat is about one entry, and not about their summary
                item.when = _repeats.has_entries(item.repeat)
            else:
                written = form.translate(link, "condition", shown, expression.condition)
                item.when = all_of(outer.when, self._enable_when(element), written)
                if link in self._outline.items and not item.parts:
                    into_tree = expression.calculation
                    item.calculation = form.translate(link, "calculation", calculated, into_tree)
            if item.entries is not None:
                item.entries = [n for n in self._outline.below(link) if n in self._outline.items]
            repeat = item.repeat if item.entries is None else link
            inner = Item(link, "other", when=item.when, decided_by=item.decided_by, repeat=repeat)
            self._add_rules(element, inner, scope)

    def _enable_when(self, element: Json) -> Tree:
        def into_tree(_: str) -> Tree:
            tests = [self._test(rule) for rule in element["enableWhen"]]
            return any_of(tests) if element.get("enableBehavior") == "any" else all_of(*tests)

        text = "enableWhen" if element.get("enableWhen") else ""
        return self._form.translate(str(element["linkId"]), "condition", text, into_tree)

    def _test(self, rule: Json) -> Tree:
        name, sign, given = str(rule["question"]), rule["operator"], _value(rule, "answer")
        item, value = self._outline.items.get(name, Item(name, "other")), _plain(given)
        expected: Tree = value
        if sign == "exists":
            sign, expected = "!=" if value == "true" else "=", None
        elif item.kind == "date":
            expected = days_of(str(value))
        elif item.kind == "number":
            expected = _amount(given, item)
        if sign not in _SIGNS:
            raise UserError(f"the operator {sign!r} is not known")
        if item.summaries:  # it holds if any one of the answers satisfies it
            if sign in ("=", "!=") and expected is not None:
                raise UserError(f"it looks for one value among the answers to '{name}'")
            name = item.summaries["min" if "<" in sign else "max"].name
        test: Tree = ["=" if sign == "!=" else sign, answer(name), expected]
        return ["not", test] if sign == "!=" else test


def _expression(stated: Any) -> str:
    return str(stated.get("expression", "") if isinstance(stated, Mapping) else stated or "")


def _variables(element: Json, outer: Mapping[str, str]) -> dict[str, str]:
    named = map(_value, _extensions(element, "/variable"))
    return {**outer, **{value["name"]: _expression(value) for value in named}}
