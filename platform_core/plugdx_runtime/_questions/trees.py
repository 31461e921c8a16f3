"""Works out a condition or calculation, which the manifest holds as a tree of data.

A tree is a number, a text, null, or a list of an operator and its operands, such as
``["=", ["answer", "fever"], "yes"]``. The page has a port of this module.
"""

import math
import operator
import re
from collections.abc import Callable, Mapping
from typing import TypeAlias

from .. import _cells
from .._entries import Tree

Value: TypeAlias = bool | float | str | frozenset[str] | None
"""None is a blank. A set is a value not yet known, and holds the questions that it waits for."""

UNKNOWN: frozenset[str] = frozenset()
"""A value that no answer can settle."""

DEPTH = 64
_NUMBER = re.compile(r"-?(\d+\.?\d*|\.\d+)", re.ASCII)


def _round(value: float, digits: float = 0) -> float:
    """Halves go away from zero."""
    scale = float(10 ** min(abs(int(digits)), 15))
    if digits < 0:
        return math.copysign(math.floor(abs(value) / scale + 0.5) * scale, value)
    return math.copysign(math.floor(abs(value) * scale + 0.5) / scale, value)


def _sum(*numbers: float) -> float:
    total = 0.0
    for number in numbers:  # the built-in compensates for rounding, and the page does not
        total += number
    return total


_ORDERS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_ARITHMETIC: dict[str, Callable[..., float]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "^": math.pow,
    "mod": math.fmod,
    "abs": abs,
    "int": math.trunc,
    "floor": math.floor,
    "round": _round,
    "ln": math.log,
    "exp": math.exp,
}
_OF_THOSE_GIVEN: dict[str, Callable[..., float]] = {
    "sum": _sum,
    "mean": lambda *numbers: _sum(*numbers) / len(numbers),
    "min": lambda *numbers: min(numbers),
    "max": lambda *numbers: max(numbers),
}


def evaluate(tree: Tree, answers: Mapping[str, Value]) -> Value:
    """The tree's value. It waits for a question only if that could still change it."""
    if not isinstance(tree, list):
        return tree
    name, *operands = tree
    if name == "answer":
        return answers[operands[0]]
    if name == "unknown":
        return UNKNOWN
    if name == "if":
        condition = evaluate(operands[0], answers)
        if isinstance(condition, frozenset):
            return condition
        return evaluate(operands[1 if condition else 2], answers)
    values = [evaluate(operand, answers) for operand in operands]
    waits = [value for value in values if isinstance(value, frozenset)]
    known = [value for value in values if not isinstance(value, frozenset)]
    waiting = UNKNOWN.union(*waits)
    if name in ("and", "or"):
        deciding = name == "or"
        return deciding if deciding in map(bool, known) else waiting if waits else not deciding
    if name in _ORDERS or name in _ARITHMETIC:
        numbers = [number for number in map(_number, known) if number is not None]
        if len(numbers) < len(known):
            return False if name in _ORDERS else None
        if waits:
            return waiting
        return _ORDERS[name](*numbers) if name in _ORDERS else _finite(_ARITHMETIC[name], numbers)
    if waits:
        return waiting
    if name == "not":
        return not known[0]
    if name == "=":
        return equal(*known)
    numbers = [number for number in map(_number, known) if number is not None]
    return _finite(_OF_THOSE_GIVEN[name], numbers) if numbers else None


def equal(one: Value, other: Value) -> bool:
    """Yes equals any spelling of yes, and a number any text that spells it."""
    if one is None or other is None:
        return one is other
    if isinstance(one, str) and isinstance(other, str):
        return _cells.category(one) == _cells.category(other)
    for truth, text in ((one, other), (other, one)):
        if isinstance(truth, bool) and isinstance(text, str):
            return _cells.boolean(text) is truth
    return _number(one) == _number(other)


def references(tree: Tree) -> list[str]:
    """The questions that a tree reads, each once."""
    if not isinstance(tree, list):
        return []
    if tree[0] == "answer":
        return [tree[1]]
    return list(dict.fromkeys(name for operand in tree[1:] for name in references(operand)))


def _number(value: Value) -> float | None:
    if isinstance(value, str):
        return float(value) if _NUMBER.fullmatch(value) else None
    return None if value is None or isinstance(value, frozenset) else float(value)


def _finite(function: Callable[..., float], numbers: list[float]) -> float | None:
    """A blank where arithmetic has no result, as for a height of 0."""
    try:
        result = float(function(*numbers))
    except (ArithmeticError, ValueError):
        return None
    return result if abs(result) <= _cells.LARGEST else None
