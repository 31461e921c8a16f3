"""Works out a condition or calculation, which the manifest holds as a tree of data.

A tree is a number, a text, null, or a list of an operator and its operands, such as
``["=", ["answer", "fever"], "yes"]``. The page has a port of this module.
"""

import math
import operator
import re
from collections.abc import Callable, Collection, Mapping
from datetime import date, timedelta
from decimal import Decimal
from typing import TypeAlias

import numpy as np

from .. import _cells
from .._entries import Tree

Value: TypeAlias = bool | float | str | frozenset[str] | None
"""None is a blank. A set is a value not yet known, and holds the questions that it waits for."""

UNKNOWN: frozenset[str] = frozenset()
"""A value that no answer can settle."""

EPOCH = date(1970, 1, 1)
"""A date's value is its number of days since then."""
_NUMBER = re.compile(r"-?(\d+\.?\d*|\.\d+)", re.ASCII)


class Code(float):
    """A code for no answer, such as 99, or a number that was worked out from one.

    A rule compares it like any number, but it is never an answer for the model.
    """


def _round(value: float, digits: float = 0) -> float:
    """Halves go away from zero."""
    scale = float(10 ** min(abs(int(digits)), 15))
    if digits < 0:
        return math.copysign(math.floor(abs(value) / scale + 0.5) * scale, value)
    return math.copysign(math.floor(abs(value) * scale + 0.5) / scale, value)


def _round_half_up(value: float, digits: float) -> float:
    """Rounds the number as it is written, so 1.005 gives 1.01. Halves go towards infinity."""

    def shifted(number: float, places: int) -> float:
        return float(Decimal(repr(number)).scaleb(places))

    places = int(max(-30, min(digits, 30)))
    if abs(scaled := shifted(value, places)) >= 2**52:
        return value
    lower = float(math.floor(scaled))
    return shifted(lower + (value >= shifted(lower + 0.5, -places)), -places)


def _snap(value: float) -> float:
    """ODK stores a result that is a hair beyond a whole number as that number."""
    fraction, whole = math.modf(value)
    return whole + 0.0 if abs(fraction) < 1e-9 else value


def _calendar(days: float) -> float:
    """A date as the number YYYYMMDD."""
    day = EPOCH + timedelta(math.floor(days))
    return day.year * 10_000 + day.month * 100 + day.day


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
    "round_half_up": _round_half_up,
    "snap": _snap,
    "ln": math.log,
    "exp": math.exp,
    "calendar": _calendar,
}
_IEEE: dict[str, Callable[..., float]] = {
    "/": np.divide,
    "^": lambda a, b: math.nan if abs(a) == 1 and math.isinf(b) else np.power(a, b),
    "int": np.trunc,
    "floor": np.floor,
    "ln": np.log,
    "exp": np.exp,
}
"""Under ``ieee`` these give an infinity where the others raise an error."""
_OF_THOSE_GIVEN: dict[str, Callable[..., float]] = {
    "sum": _sum,
    "mean": lambda *numbers: _sum(*numbers) / len(numbers),
    "min": lambda *numbers: min(numbers),
    "max": lambda *numbers: max(numbers),
}


def evaluate(tree: Tree, answers: Mapping[str, Value], ieee: bool = False) -> Value:
    """The tree's value. It waits for a question only if that could still change it.

    With ``ieee``, an infinite result is a number. Otherwise it is a blank.
    """
    if not isinstance(tree, list):
        return tree
    name, *operands = tree
    if name == "answer":
        return answers[operands[0]]
    if name == "date":
        return answers.get(operands[0], UNKNOWN)
    if name == "unknown":
        return UNKNOWN
    if name == "ieee":
        with np.errstate(all="ignore"):
            return evaluate(operands[0], answers, ieee=True)
    if name == "if":
        condition = evaluate(operands[0], answers, ieee)
        if isinstance(condition, frozenset):
            return condition
        return evaluate(operands[1 if condition else 2], answers, ieee)
    values = [evaluate(operand, answers, ieee) for operand in operands]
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
        if name in _ORDERS:
            return _ORDERS[name](*numbers)
        return _result(_IEEE[name] if ieee and name in _IEEE else _ARITHMETIC[name], numbers, ieee)
    if waits:
        return waiting
    if name == "not":
        return not known[0]
    if name == "=":
        return equal(*known)
    numbers = [number for number in map(_number, known) if number is not None]
    return _result(_OF_THOSE_GIVEN[name], numbers, ieee) if numbers else None


def breaks(constraint: Tree, chosen: Collection[str]) -> bool:
    """Whether a multiple choice's constraint forbids these choices together."""
    ticks = {code: code in chosen for code in references(constraint)}
    return constraint is not None and bool(chosen) and not evaluate(constraint, ticks)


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


def references(tree: Tree, leaf: str = "answer") -> list[str]:
    """The questions that a tree reads, each once. With the leaf ``date``, the dates instead."""
    if not isinstance(tree, list):
        return []
    if tree[0] == leaf:
        return [tree[1]]
    return list(dict.fromkeys(name for operand in tree[1:] for name in references(operand, leaf)))


def _number(value: Value) -> float | None:
    if isinstance(value, str):
        return float(value) if _NUMBER.fullmatch(value) else None
    if value is None or isinstance(value, frozenset):
        return None
    return value if isinstance(value, Code) else float(value)


def _result(function: Callable[..., float], numbers: list[float], ieee: bool) -> float | None:
    """A blank where arithmetic has no result, as for a height of 0."""
    try:
        result = float(function(*numbers))
    except (ArithmeticError, ValueError):
        return None
    if not abs(result) <= (math.inf if ieee else _cells.LARGEST):
        return None
    return Code(result) if any(isinstance(number, Code) for number in numbers) else result
