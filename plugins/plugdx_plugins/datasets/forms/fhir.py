"""A FHIR R4 Questionnaire, with its QuestionnaireResponses."""

import json
import math
import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from plugdx import UserError
from plugdx.data import Functions, Tree

from ._dataset import SAMPLE, FormDataset
from ._form import Form, Item, Kind, Words, all_of, stated_unit, tick

_Json = Mapping[str, Any]

_KINDS: dict[str, tuple[Kind, str | None]] = {
    **dict.fromkeys(("boolean", "choice", "open-choice"), ("one", None)),
    **dict.fromkeys(("decimal", "integer", "quantity"), ("number", None)),
    **dict.fromkeys(("date", "dateTime", "time"), ("date", "a date or time")),
    **dict.fromkeys(("string", "text"), ("text", "free text")),
}
_FUNCTIONS: Functions = {"iif": lambda test, then, otherwise=None: ["if", test, then, otherwise]}
# The usual way in which FHIRPath names an item's answer.
_ANSWER = re.compile(
    r"(?:%\w+\.)?(?:(?:repeat\(item\)|descendants\(\)|item)(?:\.where\(linkId ?= ?'([^']+)'\))?\.)+"
    r"answer(?:\.first\(\))?\.value\w*(?:\.value|\.code)?(?![\w.])"
)
_LINK = re.compile(r"linkId ?= ?'([^']+)'")
_OTHER = "other"


class Fhir(FormDataset):
    """A FHIR R4 Questionnaire, and its QuestionnaireResponses as NDJSON or in a Bundle."""

    @classmethod
    def reads_form(cls, form: Path) -> bool:
        return form.suffix.lower() == ".json" and b'"Questionnaire"' in form.read_bytes()

    @classmethod
    def check_options(cls, folder: Path) -> Iterable[Mapping[str, object]]:
        items = [
            {"linkId": "temperature", "type": "decimal"},
            {"linkId": "cough", "type": "boolean"},
        ]
        (folder / "form.json").write_text(
            json.dumps({"resourceType": "Questionnaire", "item": items})
        )
        return [{**SAMPLE, "form": "form.json"}]

    def read_form(self, path: Path) -> Form:
        questionnaire = _questionnaire(path)
        form = Form(path.name, states_units=True)
        try:
            form.language = str(questionnaire.get("language", ""))
            _Reader(form, questionnaire).add(questionnaire, Item("", "other"), {})
        except (AttributeError, KeyError, TypeError, ValueError, RecursionError) as error:
            if isinstance(error, UserError):
                raise
            after = f" after '{form.items[-1].name}'" if form.items else ""
            raise UserError(
                f"{path.name}: an item{after} is malformed ({type(error).__name__}: {error})"
            ) from None
        own = [name for name in ("id", "subject") if name not in (i.name for i in form.items)]
        form.ids, form.patients = (list({name} & {*own}) for name in ("id", "subject"))
        form.items += [Item(name, "other", aside="the response's own") for name in own]
        return form


def _questionnaire(path: Path) -> _Json:
    try:
        resource = json.loads(path.read_bytes())
        entries = [entry.get("resource", {}) for entry in resource.get("entry", [])]
        found = [r for r in (resource, *entries) if r.get("resourceType") == "Questionnaire"]
    except (OSError, ValueError, AttributeError, TypeError, RecursionError) as error:
        raise UserError(
            f"{path.name} cannot be read as a FHIR resource in JSON ({error})"
        ) from None
    if len(found) != 1:
        raise UserError(f"{path.name} holds {len(found)} Questionnaires, and must hold one")
    return found[0]


def _extensions(element: _Json, *endings: str) -> Iterator[_Json]:
    return (e for e in element.get("extension", []) if e["url"].endswith(endings))


def _value(element: _Json, prefix: str = "value") -> Any:
    return next((value for key, value in element.items() if key.startswith(prefix)), None)


def _plain(value: Any) -> str | float:
    """A coding's code, a quantity's number, or the value itself."""
    if isinstance(value, Mapping):
        return _plain(value.get("value", value.get("code", value.get("display"))))
    if isinstance(value, bool):
        return str(value).lower()
    return value if isinstance(value, str) else _finite(value)


def _finite(value: Any) -> float:
    if not math.isfinite(number := float(value)):
        raise ValueError(f"{value} is no finite number")
    return number


