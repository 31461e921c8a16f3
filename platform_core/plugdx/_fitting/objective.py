"""What a training step lowers, for one copy of a member."""

from collections.abc import Sequence

from torch import Tensor, nn

from .._network.examples import Examples, over
from .._network.inputs import Inputs
from .._network.member import Member
from ..parts import Batch, Loss


class Objective(nn.Module):
    """A member with its losses, the records that it learns from, and those that it is tried on."""

    def __init__(
        self,
        member: Member,
        losses: Sequence[Loss],
        examples: Examples,
        held_out: Examples | None,
        title: str,
    ) -> None:
        super().__init__()
        self.member, self.losses = member, nn.ModuleList(losses)
        self.examples, self.held_out, self.title = examples, held_out, title
        self._weights = [loss.options.weight for loss in losses]
        self._needs = frozenset().union(*(loss.needs for loss in losses))
        self.to(examples.device)
        #: Whether gradient descent has anything to do.
        self.descends = member.descends and any(p.requires_grad for p in self.parameters())
        for loss in losses if self.descends else ():
            loss.prepare((None, batch) for _, batch in examples.batches())

    def forward(self, inputs: Inputs, batch: Batch) -> Tensor:
        """The weighted sum of the losses."""
        trace = self.member.trace(inputs, self._needs)
        each = zip(self._weights, (loss(trace, batch) for loss in self.losses), strict=True)
        terms = [value if weight == 1 else weight * value for weight, value in each]
        return sum(terms[1:], terms[0])

    def held_out_loss(self) -> float:
        assert self.held_out is not None
        logits = over(self.held_out, self.member.eval()).double().cpu().numpy()
        return self.member.setting.outcome.loss(logits, self.held_out.targets.cpu().numpy())
