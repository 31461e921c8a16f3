"""What the two pipelines have in common: encoders, a state, and decoders."""

from collections.abc import Callable, Iterable, Iterator, Set
from dataclasses import replace
from typing import Any, Self

import torch
from torch import Tensor, nn

from ..parts import AnswerDecoder, Batch, Decoder, Encoder, Part, State, Trace, log_odds
from .blueprint import Blueprint, Placement, Setting
from .inputs import Inputs

Batches = Callable[[], Iterable[tuple[Inputs, Batch]]]


class Member(nn.Module):
    """One encoder-decoder pair of a model."""

    width: int
    """The width of the state."""
    state_kinds: frozenset[str]
    """Which of ``dense``, ``sparse`` and ``tokens`` describe the state."""
    _label_places: Tensor | None

    def __init__(self, blueprint: Blueprint, setting: Setting) -> None:
        super().__init__()
        self.blueprint, self.setting = blueprint, setting
        self.frozen: list[nn.Module] = []
        self.encoders: Any = nn.ModuleList(self._build(blueprint.encoders, blueprint.width))

    def _add_decoders(self, text: str | None = None) -> None:
        self.decoders: Any = nn.ModuleList(self._build(self.blueprint.decoders, self.width, text))
        self.answer_decoders: Any = nn.ModuleList(
            self._build(self.blueprint.answer_decoders, self.width)
        )
        served = [label for placed in self.blueprint.decoders for label in placed.labels]
        places, labels = {label: i for i, label in enumerate(served)}, self.setting.schema.labels
        some = served and tuple(served) != labels  # adapted, or without the rare labels
        own = torch.tensor([places.get(label, len(served)) for label in labels]) if some else None
        self.register_buffer("_label_places", own, persistent=False)

    def _build(
        self, parts: Iterable[Placement], width: int, text: str | None = None
    ) -> Iterator[Part]:
        return (placed.part.build(self.setting.slot(placed, width, text)) for placed in parts)

    def state(self, inputs: Inputs) -> State:
        """The state after the whole record."""
        raise NotImplementedError

    def trace(self, inputs: Inputs, needs: Set[str]) -> Trace:
        """What the losses see, with the optional fields that they need."""
        raise NotImplementedError

    def encoder_input(self, index: int, inputs: Inputs) -> Any:
        """What one of the encoders is called with."""
        raise NotImplementedError

    def logits(self, state: State) -> Tensor:
        """``[batch, label]``, and 0 for a label that none of its decoders serves."""
        logits = side_by_side([d(state) for d in self.decoders] or [state.values[:, :0]])
        if len(self.decoders):
            logits = self.setting.link.normalised(logits)
        if self._label_places is None:
            return logits
        return torch.cat([logits, torch.zeros_like(logits[:, :1])], dim=1)[:, self._label_places]

    def forward(self, inputs: Inputs) -> Tensor:
        return self.logits(self.state(inputs))

    def needed_weights(self, needs: Set[str]) -> dict[str, Tensor]:
        """The fields of a trace that hold weights, as far as they are needed and on offer."""
        found: dict[str, list[Tensor | None]] = {}
        if "label_vectors" in needs:
            vectors = [decoder.label_vectors() for decoder in self.decoders]
            found["label_vectors"] = [] if any(vector is None for vector in vectors) else vectors
        if "answer_vectors" in needs:
            encoders = [encoder for encoder in self.encoders if isinstance(encoder, Encoder)]
            found["answer_vectors"] = [encoder.answer_vectors() for encoder in encoders]
        if "decoder_weights" in needs:
            matrices = (weight for weight in self.decoders.parameters() if weight.ndim > 1)
            found["decoder_weights"] = [matrix.flatten() for matrix in matrices]
        offered = {name: [t for t in tensors if t is not None] for name, tensors in found.items()}
        return {name: torch.cat(tensors) for name, tensors in offered.items() if tensors}

    def offers(self) -> set[str]:
        """The needs of a loss that this member can meet."""
        available = {"states": "dense" in self.state_kinds, "groups": self.setting.schema.groups}
        weights = self.needed_weights({"label_vectors", "answer_vectors", "decoder_weights"})
        return {*weights, *(need for need, met in available.items() if met)}

    def freeze(self, but: Iterable[nn.Module] = ()) -> None:
        """Keep everything except these modules from being prepared or trained."""
        free = {module for kept in but for module in kept.modules()}
        self.frozen = [module for module in self.modules() if module not in free]
        for module in self.frozen:
            for parameter in module.parameters(recurse=False):
                parameter.requires_grad_(False)

    def train(self, mode: bool = True) -> Self:
        """A frozen part stays in evaluation mode, so that not even running statistics move."""
        super().train(mode)
        for module in self.frozen:
            if isinstance(module, Part):
                module.eval()
        return self

    def prepare(self, batches: Batches) -> None:
        """Show the training split to each part, in the order in which data flows."""
        self.prepare_encoders(batches)
        self.prepare_decoders(batches)

    def prepare_encoders(self, batches: Batches) -> None:
        self.eval()
        for index, encoder in enumerate(self.encoders):
            if encoder not in self.frozen:
                encoder.prepare((self.encoder_input(index, x), truth) for x, truth in batches())

    def prepare_decoders(self, batches: Batches) -> None:
        self.eval()
        for decoder in (*self.decoders, *self.answer_decoders):
            if decoder not in self.frozen:
                self._prepare_decoder(decoder, batches)

    def _prepare_decoder(self, decoder: Decoder | AnswerDecoder, batches: Batches) -> None:
        places = {label: place for place, label in enumerate(self.setting.schema.labels)}
        own = torch.tensor([places[label] for label in decoder.slot.labels], dtype=torch.long)

        def truth(batch: Batch) -> Batch:
            return replace(batch, targets=batch.targets[:, own], known=batch.known[:, own])

        def states() -> Iterator[tuple[State, Batch]]:
            for inputs, batch in batches():
                with torch.no_grad():
                    state = self.state(inputs)
                yield state, truth(batch)

        if not isinstance(decoder, Decoder):
            return decoder.prepare((state.values, batch) for state, batch in states())
        decoder.start_from(log_odds(truth(batch) for _, batch in batches()))
        decoder.prepare(states())
        decoder.solve(states())

    @property
    def shares(self) -> bool:
        """Whether it scores rare labels."""
        return any(decoder.shares for decoder in self.decoders)

    @property
    def descends(self) -> bool:
        """Whether gradient descent has anything to do."""
        solved = any(type(decoder).solve is not Decoder.solve for decoder in self.decoders)
        return not solved and bool(list(self.parameters()))


def side_by_side(tensors: list[Tensor]) -> Tensor:
    return tensors[0] if len(tensors) == 1 else torch.cat(tensors, dim=-1)