class _Reader:
    def __init__(self, form: Form, questionnaire: _Json) -> None:
        self._form = form
        self._contained = {f"#{r.get('id')}": r for r in questionnaire.get("contained", [])}

    def add(self, parent: _Json, outer: Item, variables: Mapping[str, str]) -> None:
        """``outer`` holds what the items inherit: a condition, and a reason to be left out."""
        variables = self._variables(parent, variables)
        for element in parent.get("item", []):
            item = self._item(element, outer, self._variables(element, variables))
            if element["type"] not in ("group", "display"):
                self._form.items.append(item)
            repeats = element.get("repeats") and element["type"] == "group"
            aside = outer.aside or ("in a group that repeats" if repeats else None)
            inner = Item("", "other", when=item.when, decided_by=item.decided_by, aside=aside)
            self.add(element, inner, variables)

    def _item(self, element: _Json, outer: Item, variables: Mapping[str, str]) -> Item:
        kind, aside = _KINDS.get(element["type"], ("other", f"of the type {element['type']}"))
        item = Item(str(element["linkId"]), kind, self._words(element, "text"))
        if choices := self._choices(element):
            item.kind, item.choices, aside = "one", choices, None
        if element["type"] == "open-choice":
            item.other, item.choices = _OTHER, {_OTHER: {"": "Other"}} | choices
            item.choices[_OTHER] = item.choices.pop(_OTHER)
        if element.get("repeats") and item.choices:
            item.kind = "several"
            item.ticks = {code: tick(f"{item.name}/{code}", []) for code in item.choices}
        elif element.get("repeats"):
            aside = aside or "it repeats, and has no list of choices"
        if item.kind == "number":
            self._add_limits(item, element)
        item.aside = outer.aside or aside
        stated, named = self._expression(element, "enableWhenExpression", variables)
        written = self._form.translate(item.name, "condition", stated, _FUNCTIONS)
        item.when = all_of(outer.when, self._enable_when(element), written)
        gates = [str(rule["question"]) for rule in element.get("enableWhen", [])]
        item.decided_by = [*outer.decided_by, *gates, *named]
        stated, item.reads = self._expression(element, "calculatedExpression", variables)
        item.calculation = self._form.translate(item.name, "calculation", stated, _FUNCTIONS)
        return item

    def _words(self, element: _Json, key: str) -> Words:
        words = {self._form.language: str(element.get(key) or "")}
        for translation in _extensions(element.get(f"_{key}", {}), "/translation"):
            parts = {part["url"]: _value(part) for part in translation["extension"]}
            words[str(parts["lang"])] = str(parts["content"])
        return words

    def _choices(self, element: _Json) -> dict[str, Words]:
        if element["type"] == "boolean":
            return {"true": {"": "Yes"}, "false": {"": "No"}}
        options = [_value(option) for option in element.get("answerOption", [])]
        if value_set := self._contained.get(element.get("answerValueSet", "")):
            included = value_set.get("compose", {}).get("include", [])
            options = value_set.get("expansion", {}).get("contains") or [
                concept for part in included for concept in part.get("concept", [])
            ]
        return {
            str(_plain(option)).removesuffix("" if isinstance(option, Mapping | str) else ".0"): (
                self._words(option, "display") if isinstance(option, Mapping) else {}
            )
            for option in options
            if not (isinstance(option, Mapping) and "reference" in option)
        }

    def _add_limits(self, item: Item, element: _Json) -> None:
        unit: _Json = next(map(_value, _extensions(element, "-unit", "-unitOption")), {})
        stated = [unit[key] for key in ("display", "code") if key in unit]
        item.units = stated or stated_unit(element.get("text", ""), "")
        item.least, item.most = (
            next((_finite(_plain(_value(limit))) for limit in _extensions(element, ending)), None)
            for ending in ("/minValue", "/maxValue")
        )

    def _enable_when(self, element: _Json) -> Tree:
        tests: list[Tree] = []
        for rule in element.get("enableWhen", []):
            asked, sign = ["answer", str(rule["question"])], rule["operator"]
            answer = _plain(_value(rule, "answer"))
            if sign == "exists":
                sign, answer = "!=" if answer == "true" else "=", None  # type: ignore[assignment]
            if sign not in ("=", "!=", "<", "<=", ">", ">="):
                why = f"enableWhen (the operator {sign!r} is not known)"
                self._form.untranslated.append((str(element["linkId"]), "condition", why))
                return None
            tests.append(["not", ["=", asked, answer]] if sign == "!=" else [sign, asked, answer])
        self._form.translated["condition"] += bool(tests)
        return (
            ["or", *tests] if tests and element.get("enableBehavior") == "any" else all_of(*tests)
        )

    def _variables(self, element: _Json, outer: Mapping[str, str]) -> dict[str, str]:
        named = map(_value, _extensions(element, "/variable"))
        return {**outer, **{value["name"]: value.get("expression", "") for value in named}}

    def _expression(
        self, element: _Json, ending: str, variables: Mapping[str, str]
    ) -> tuple[str, list[str]]:
        """FHIRPath in the words of any other expression, and the items that it names."""
        stated: _Json = next(map(_value, _extensions(element, ending)), {})
        text = stated.get("expression", "")
        text = re.sub(
            r"%(\w+)", lambda m: f"({variables[m[1]]})" if m[1] in variables else m[0], text
        )
        return _ANSWER.sub(lambda answer: f"`{answer[1]}`", text), _LINK.findall(text)
