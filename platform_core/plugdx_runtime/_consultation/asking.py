"""A model's questions as people meet them, with the ticks of a multiple choice as one."""

import difflib
from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from .. import _cells
from .._engine import Engine
from .._errors import UserError
from .._questions.dates import days_since_epoch
from .._questions.multiple import MultipleChoice
from .._questions.trees import breaks

_SINGLE = str, float, int


class Asking:
    def __init__(self, engine: Engine) -> None:
        self._engine, questions = engine, engine.coder.questions
        self.owners = {column: q for q in questions.values() for column in q["columns"]}
        """The question that each column belongs to. Only a note can have several columns."""
        self.dates = engine.description["schema"]["dates"]
        """The dates from which the form works out other answers."""
        self.names = {column: column for column in (*self.owners, *self.dates)}
        """The name under which each column or date is asked."""
        self._columns = {_cells.fold(name): name for name in self.dates} | engine.coder.columns
        ticks: dict[str, dict[str, str]] = defaultdict(dict)
        words: dict[str, dict[str, list[str]]] = defaultdict(dict)
        for name, question in questions.items():
            if multiple := question["multiple"]:
                self.names[name] = multiple["name"]
                ticks[multiple["name"]][multiple["choice"]] = name
                named = (multiple, *multiple["translations"].values())
                words[multiple["name"]][multiple["choice"]] = [
                    n["choice_name"] or "" for n in named
                ]
        self._multiples = {_cells.fold(n): MultipleChoice(ticks[n], words[n]) for n in ticks}
        self._plain = () if engine.description["schema"]["layout"] else self.owners.keys()
        """The columns that take a single value just as it is given."""

    def columns(self, question: str) -> list[str]:
        """The columns that a question's name stands for."""
        key = _cells.fold(str(question))
        if key in self._multiples:
            return list(self._multiples[key].ticks.values())
        if key in self._columns:
            return [self._columns[key]]
        close = difflib.get_close_matches(str(question), set(self.names.values()), n=1)
        hint = f". Did you mean '{close[0]}'?" if close else ""
        raise UserError(f"the model has no question named '{question}'{hint}")

    def cells(self, question: str, value: Any) -> dict[str, Any]:
        """What an answer puts in each of its columns. A form's choice may be given by its name."""
        if question in self._plain and isinstance(value, _SINGLE):
            return {question: value}
        columns = self.columns(question)
        is_list = isinstance(value, Iterable) and not isinstance(value, str)
        if multiple := self._multiples.get(_cells.fold(str(question))):
            chosen, rest = multiple.read(value)
            if not is_list and _cells.says_nothing(value) and not chosen:
                return dict.fromkeys(columns)
            if rest:
                choices = ", ".join(multiple.ticks)
                raise UserError(f"'{question}' has no choice {rest[0]!r}. Its choices: {choices}")
            entry = self.owners[columns[0]]["multiple"] or {}
            if breaks(entry["constraint"], chosen):
                raise UserError(f"'{question}': {entry['message'] or 'these choices conflict'}")
            return {name: str(int(code in chosen)) for code, name in multiple.ticks.items()}
        if any(array.name == columns[0] for array in self._engine.coder.arrays):
            return {columns[0]: None if is_list and not len(value) else value}
        if is_list:
            raise UserError(f"'{columns[0]}': expected a single value")
        if columns[0] in self.dates and _cells.spell(value) and days_since_epoch(value) is None:
            raise UserError(
                f"'{columns[0]}': the value is not a date that is written as 2026-01-31"
            )
        (read,) = self._engine.arranged([{columns[0]: value}])
        return {columns[0]: read.get(columns[0], value)}
