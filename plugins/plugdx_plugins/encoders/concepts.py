"""The input of DeepTag's MetaMap baselines, with concepts from the user in place of MetaMap's."""

from typing import ClassVar

from pydantic import PositiveInt

from plugdx.parts import Concepts, ConfigPath, Slot, State, Text, TextEncoder


class ConceptCounts(TextEncoder):
    """A bag of concept counts, found by a term list or read from a column of concept ids."""

    class Options(TextEncoder.Options):
        term_list: ConfigPath | None = None
        """A table with the columns ``term`` and, for synonyms, ``concept``."""
        limit: PositiveInt = Concepts().limit
        min_count: PositiveInt = Concepts().min_count

    sparse = True
    defaults: ClassVar = {"decoder": "mlp", "training": {"rate": 0.01, "min_steps": 500}}

    @classmethod
    def reads(cls, options: Options) -> Concepts:
        return Concepts(**options.model_dump())

    def __init__(self, options: Options, slot: Slot) -> None:
        super().__init__(options, slot)
        self.width = len(slot.vocabulary)

    def forward(self, text: Text) -> State:
        return State(text.counts, terms=text.ids)
