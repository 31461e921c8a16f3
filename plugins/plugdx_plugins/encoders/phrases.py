"""Notes as the phrases that they hold, for a decoder that links phrases to codes."""

from typing import ClassVar

from pydantic import PositiveInt

from plugdx.parts import Phrases, Slot, State, Text, TextEncoder


class PhraseMatches(TextEncoder):
    """Phrases of the training notes, coders' spans and codes' names. It has nothing to train."""

    class Options(TextEncoder.Options):
        contexts: bool = True
        """Read a denied, family or hypothetical mention apart, unless the coders code it."""
        limit: PositiveInt = Phrases().limit
        min_count: PositiveInt = Phrases().min_count
        size: PositiveInt = Phrases().size

    sparse = True
    defaults: ClassVar = {"decoder": "candidates", "training": {"rate": 0.01}}

    @classmethod
    def reads(cls, options: Options) -> Phrases:
        return Phrases(**options.model_dump())

    def __init__(self, options: Options, slot: Slot) -> None:
        super().__init__(options, slot)
        self.width = len(slot.vocabulary)

    def forward(self, text: Text) -> State:
        return State(text.counts, terms=text.ids)
