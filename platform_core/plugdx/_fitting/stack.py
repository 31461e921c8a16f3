"""The fast path: the folds' copies of a member, trained as one computation in NumPy."""

from collections.abc import Mapping, Sequence
from functools import reduce
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from plugdx_runtime.internal import Rows

from .._config.resolve import MemberRecipe
from .._network.member import Member
from .._network.modn import MoDN
from ..parts import Array, Loss, Part, StackedTrace, Trace
from .design import Block, Design
from .objective import Objective, Trained, weighted_sum

_OFFERED = frozenset({"answer_vectors", "decoder_weights", "groups", "states"})
"""What a loss may need, if torch is to work out its gradients on the fast path."""
_VECTORS, _INITIAL = ".vectors", ".initial"
"""Beside the names of the decoder's parameters, which never start with a dot."""


def can_stack(member: Member, recipe: MemberRecipe) -> bool:
    """Whether its settings ask for the fast path, and its parts offer it."""
    training = recipe.settings.training
    own_decisions = training.patience or training.clip  # they would differ between the copies
    wanted = training.together and training.epochs > 0 and not own_decisions
    return wanted and offers_fast_path(member, recipe)


def offers_fast_path(member: Member, recipe: MemberRecipe) -> bool:
    heads = _heads(member)
    parts = [part for part in member.modules() if isinstance(part, Part)]
    return (
        isinstance(member, MoDN)
        and member.has_features
        and member.descends
        and not member.frozen
        and all(weight.requires_grad for head in heads for weight in head.parameters())
        and member.blueprint.steps == "thinned"
        and len(heads) == 1
        and heads[0].stacks
        and all(type(part).rate_factor is Part.rate_factor for part in parts)
        and all(_gives_gradients(x.plugin) or x.plugin.needs <= _OFFERED for x in recipe.losses)
    )


