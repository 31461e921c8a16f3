"""Checks the questions' conditions and calculations, and ties them to the model's own questions."""

import difflib
import warnings
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from graphlib import CycleError, TopologicalSorter

from plugdx_registry.internal import unknown
from plugdx_runtime import DataWarning, UserError
from plugdx_runtime.internal.cells import category, category_key, fold, number, spell
from plugdx_runtime.internal.forms import equal, is_always_asked, references
from plugdx_runtime.internal.manifest import Tree

from .expressions import limited
from .records import listed
from .schema import Question, entry_of

RULES = {"when": "condition", "calculation": "calculation"}
_OUTCOMES = {"when": "always offered", "calculation": "asked for directly"}


def resolve_rules(questions: Sequence[Question], left_out: Sequence[Question]) -> list[Question]:
    """A form's questions, with rules that no longer read the fields that are left out.

    Such a field counts as blank where its own condition hides it, and elsewhere as never known.

    Args:
        questions: Those that the model is to have.
        left_out: The form's other fields, with their own rules.

    >>> from plugdx.data import Question, parse_expression, resolve_rules
    >>> born = Question(name="born", kind="text")
    >>> age = Question(name="age", kind="numeric", calculation=parse_expression("2026 - born"))
    >>> resolve_rules([age], [born])[0].calculation
    ['-', 2026.0, ['unknown']]
    """
    gone = {question.name for question in left_out}
    every = linked([*questions, *left_out], by_hand=(), quiet=gone)
    unknown_ = {q.name for q in every if q.name in gone and q.calculation is None}
    for name in sorted(unknown_):
        if readers := [q.name for q in every if q.name not in gone and name in references(q.when)]:
            message = (
                f"'{name}' is not a question of the model, so {listed(readers)} will be "
                "offered without it"
            )
            warnings.warn(message, DataWarning, stacklevel=2)
    return without(every, gone)


def linked(
    questions: Sequence[Question], by_hand: Collection[str], quiet: Collection[str] = ()
) -> list[Question]:
    """With rules that name only these questions, in no circle, and multiple choices by ticks.

    A rule that cannot be kept is an error if it was written ``by_hand``, and else a warning.
    """
    linker = _Linker(questions)
    result = {question.name: question for question in questions}

    def give_up(name: str, rule: str, reason: str) -> None:
        if name in by_hand:
            raise UserError(f"'questions.{name}.{rule}': {reason}")
        if name not in quiet:
            _warn(result[name], rule, reason)
        result[name] = result[name].model_copy(update={rule: None})

    for name, question in result.items():
        for rule in RULES:
            try:
                tree = limited(linker.link(limited(getattr(question, rule)), name in by_hand))
                result[name] = result[name].model_copy(update={rule: tree})
            except UserError as error:
                give_up(name, rule, str(error))
    while circle := _circle(result):
        name = next((name for name in circle[1:] if name in by_hand), circle[1])
        needed = circle[circle.index(name, 1) - 1]
        rule = "when" if needed in references(result[name].when) else "calculation"
        give_up(name, rule, f"it depends on itself ({' -> '.join(circle)})")
    return list(result.values())


def without(questions: Sequence[Question], gone: Collection[str]) -> list[Question]:
    """The other questions. To their rules, one that is gone is blank or else never known."""
    result = {question.name: question for question in questions}
    standing_in: dict[str, Tree] = {}
    for name in TopologicalSorter(_needs(result)).static_order():
        question = result[name]
        if standing_in.keys() & depends_on(question):
            trees = {rule: replaced(getattr(question, rule), standing_in) for rule in RULES}
            result[name] = question = question.model_copy(update=trees)
        if name in gone:
            value = ["unknown"] if question.calculation is None else question.calculation
            standing_in[name] = (
                value if question.when is None else ["if", question.when, value, None]
            )
    return [question for name, question in result.items() if name not in gone]


def _comparisons(question: Question) -> Iterator[tuple[str, str, str | float]]:
    """Each sign, question and answer where its rules compare a question with a stated answer."""
    nodes: list[Tree] = [question.when, question.calculation]
    while nodes:
        match node := nodes.pop():
            case [sign, ["answer", name], str() | float() as answer] | [
                sign,
                str() | float() as answer,
                ["answer", name],
            ] if sign in ("=", "<", "<=", ">", ">="):
                yield sign, name, answer
        nodes += node[1:] if isinstance(node, list) else []


def seeing_named_codes(questions: Sequence[Question], by_hand: Collection[str]) -> list[Question]:
    """A code for no answer is a blank to rules, unless one of them asks for it by name."""
    written = (question for question in questions if question.name in by_hand)
    named = {(n, category(x)) for q in written for sign, n, x in _comparisons(q) if sign == "="}
    codes = [[x for x in q.missing if (q.name, category(x)) in named] for q in questions]
    return [
        q.model_copy(update={"entered_codes": tuple(dict.fromkeys([*q.entered_codes, *own]))})
        for q, own in zip(questions, codes, strict=True)
    ]


