"""Finds piles of a code for no answer, such as 99 or 88, among a question's numbers."""

import json
import re
from collections.abc import Collection, Mapping

import numpy as np
from numpy.typing import NDArray

from plugdx_runtime import UserError
from plugdx_runtime.internal.cells import spell

from .._tables import matching
from .records import Records
from .schema import Question, Schema, questions_matching

SENTINEL = re.compile(r"-?(9+|9+[78]|7{2,}|8{2,}|9{2,}\.9+)|-1")
"""The numbers that forms use for "don't know", "refused" and the like."""

_MILD = "9"  # among a few small numbers, a model learns it as an answer of its own
_FEWEST = 3  # records in a pile
_TAIL = 0.01  # of the other answers at either end, which may be slips
_LEAST_GAP, _LEAST_GAP_TO_9 = 10, 4


def piles(values: NDArray[np.float64]) -> list[str]:
    """The codes that several records hold, far from the other answers and with next to none near.

    An oxygen saturation of 99 lies beside the other answers, and so is no such pile.
    """
    distinct, counts = np.unique(values[~np.isnan(values)], return_counts=True)
    repeated = zip(distinct[counts >= _FEWEST], counts[counts >= _FEWEST], strict=True)
    suspects = {value: count for value, count in repeated if SENTINEL.fullmatch(spell(value))}
    rest = values[~np.isnan(values) & ~np.isin(values, list(suspects))]
    if not suspects or len(np.unique(rest)) < 2:
        return []
    low = np.quantile(rest, _TAIL, method="higher")
    high = np.quantile(rest, 1 - _TAIL, method="lower")
    found = []
    for value, count in suspects.items():
        gap = max(value - high, low - value)
        least = _LEAST_GAP_TO_9 if abs(value) == 9 else _LEAST_GAP
        near = (np.abs(rest - value) < gap / 2).sum()
        if gap > max((high - low) / 2, least) and count > 3 * near:
            found.append(spell(value))
    return found


def refuse_piles(records: Records, schema: Schema, stated: Mapping[str, Collection[str]]) -> None:
    """Stop at piles that the config does not settle.

    ``stated`` has the keys that the config's ``questions`` gives for each name or pattern.
    """
    bounded = {
        name
        for pattern, keys in stated.items()
        if {"min", "max"} & set(keys)
        for name in questions_matching(pattern, schema.questions)
    }
    found = {
        question.name: codes
        for question in schema.questions
        if question.is_number and question.calculation is None
        if question.name not in bounded and not _has_no_codes(question.name, schema)
        if (codes := _far(_possible(question, records)))
    }
    truths = _truths(records, schema)
    found |= {name: codes for name, values in truths.items() if (codes := _far(values))}
    if not found:
        return
    name, codes = next(iter(found.items()))
    values = truths[name] if name in truths else records.columns[name]
    piled = np.isin(values, [float(code) for code in codes])
    rest = values[~piled & ~np.isnan(values)]
    had = schema.reading.missing
    kept = ({"*": had} if had else {}) if isinstance(had, list) else had
    missing = {**kept, **{x: [*kept.get(x, []), *own] for x, own in found.items()}}
    bound = "max" if float(codes[-1]) > rest.min() else "min"
    if name in truths:
        pattern = f"{name}*" if name in kept else name  # so that its other codes stay
        real = f"write there instead:\n  missing: {_as_yaml({**kept, pattern: []})}"
    else:
        real = (
            "give the question its possible range, under `questions`:\n"
            f"  {_as_yaml(name)}: {{{bound}: {codes[-1] if bound == 'max' else codes[0]}}}"
        )
    raise UserError(
        f"{records.source}: {piled.sum():,} answers to {name!r} are {' or '.join(codes)}, far from "
        f"the others ({rest.min():g} to {rest.max():g})"
        f"{f', and {len(found) - 1} more questions are alike' * (len(found) > 1)}. "
        f"If they mean no answer, write under `data`:\n"
        f"  missing: {_as_yaml(missing)}\n"
        f"If they are real answers, {real}"
    )


def _as_yaml(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)


def _far(values: NDArray[np.float64]) -> list[str]:
    return [code for code in piles(values) if code != _MILD]


def _truths(records: Records, schema: Schema) -> dict[str, NDArray[np.float64]]:
    """The columns of an outcome that reads a number from each, as an amount does."""
    values, names = records.values, schema.target_columns
    if values is None or values.shape[1] != len(names):
        return {}
    columns = zip(names, values.T.astype(np.float64), strict=True)
    return {name: column for name, column in columns if not _has_no_codes(name, schema)}


def _has_no_codes(name: str, schema: Schema) -> bool:
    """An empty list under ``missing`` says so."""
    missing = schema.reading.missing
    return isinstance(missing, dict) and any(
        not codes and matching(pattern, [name]) for pattern, codes in missing.items()
    )


def _possible(question: Question, records: Records) -> NDArray[np.float64]:
    """A code beyond a form's own limits is a gap already."""
    values = np.asarray(records.columns.get(question.name, ()), np.float64)
    low = -np.inf if question.min is None else question.min
    return values[(values >= low) & (values <= (np.inf if question.max is None else question.max))]
