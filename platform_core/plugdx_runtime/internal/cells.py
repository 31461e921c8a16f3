"""How a cell becomes a number, a category or a gap."""

from .._cells import (
    LARGEST,
    NOTHING,
    TWO_WAY,
    boolean,
    category,
    fold,
    number,
    says_nothing,
    spell,
)
from .._questions.answers import Categorical, category_key, distinct_cells
from .._units import unit_conversion, unit_factors, unit_name

__all__ = [
    "LARGEST",
    "NOTHING",
    "TWO_WAY",
    "Categorical",
    "boolean",
    "category",
    "category_key",
    "distinct_cells",
    "fold",
    "number",
    "says_nothing",
    "spell",
    "unit_conversion",
    "unit_factors",
    "unit_name",
]
