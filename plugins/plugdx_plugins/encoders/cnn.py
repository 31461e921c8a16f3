"""The Text CNN (Kim, 2014)."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Annotated, ClassVar

import torch
from pydantic import Field, PositiveInt
from torch import Tensor, nn

from plugdx.parts import Slot

from ._embedding import Embedded


class Cnn(Embedded):
    """The Text CNN: convolutions over word embeddings, pooled by their maximum.

    Each token has a window around it, so a note may be shorter than the widest window.
    """

    class Options(Embedded.Options):
        windows: Annotated[tuple[PositiveInt, ...], Field(min_length=1)] = (3, 4, 5)
        maps: PositiveInt = 340
        """Feature maps for each window."""

    defaults: ClassVar = {"training": {"epochs": 20, "batch": 32, "rate": 0.002}}

    @classmethod
    def check_options(cls, folder: Path) -> Iterable[Mapping[str, object]]:
        return [{"maps": 8}]

    def __init__(self, options: Options, slot: Slot) -> None:
        super().__init__(options, slot)
        self.filters = nn.ModuleList(
            nn.Conv1d(self.dimension, options.maps, window, padding=window // 2)
            for window in options.windows
        )
        self.width = options.maps * len(options.windows)

    def token_states(self, vectors: Tensor, mask: Tensor) -> Tensor:
        channels = vectors.transpose(1, 2)
        maps = [
            convolve(channels)[:, :, 1 - window % 2 :]  # an even window gives one place too many
            for convolve, window in zip(self.filters, self.options.windows, strict=True)
        ]
        return torch.cat(maps, dim=1).relu().transpose(1, 2)
