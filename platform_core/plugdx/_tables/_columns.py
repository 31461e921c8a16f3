"""A file's cells, read on demand as categories, numbers or yes and no."""

import math
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from plugdx_runtime import UserError
from plugdx_runtime.internal.cells import LARGEST, boolean, category, number, says_nothing, spell

from ._arrays import TYPED, is_text
from ._attached import Attached
from ._letters import doubtful_letters
from ._numbers import Notation

Floats = NDArray[np.float64]
_EXACT = 2**53  # float64 holds every integer up to here


def place(source: str, row: object, line: object = None) -> str:
    """A row as a spreadsheet counts it, and as a text editor does where that differs."""
    return f"{source}, row {row}" + ("" if line is None or line == row else f" (line {line})")


def quote(text: str) -> str:
    return repr(text if len(text) <= 40 else text[:40] + "...")


@dataclass(eq=False, repr=False)
class Columns:
    source: str
    _arrays: Mapping[str, pa.Array]
    _rows: NDArray[Any]
    _lines: NDArray[Any] | None = None  # the line it starts on, in a text file
    _notation: Notation = field(default_factory=Notation)
    value_labels: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    """From SPSS and Stata: column -> code, as a category -> label."""
    attached: Mapping[str, Attached] = field(default_factory=dict)
    """A question's name -> the file of its own that holds these records' answers to it."""
    _folder: Path = Path()

    def __len__(self) -> int:
        return len(self._rows)

    @property
    def row_names(self) -> NDArray[Any]:
        """Each row's number in the file, or its label in the DataFrame."""
        return self._rows

    def where(self, row: int, column: str | None = None) -> str:
        """A row's or a cell's place in the file, for a message.

        Args:
            row: Its position in this table, from 0.
            column: The cell's column.
        """
        line = None if self._lines is None else self._lines[row]
        start = place(self.source, self._rows[row], line)
        return start if column is None else f"{start}, column {column!r}"

    def folder(self, row: int) -> Path:
        """Where a relative path in a cell starts: the folder of the row's file.

        Args:
            row: Its position in this table, from 0.

        >>> plugdx.data.read_table(Path("visits.csv")).folder(0) == Path.cwd()
        True
        """
        return self._folder

    def cells(self, column: str) -> NDArray[Any]:
        """Text, with None for an empty cell; or float64 with NaN, if the source holds numbers.

        Args:
            column: Its name.
        """
        array = self._arrays[column]
        if not is_text(array) and column not in self.value_labels:
            values = _floats(array)
            if array.type == pa.float64() or not (np.abs(values) >= _EXACT).any():
                return values
        return self.texts(column)

    def texts(self, column: str) -> NDArray[np.object_]:
        """Text whatever the source holds, with None for an empty cell. Ids need this.

        Args:
            column: Its name.
        """
        texts, codes = self.distinct(column)
        return np.array([text or None for text in texts], dtype=object)[codes]

    def distinct(self, column: str) -> tuple[list[str], NDArray[np.intp]]:
        """The column's texts in order of appearance, and each row's position among them.

        A value label stands in for its code, and an empty cell is ``""``.

        Args:
            column: Its name.
        """
        texts, codes = self._encode(column)
        if labels := self.value_labels.get(column):
            return [labels.get(category(text), text) for text in texts.to_pylist()], codes
        return texts.to_pylist(), codes

    def numbers(
        self, column: str, missing: Collection[str] = (), unit: str | None = None
    ) -> Floats:
        """The column as numbers, with NaN where there is no answer.

        Args:
            column: Its name.
            missing: Codes that mean no answer.
            unit: What a number that is written with a unit is converted to.
        """
        array = self._arrays[column]
        if is_text(array):
            texts, codes = self._encode(column, trim=False)
            texts = pc.replace_substring_regex(texts, rf"(\.\d+){TYPED}$", r"\1e0")
            texts = pc.utf8_trim_whitespace(texts)
            values = self._notation.read_plain(texts)
            read = partial(self._notation.read, unit=unit)
            self._read_rest(column, texts, codes, values, missing, read)
            values = values[codes]
        else:
            values = _floats(array)
        values[self._coded_missing(column, values, missing)] = np.nan
        if (too_large := np.abs(values) > LARGEST).any():
            row = int(too_large.argmax())
            raise UserError(
                f"{self.where(row, column)}: {values[row]} is infinite or too large. "
                "Correct it or leave the cell empty."
            )
        return values

    def units(self, column: str) -> list[str]:
        """The units of the column's FHIR quantities, which are written as ``4 'mo'``.

        Args:
            column: Its name.
        """
        if not is_text(array := self._arrays[column]):
            return []
        quantities = array.filter(pc.ends_with(array, "'")).unique().to_pylist()
        return sorted({text.partition(" '")[2][:-1] for text in quantities} - {""})

    def booleans(self, column: str, missing: Collection[str] = ()) -> Floats:
        """The column as 1 for yes, 0 for no and NaN for unknown.

        Args:
            column: Its name.
            missing: Codes that mean no answer.
        """
        array = self._arrays[column]
        if not is_text(array) and column not in self.value_labels:
            values = _floats(array)
            values[self._coded_missing(column, values, missing)] = np.nan
            if ((values == 0) | (values == 1) | np.isnan(values)).all():
                return values
        texts, codes = self._encode(column)
        values = np.full(len(texts), np.nan)
        answers = set(map(category, texts.to_pylist())) - set(map(category, missing))
        read = partial(self._boolean, doubtful=doubtful_letters(answers))
        self._read_rest(column, texts, codes, values, missing, read)
        return values[codes]

    def _boolean(self, text: str, column: str, doubtful: Collection[str]) -> float:
        if category(text) in doubtful:
            raise ValueError("may not be yes or no, since the other cells spell those otherwise")
        answer = boolean(self._label(text, column))  # 1 = Yes, 2 = No is common in SPSS
        if answer is None:
            answer = boolean(text)
        if answer is None and not says_nothing(text):
            raise ValueError("is not yes or no (1/0, yes/no, true/false or t/f)")
        return math.nan if answer is None else float(answer)

    def _label(self, text: str, column: str) -> str:
        labels = self.value_labels.get(column)
        return labels.get(category(text), text) if labels else text

    def _encode(self, column: str, trim: bool = True) -> tuple[pa.Array, NDArray[np.intp]]:
        encoded = self._arrays[column].dictionary_encode(null_encoding="encode")
        texts = encoded.dictionary
        if pa.types.is_floating(texts.type):
            texts = pa.array(map(spell, texts.to_numpy(zero_copy_only=False)), pa.string())
        elif not is_text(texts):
            texts = pc.fill_null(texts.cast(pa.string()), "")
        codes = encoded.indices.to_numpy().astype(np.intp)
        return pc.utf8_trim_whitespace(texts) if trim else texts, codes

    def _read_rest(
        self,
        column: str,
        texts: pa.Array,
        codes: NDArray[np.intp],
        values: Floats,
        missing: Collection[str],
        read: Callable[[str, str], float],
    ) -> None:
        """Fills in the distinct ``values`` that are still NaN, or names the first bad cell."""
        skipped = {category(code) for code in missing}
        rest = np.flatnonzero(np.isnan(values))
        for index, text in zip(rest, texts.take(rest).to_pylist(), strict=True):
            if skipped and skipped & {category(text), category(self._label(text, column))}:
                continue
            try:
                values[index] = read(text, column)
            except ValueError as error:
                raise UserError(
                    f"{self.where(int((codes == index).argmax()), column)}: {quote(text)} {error}. "
                    "Correct the cell, or list the value under `missing:` if it means no answer."
                ) from None

    def _coded_missing(
        self, column: str, values: Floats, missing: Collection[str]
    ) -> NDArray[np.bool_]:
        names = {category(code) for code in missing}
        labels = self.value_labels.get(column, {})
        names |= {code for code, label in labels.items() if category(label) in names}
        found = np.zeros(len(values), dtype=bool)
        for name in names:
            with suppress(ValueError):
                found |= values == number(name)
        return found


def _floats(array: pa.Array) -> Floats:
    return array.to_numpy(zero_copy_only=False).astype(np.float64)
