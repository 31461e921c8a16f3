"""DeepTag's published encoder (equations 1 and 2)."""

from typing import Annotated

import torch
from pydantic import Field, PositiveInt
from torch import Tensor, nn

from plugdx.parts import Slot, State, Text, TextEncoder


class Lstm(TextEncoder):
    """DeepTag's published encoder: embeddings, a BiLSTM, and max pooling over the note.

    Packed sequences are very slow on a CPU. Two one-way LSTMs, the second over each note
    reversed in place, both meet the padding last and so never depend on it.
    """

    class Options(TextEncoder.Options):
        dimension: PositiveInt = 100
        hidden: PositiveInt = 128
        dropout: Annotated[float, Field(ge=0, lt=1)] = 0.2
        bidirectional: bool = True

    offers_tokens = True

    def __init__(self, options: Options, slot: Slot) -> None:
        super().__init__(options, slot)
        self.embedding = nn.Embedding(len(slot.vocabulary), options.dimension, padding_idx=0)
        self.directions = nn.ModuleList(
            nn.LSTM(options.dimension, options.hidden, batch_first=True)
            for _ in range(1 + options.bidirectional)
        )
        self.dropout = nn.Dropout(options.dropout)
        self.width = options.hidden * len(self.directions)

    def forward(self, text: Text) -> State:
        mask = text.mask
        tokens = self.directions[0](self.embedding(text.ids))[0]
        if len(self.directions) == 2:
            mirror = _mirror(mask)
            backward = self.directions[1](self.embedding(text.ids.gather(1, mirror)))[0]
            tokens = torch.cat(
                [tokens, backward.gather(1, mirror[..., None].expand_as(backward))], 2
            )
        # An LSTM's output is above -1, so padding never wins and an empty note stays finite.
        pooled = tokens.masked_fill(~mask.unsqueeze(-1), -1).amax(dim=1)
        return State(self.dropout(pooled), tokens=tokens, mask=mask)


def _mirror(mask: Tensor) -> Tensor:
    """``[batch, place]``: indices that reverse each note and leave its padding where it is."""
    places = torch.arange(mask.shape[1], device=mask.device)
    return torch.where(mask, mask.long().sum(dim=1, keepdim=True) - 1 - places, places)
