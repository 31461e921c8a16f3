"""A pretrained transformer, fine-tuned on notes of any length."""

from collections.abc import Iterable
from typing import Annotated, ClassVar

import torch
from pydantic import Field, PositiveFloat, PositiveInt
from torch import Tensor, nn
from torch.nn import functional

from plugdx.parts import Batch, Slot, State, Text

from ._pretrained import Pretrained, mean_over


class Transformer(Pretrained):
    """A pretrained transformer that reads a note in chunks, and pools its pieces by their mean."""

    class Options(Pretrained.Options):
        layers: PositiveInt | None = None
        """Keep only this many of the first layers; null for all."""
        chunk: Annotated[int, Field(ge=8)] = 128
        """Pieces in a chunk, with its start and end marks; at most what the model can read."""
        rate_share: PositiveFloat = 0.03
        """The pretrained weights' share of the learning rate."""

    defaults: ClassVar = {
        "decoder": "label_attention",
        "training": {
            "epochs": 3,
            "min_steps": 300,
            "batch": 8,
            "rate": 0.003,
            "weight_decay": 0.01,
            "clip": 1,
            "schedule": "cosine",
            "warmup": 0.05,
        },
    }

    def __init__(self, options: Options, slot: Slot) -> None:
        super().__init__(options, slot)
        self.model = self.untrained(options.layers)
        self.dropout = nn.Dropout(options.dropout)
        self.width = self.model.config.hidden_size
        self._room = min(options.chunk, self.options.architecture["longest"]) - 2

    def prepare(self, batches: Iterable[tuple[Text, Batch]]) -> None:
        weights = self.pretrained().state_dict()
        self.model.load_state_dict({name: weights[name] for name in self.model.state_dict()})

    def rate_factor(self, parameter: str) -> float:
        return self.options.rate_share

    def forward(self, text: Text) -> State:
        ids, real = self._chunks(self.pieces(text)), self._chunks(text.mask.long())
        lengths = real.sum(dim=1, keepdim=True)
        # Chunks of padding alone are skipped. The first never is, so the model has work to do.
        number = torch.ones_like(lengths).cumsum(dim=0)
        used = ((lengths > 0) | (number == 1))[:, 0]
        states = self._read(ids[used], lengths[used])
        spread = states[used.long().cumsum(dim=0) - 1]
        tokens = spread.reshape(text.ids.shape[0], -1, self.width)[:, : text.ids.shape[1]]
        tokens = self.dropout(tokens) * text.mask.unsqueeze(-1)
        return State(mean_over(tokens, text.mask), tokens=tokens, mask=text.mask)

    def _chunks(self, places: Tensor) -> Tensor:
        """``[batch * chunk, room]``, or narrower if every note is shorter than a chunk."""
        length = places.shape[1]
        whole = (length + self._room - 1) // self._room * self._room
        padded = functional.pad(places, (0, self._room))[:, :whole]
        return padded.reshape(-1, self._room)[:, :length]

    def _read(self, ids: Tensor, lengths: Tensor) -> Tensor:
        """The state of each piece of each chunk, read between a start and an end mark."""
        marks = self.options.architecture
        ids = functional.pad(ids, (1, 1))
        place = torch.ones_like(ids).cumsum(dim=1) - 1
        ids = ids.masked_fill(place == 0, marks["start"])
        ids = ids.masked_fill(place == lengths + 1, marks["end"])
        seen = place <= lengths + 1
        ids = ids.masked_fill(~seen, marks["padding"])
        return self.model(input_ids=ids, attention_mask=seen.long())[0][:, 1:-1]
