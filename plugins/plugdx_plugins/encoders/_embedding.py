"""Trainable word embeddings, which may start from a file in GloVe's text format."""

import unicodedata
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Annotated, Any, Self

import numpy as np
import torch
from pydantic import Field, PositiveInt, model_validator
from torch import Tensor, nn

from plugdx.parts import Batch, ConfigPath, Slot, State, Text, TextEncoder, Tokens
from plugdx_runtime import UserError

_DEVIATION = 0.1  # of embeddings that start from no file


class Embedded(TextEncoder):
    """An encoder that reads words in order. Its state is the maximum of its per-token states."""

    class Options(TextEncoder.Options):
        dimension: PositiveInt = 100
        vectors: ConfigPath | None = None
        """Word vectors to start from. Their length replaces ``dimension``."""
        vector_length: PositiveInt | None = None
        """Read from ``vectors``, and stored so that a saved model loads without that file."""
        dropout: Annotated[float, Field(ge=0, lt=1)] = 0.2
        contexts: bool = False
        """Read a denied, family or hypothetical mention apart, unless the coders code it."""
        limit: PositiveInt = Tokens().limit
        min_count: PositiveInt = Tokens().min_count

        @model_validator(mode="after")
        def _measure_vectors(self) -> Self:
            if self.vectors and not self.vector_length:
                _, first = next(_lines(self.vectors), (0, []))
                if len(first) < 2:
                    raise ValueError(f"{self.vectors} holds no word vectors")
                object.__setattr__(self, "vector_length", len(first) - 1)
            return self

    offers_tokens = True

    @classmethod
    def reads(cls, options: Options) -> Tokens:
        return Tokens(**options.model_dump(include={"contexts", "limit", "min_count"}))

    def __init__(self, options: Options, slot: Slot) -> None:
        super().__init__(options, slot)
        self.dimension = options.vector_length or options.dimension
        self.embedding = nn.Embedding(len(slot.vocabulary), self.dimension)
        nn.init.normal_(self.embedding.weight, std=_DEVIATION)
        self.dropout = nn.Dropout(options.dropout)

    def token_states(self, vectors: Tensor, mask: Tensor) -> Tensor:
        """``[batch, place, width]`` from ``[batch, place, dimension]``, which is 0 at padding."""
        raise NotImplementedError

    def forward(self, text: Text) -> State:
        real = text.mask.unsqueeze(-1)
        tokens = self.token_states(self.embedding(text.ids) * real, text.mask)
        pooled = tokens.masked_fill(~real, -1).max(dim=1).values  # no state is below -1
        return State(self.dropout(pooled), tokens=tokens, mask=text.mask)

    @torch.no_grad()
    def prepare(self, batches: Iterable[tuple[Any, Batch]]) -> None:
        """Unmatched words are drawn from a normal distribution fitted to the matched ones."""
        if not self.options.vectors:
            return
        found = _read_vectors(self.options.vectors, self.slot.vocabulary, self.dimension)
        weight = self.embedding.weight
        vectors = weight.new_tensor(np.stack(list(found.values())))
        weight.copy_(vectors.mean(0) + vectors.std(0, correction=0) * torch.randn_like(weight))
        weight[list(found)] = vectors


def _lines(path: Path) -> Iterator[tuple[int, list[str]]]:
    """Numbered lines split at spaces, without the header that word2vec and fastText write."""
    try:
        with path.open(encoding="utf-8-sig") as file:
            for number, line in enumerate(file, start=1):
                fields = line.rstrip().split(" ")
                header = number == 1 and len(fields) == 2 and all(map(str.isdigit, fields))
                if line.strip() and not header:
                    yield number, fields
    except OSError as error:
        raise UserError(f"cannot read the word vectors {path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise UserError(f"{path} is not UTF-8 text; unpack it, or save it as text") from None


def _read_vectors(path: Path, vocabulary: tuple[str, ...], length: int) -> dict[int, Any]:
    """Vectors by word id. Of several spellings the first counts: files list the commonest first."""
    ids = {word: index for index, word in enumerate(vocabulary)}
    found: dict[int, Any] = {}
    for number, fields in _lines(path):
        mistake = f"{path}, line {number}: expected a word and {length} numbers"
        if len(fields) <= length:
            raise UserError(mistake)
        index = ids.get(unicodedata.normalize("NFC", " ".join(fields[:-length]).lower()))
        if index is not None and index not in found:
            try:
                found[index] = np.asarray_chkfinite(fields[-length:], np.float32)
            except ValueError:
                raise UserError(mistake) from None
    if not found:
        raise UserError(f"{path} has a vector for no word of the training notes")
    return found