def check_answers(question: Question, questions: Mapping[str, Question]) -> None:
    """Refuse a comparison with an answer that a question does not have, as it would never hold."""
    for sign, name, answer in _comparisons(question):
        is_code = category(answer) in map(category, questions[name].entered_codes)
        if not is_code and (why := _never(sign, questions[name], answer)):
            raise UserError(f"'questions.{question.name}': {why}")


def _never(sign: str, question: Question, answer: str | float) -> str | None:
    choices = list(dict.fromkeys([*question.categories, *question.choices]))
    possible: list[str | bool] = [*choices, True, False] if question.yes_no else [*choices]
    if sign != "=" or question.is_number:
        try:
            number(answer)
        except ValueError:
            return f"'{question.name}' is compared with {answer!r}, which is not a number"
    elif choices and not any(equal(answer, choice) for choice in possible):
        return f"for '{question.name}', {unknown('answer', spell(answer), choices)}"
    return None


def depends_on(question: Question) -> list[str]:
    return references(["and", question.when, question.calculation])


def _needs(questions: Mapping[str, Question]) -> dict[str, list[str]]:
    return {name: depends_on(question) for name, question in questions.items()}


def _circle(questions: Mapping[str, Question]) -> list[str]:
    try:
        TopologicalSorter(_needs(questions)).prepare()
    except CycleError as error:
        return error.args[1]
    return []


def _warn(question: Question, rule: str, reason: str) -> None:
    message = f"the {RULES[rule]} of '{question.name}' is not used, since {reason}"
    warnings.warn(f"{message}. It is {_OUTCOMES[rule]}", DataWarning, stacklevel=2)


def replaced(tree: Tree, standing_in: Mapping[str, Tree]) -> Tree:
    """The tree with some answers replaced by other trees, or unknown if it grows too large."""

    def walk(node: Tree) -> Tree:
        if not isinstance(node, list):
            return node
        if node[0] == "answer":
            return standing_in.get(node[1], node)
        return [node[0], *map(walk, node[1:])]

    try:
        return limited(walk(tree))
    except UserError:
        return ["unknown"]


class _Linker:
    def __init__(self, questions: Sequence[Question]) -> None:
        self._names = {fold(question.name): question.name for question in questions}
        self._ticks: dict[str, dict[str, Tree]] = defaultdict(dict)
        for question in questions:
            if multiple := question.multiple:
                ticked: Tree = ["=", ["answer", question.name], 1.0]
                self._ticks[fold(multiple.name)][category(multiple.choice)] = ticked

    def link(self, tree: Tree, strict: bool) -> Tree:
        """A form may name a choice that it no longer has, which is then never ticked."""
        match tree:
            case ["=", ["answer", name], choice] | ["=", choice, ["answer", name]] if (
                ticks := self._ticks.get(fold(name))
            ) and not isinstance(choice, list):
                if choice is None:
                    return ["not", ["or", *ticks.values()]]
                if strict and category(choice) not in ticks:
                    raise UserError(f"'{name}' has no choice {spell(choice)!r}")
                return ticks.get(category(choice), 0.0)
            case ["count", ["answer", name]] if ticks := self._ticks.get(fold(name)):
                return ["sum", *ticks.values()]
            case ["count", value]:
                return ["not", ["=", self.link(value, strict), None]]
            case ["answer", name] if fold(name) in self._names:
                return ["answer", self._names[fold(name)]]
            case ["answer", name] if fold(name) in self._ticks:
                raise UserError(f"it takes the multiple choice '{name}' for a single answer")
            case ["answer", name]:
                raise UserError(f"it names an unknown question '{name}'{self._hint(name)}")
            case [name, *operands]:
                return [name, *(self.link(operand, strict) for operand in operands)]
        return tree

    def _hint(self, name: str) -> str:
        close = difflib.get_close_matches(name, self._names.values(), n=1)
        return f" (did you mean '{close[0]}'?)" if close else " (put an answer in quotes)"


def keeps_danger(old: Question, new: Question | None) -> bool:
    """Whether every answer that raised an alert still does, and is still always asked for.

    Args:
        old: A question of one model.
        new: The same question of the model that is to replace it, or None if that lacks it.

    >>> fever = plugdx.data.Question(name="temp", kind="numeric", danger={"above": 39})
    >>> plugdx.records.keeps_danger(fever, fever.model_copy(update={"danger": {"above": 40.0}}))
    False
    """
    if new is None or is_always_asked(entry_of(old)) > is_always_asked(entry_of(new)):
        return False
    if isinstance(old.danger, dict) and isinstance(new.danger, dict):
        signs = {"below": 1, "above": -1}
        return all(
            side in new.danger and signs[side] * (new.danger[side] - bound) >= 0
            for side, bound in old.danger.items()
        )
    key = category_key(old.yes_no or new.yes_no)
    return set(map(key, old.danger)) <= set(map(key, new.danger))
