"""Clinical notes with their codes."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field, model_validator

from plugdx import UserError
from plugdx.data import Names, Question, Table

from ._labelled import Labelled


class Notes(Labelled):
    """A table of notes, with each note's codes joined in one column or in a column each."""

    class Options(Labelled.Options):
        text: Annotated[Names, Field(min_length=1)] = ["text"]
        """The note's column, or its several fields in reading order."""

        @model_validator(mode="before")
        @classmethod
        def _usual_labels(cls, values: Any) -> Any:
            if isinstance(values, dict) and not values.get("targets"):
                return {"labels": ["labels"], **values}
            return values

    options: Options

    @classmethod
    def check_options(cls, folder: Path) -> Iterable[Mapping[str, Any]]:
        return [{"train": "notes.csv", "id": "id"}]

    def expected(self) -> Sequence[str]:
        return self.options.text

    def questions(self, table: Table, columns: list[str]) -> list[Question]:
        fields = [name for name in table.select(self.options.text, "text") if name in columns]
        if not fields:
            raise UserError(f"{table.source}: `text` names only labels, ids or excluded columns")
        missing = dict.fromkeys(c for name in fields for c in self.options.missing_codes(name))
        return [
            Question(name=fields[0], kind="text", columns=tuple(fields), missing=tuple(missing))
        ]
