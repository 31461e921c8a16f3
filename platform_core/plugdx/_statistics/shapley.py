"""Shapley values of a game whose worth can be computed for many coalitions at once."""

from collections.abc import Callable
from functools import lru_cache

import numpy as np
from scipy.special import comb

from .calibration import Array

EXACT = 11  # players: up to here every coalition is tried, unless few orders are asked for


def shapley(worth: Callable[[Array], Array], players: int, orders: int, seed: int = 0) -> Array:
    """``[player, output]``; ``worth`` takes ``[coalition, player]`` to ``[coalition, output]``.

    With many players it is the mean over ``orders`` fixed random orders and their reverses, which
    is exact for interactions of two. Either way they sum to the worth of all less that of none.
    """
    if players <= EXACT and 2**players <= 3 * orders * (players + 1):
        coalitions, weights = _enumerated(players)
        return weights @ worth(coalitions)
    turns = _turns(players, orders, seed)
    coalitions = turns[:, None] < np.arange(players + 1)[:, None]
    steps = np.diff(
        worth(coalitions.reshape(-1, players)).reshape(len(turns), players + 1, -1), axis=1
    )
    return np.take_along_axis(steps, turns[..., None], axis=1).mean(axis=0, dtype=float)


@lru_cache(EXACT + 1)
def _enumerated(players: int) -> tuple[Array, Array]:
    """Every coalition, and ``[player, coalition]``: its weight in each player's value."""
    coalitions = (np.arange(2**players)[:, None] >> np.arange(players) & 1).astype(bool)
    others = coalitions.sum(axis=1) - coalitions.T
    return coalitions, np.where(coalitions.T, 1, -1) / (players * comb(players - 1, others))


@lru_cache(64)
def _turns(players: int, orders: int, seed: int) -> Array:
    """``[order, player]``: each player's place in each order."""
    turns = np.random.default_rng(seed).random((orders, players)).argsort(axis=1)
    return np.vstack([turns, players - 1 - turns])
