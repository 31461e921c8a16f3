"""Reads written numbers, and settles those such as 1,234 that can be read in two ways."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from plugdx_runtime.internal.cells import LARGEST, TWO_WAY, number

from ._arrays import is_text

_PLAIN = r"^[+-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d+)?$"
_TWO_WAY = f"^{TWO_WAY.pattern}$"


@dataclass
class Notation:
    """How one file writes numbers. Only its first block is evidence, so chunks cannot matter.

    A two-way number is never taken for thousands unless the user says so. It is a decimal when
    its column, or failing that its file, uses that decimal mark and no other.
    """

    decimal: str | None = None
    thousands: str | None = None
    delimiter: str | None = None
    evidence: Mapping[str, pa.Array] = field(default_factory=dict)
    _marks: dict[str, set[str]] = field(default_factory=dict)

    def renamed(self, names: Mapping[str, str]) -> "Notation":
        """For the same file, once some of its headers have these names."""
        own = {names[header]: array for header, array in self.evidence.items() if header in names}
        return replace(self, evidence={**self.evidence, **own}, _marks={})

    def read_plain(self, texts: pa.Array) -> NDArray[np.float64]:
        """Parse all the unambiguous numbers at once. Any other text gives NaN."""
        plain = pc.and_not(
            pc.match_substring_regex(texts, _PLAIN), pc.match_substring_regex(texts, _TWO_WAY)
        )
        pointed = pc.replace_substring(pc.if_else(plain, texts, "nan"), ",", ".")
        values = pointed.cast(pa.float64()).to_numpy()
        return np.where(np.abs(values) > LARGEST, np.nan, values)

    def read(self, text: str, column: str, unit: str | None = None) -> float:
        """One number, or NaN for none. ValueError says what is wrong with the text."""
        return number(text, unit, lambda numeral: self._read_two_way(numeral, column))

    def _read_two_way(self, text: str, column: str) -> float:
        mark = text[-4]
        whole, fraction = text.replace(mark, ""), text.replace(mark, ".")
        if mark == self.thousands:
            return float(whole)
        if self._is_decimal(mark, column):
            return float(fraction)
        raise ValueError(
            f"is ambiguous. Set `decimal: '{mark}'` if it means {fraction}, "
            f"or `thousands: '{mark}'` if it means {whole}"
        )

    def _is_decimal(self, mark: str, column: str) -> bool:
        if self.thousands or mark == self.decimal:
            return True
        marks = self._marks_in(column)
        if not marks and self.delimiter not in (None, ","):
            marks = set().union(*map(self._marks_in, self.evidence))
        if marks:
            return marks == {mark}
        # Semicolons are the sign of a locale in which a point may group thousands.
        return mark == "." and self.delimiter != ";" and not (self.decimal and self.delimiter)

    def _marks_in(self, column: str) -> set[str]:
        """The marks of the column's numbers that can only be decimals."""
        if column not in self._marks:
            self._marks[column] = set()
            if column in self.evidence and is_text(self.evidence[column]):
                texts = pc.utf8_trim_whitespace(self.evidence[column].unique())
                sure = texts.filter(~np.isnan(self.read_plain(texts)))
                self._marks[column] = {
                    mark for mark in ".," if pc.any(pc.match_substring(sure, mark)).as_py()
                }
        return self._marks[column]
