"""Divides records by a column. No group's name or scores may stand for a single patient."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import pairwise

import numpy as np

from plugdx.commands import unknown
from plugdx.data import Table
from plugdx.inputs import category
from plugdx.outcomes import Array
from plugdx_runtime import UserError

FEWEST_PATIENTS = 10
_MOST_GROUPS = 20


def groups_by(table: Table, column: str, patients: Array, missing: list[str]) -> dict[str, Array]:
    """Each group's rows. Many numbers become quarters; small groups are pooled or left out."""
    patients = np.unique(patients, return_inverse=True)[1]

    def large(rows: Array) -> bool:
        return len(np.unique(patients[rows])) >= FEWEST_PATIENTS

    groups = {name: rows for name, rows in _candidates(table, column, missing) if large(rows)}
    rest = ~np.any([np.zeros(len(table), bool), *groups.values()], axis=0)
    return groups | ({"(other)": rest} if large(rest) else {})


def categories(table: Table, column: str, missing: list[str]) -> tuple[list[str], Array]:
    """A column's distinct values, each as first spelt, and every row's place among them.

    The first of them is always the empty one.
    """
    if (spelling := table.find(column)) is None:
        raise UserError(f"{table.source}: {unknown('column', column, table.columns)}")
    texts, codes = table.distinct(spelling)
    found = dict.fromkeys(["", *map(category, missing)], 0)
    names = [""]
    for text in texts:
        if found.setdefault(category(text), len(names)) == len(names):
            names.append(text)
    return names, np.array([found[category(text)] for text in texts], np.intp)[codes]


def _candidates(table: Table, column: str, missing: list[str]) -> Iterator[tuple[str, Array]]:
    names, places = categories(table, column, missing)
    numbers = None
    if len(names) - 1 > _MOST_GROUPS:
        with suppress(UserError):
            numbers = table.numbers(table.find(column) or column, missing)
    if numbers is None:
        largest = 1 + np.argsort(-np.bincount(places)[1:], kind="stable")[:_MOST_GROUPS]
        yield from ((names[i], places == i) for i in sorted(largest, key=lambda i: names[i]))
    else:
        quartiles = np.nanquantile(numbers, [0.25, 0.5, 0.75])
        edges = sorted({float(f"{edge:.3g}") for edge in quartiles})
        for low, high in pairwise([-np.inf, *edges, np.inf]):
            bounds = [f"over {low:g}"] * (low > -np.inf) + [f"up to {high:g}"] * (high < np.inf)
            yield ", ".join(bounds), (numbers > low) & (numbers <= high)
    yield "(empty)", places == 0