class Stack(Trained):
    """The copies' weights, stacked. They share each batch and the features of its records.

    To each copy, the records that it holds out weigh nothing.
    """

    def __init__(self, copies: Sequence[Objective], title: str) -> None:
        super().__init__(copies, title)
        rows = reduce(np.union1d, (copy.examples.rows for copy in copies))
        self.examples = self.examples.take(rows)
        self._learns = np.stack([np.isin(np.arange(rows[-1] + 1), x.examples.rows) for x in copies])
        self._members: list[Any] = [copy.member for copy in copies]
        first = self._members[0]
        self._design, (self._head,) = Design(first, self.examples), _heads(first)
        each = ([*self._encoding(x), *_heads(x)[0].parameters()] for x in self._members)
        stacked = [torch.stack(own).detach().cpu() for own in zip(*each, strict=True)]
        # The optimiser takes much longer over several small tensors than over one.
        self.weights = nn.Parameter(torch.cat([tensor.flatten() for tensor in stacked]))
        self._gradient = torch.zeros_like(self.weights)
        names = (_VECTORS, _INITIAL, *(name for name, _ in self._head.named_parameters()))
        shapes = {name: tensor.shape for name, tensor in zip(names, stacked, strict=True)}
        self._arrays, self._of_arrays = (_views(x, shapes) for x in (self.weights, self._gradient))
        self._of_head = {name: self._arrays[name] for name in names[2:]}
        penalised = self._of_head.items() if len(first.decoders) else ()
        self._matrices = [name for name, weights in penalised if weights.ndim > 2]
        self._fast = [loss for loss in copies[0].losses if self._is_fast(loss)]
        self.slow: Any = nn.ModuleList(
            nn.ModuleList(loss for loss in copy.losses if not self._is_fast(loss))
            for copy in copies
        )

    def _is_fast(self, loss: Loss) -> bool:
        """A loss's own gradients are for the decoder's logits, which a link may go on to change.

        A softmax's normalisation is no such change, since it leaves the probabilities as they are.
        """
        link, logits = self._members[0].setting.link, torch.zeros(1, len(loss.slot.labels))
        unchanged = link.exclusive or link.normalised(logits) is logits
        return _gives_gradients(type(loss)) and (unchanged or bool(loss.needs))

    def _encoding(self, member: MoDN) -> tuple[Tensor, Tensor]:
        """Its vectors as ``[width, feature]``, and its initial state as ``[width, 1]``."""
        return torch.cat(tuple(member.vectors()))[self._design.order].T, member.initial.T

    def backward(self, rows: Rows, chance: np.random.Generator) -> float:
        vectors, found = self._arrays[_VECTORS], self._of_arrays
        block, encoded = self._design.thinned_and_whole(rows, chance)
        states = block.times(vectors.reshape(-1, vectors.shape[2]))
        states = states.reshape(*vectors.shape[:2], -1) + self._arrays[_INITIAL]
        outputs, backward = self._head.stacked(self._of_head, states)
        trace = self._trace(rows, block, encoded, outputs)
        value, by_field = self._gradients(trace, states, rows)

        of_outputs = by_field["outputs"] if "outputs" in by_field else np.zeros_like(outputs)
        of_states, of_head = backward(of_outputs)
        of_states = of_states + by_field["states"] if "states" in by_field else of_states
        of_vectors = block.gradient(of_states.reshape(-1, states.shape[2])).reshape(vectors.shape)
        np.add(of_vectors, by_field.get("answer_vectors", 0), out=found[_VECTORS])
        of_states.sum(axis=2, keepdims=True, out=found[_INITIAL])
        for name in self._of_head:
            found[name][...] = of_head[name]
        start = 0
        for name in self._matrices if "decoder_weights" in by_field else ():
            own = by_field["decoder_weights"][:, start : (start := start + found[name][0].size)]
            found[name] += own.reshape(found[name].shape)
        self.weights.grad = self._gradient
        return value / len(self.copies)

    def _trace(
        self, rows: Rows, block: Block, encoded: NDArray[np.bool_], outputs: Array
    ) -> StackedTrace:
        targets, thinned = np.ascontiguousarray(block.targets.T), self._members[0].blueprint.thinned
        vectors = self._arrays[_VECTORS]
        matrices = [self._arrays[name].reshape(len(vectors), -1) for name in self._matrices]
        known = ~np.isnan(targets)
        cells = (self._learns[:, None, rows] & known[:, : len(rows)]).astype(np.float32)
        cells /= np.maximum(cells.sum(axis=(1, 2), keepdims=True), 1)
        return StackedTrace(
            outputs,
            np.fmax(targets, 0),
            known,
            np.concatenate([thinned * cells, (1 - thinned) * cells], axis=2),
            block.answers.T,
            block.answered.T,
            encoded.T,
            vectors,
            np.concatenate(matrices, axis=1) if matrices else vectors[:, 0, :0],
        )

    def _gradients(
        self, trace: StackedTrace, states: Array, rows: Rows
    ) -> tuple[float, dict[str, Array]]:
        """The sum of the copies' losses, and its gradient for each field that it depends on."""
        terms = [(loss.options.weight, *loss.gradients(trace)) for loss in self._fast]
        if len(self.slow[0]):
            terms.append((1, *self._by_autograd(trace, states, rows)))
        total: dict[str, Array] = {}
        for weight, _, gradients in terms:
            for name, gradient in gradients.items():
                gradient = gradient if weight == 1 else weight * gradient
                total[name] = total[name] + gradient if name in total else gradient
        return sum(weight * float(value) for weight, value, _ in terms), total

    def _by_autograd(
        self, trace: StackedTrace, states: Array, rows: Rows
    ) -> tuple[float, Mapping[str, Array]]:
        """For the losses that give no gradients. Each sees one copy, and only its own records."""
        arrays = {name: getattr(trace, name) for name in ("answer_vectors", "decoder_weights")}
        arrays |= {"states": states, "outputs": trace.outputs}
        device, member = self.examples.device, self._members[0]
        leaves = {k: torch.tensor(x, device=device, requires_grad=True) for k, x in arrays.items()}
        shares = leaves["states"].new_tensor(
            [member.blueprint.thinned, 1 - member.blueprint.thinned]
        )
        total = 0 * leaves["outputs"].sum()
        for copy, losses in enumerate(self.slow):
            if not len(own := np.flatnonzero(self._learns[copy, rows])):
                continue
            steps, logits = (
                leaves[name][copy].unflatten(1, (2, -1)).permute(2, 1, 0)[own]
                for name in ("states", "outputs")
            )
            seen = Trace(
                steps,
                member.setting.link.normalised(logits),
                shares.expand(len(own), -1),
                answer_vectors=leaves["answer_vectors"][copy].T,
                decoder_weights=leaves["decoder_weights"][copy],
            )
            total = total + weighted_sum(losses, seen, self.examples.batch(rows[own])[1])
        total.backward()
        found = {name: leaf.grad for name, leaf in leaves.items()}
        return total.item(), {k: x.cpu().numpy() for k, x in found.items() if x is not None}

    @torch.no_grad()
    def update_copies(self) -> None:
        for copy, member in enumerate(self._members):
            vectors, initial, *others = (torch.from_numpy(x[copy]) for x in self._arrays.values())
            sizes = [len(own) for own in member.vectors()]
            learned = *vectors.T[np.argsort(self._design.order)].split(sizes), initial.T, *others
            own = *member.vectors(), member.initial, *_heads(member)[0].parameters()
            for parameter, weight in zip(own, learned, strict=True):
                parameter.copy_(weight)


def _views(flat: Tensor, shapes: Mapping[str, torch.Size]) -> dict[str, Array]:
    """Arrays of these shapes that share the memory of a flat tensor."""
    pieces = flat.detach().split([shape.numel() for shape in shapes.values()])
    return {name: x.view(shapes[name]).numpy() for name, x in zip(shapes, pieces, strict=True)}


def _heads(member: Member) -> list[Any]:
    """The parts that read its state."""
    return [*member.decoders, *member.answer_decoders]


def _gives_gradients(loss: type[Loss]) -> bool:
    return loss.gradients is not Loss.gradients
