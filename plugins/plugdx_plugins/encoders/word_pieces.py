"""Much of what a pretrained model knows about words, at a small part of its cost."""

from collections.abc import Iterable
from typing import ClassVar

import torch
from pydantic import PositiveInt
from torch import Tensor, nn
from torch.nn import functional

from plugdx.parts import Batch, Slot, State, Text

from ._pretrained import Pretrained, mean_over

_DEPTHS = 12  # the first place, the next two, the next four, and so on


class WordPieces(Pretrained):
    """A pretrained model's frozen word-piece embeddings, under one residual convolution."""

    class Options(Pretrained.Options):
        maps: PositiveInt = 128
        reach: PositiveInt = 1
        """The pieces on each side of a piece that the convolution sees."""

    defaults: ClassVar = {
        "decoder": "label_attention",
        "training": {
            "epochs": 8,
            "min_steps": 800,
            "batch": 16,
            "rate": 0.003,
            "weight_decay": 0.05,
            "schedule": "cosine",
            "warmup": 0.05,
        },
    }

    embeddings: Tensor

    def __init__(self, options: Options, slot: Slot) -> None:
        super().__init__(options, slot)
        pieces, dimension = self.untrained(layers=0).get_input_embeddings().weight.shape
        self.register_buffer("embeddings", torch.randn(pieces, dimension))
        self.width = options.maps
        self.project = nn.Linear(dimension, self.width)
        window = 2 * options.reach + 1
        self.convolve = nn.Conv1d(self.width, self.width, window, padding=options.reach)
        self.depth = nn.Parameter(torch.zeros(_DEPTHS, self.width))
        self.drop_piece, self.drop_map = (nn.Dropout1d(options.dropout) for _ in range(2))

    @torch.no_grad()
    def prepare(self, batches: Iterable[tuple[Text, Batch]]) -> None:
        weight = self.pretrained().get_input_embeddings().weight.float()
        self.embeddings.copy_(functional.layer_norm(weight, weight.shape[1:]))

    def forward(self, text: Text) -> State:
        vectors = self.project(functional.embedding(self.pieces(text), self.embeddings))
        channels = self.drop_map(self.drop_piece(vectors * text.mask.unsqueeze(-1)).transpose(1, 2))
        tokens = (channels + self.convolve(channels).relu()).transpose(1, 2)
        place = torch.ones_like(text.ids[0]).cumsum(dim=0)
        tokens = tokens + self.depth[(place + 0.5).log2().long().clamp(max=_DEPTHS - 1)]
        return State(mean_over(tokens, text.mask), tokens=tokens, mask=text.mask)
