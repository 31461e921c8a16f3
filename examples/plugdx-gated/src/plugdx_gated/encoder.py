from itertools import accumulate

import torch
from pydantic import NonNegativeFloat
from torch import Tensor, nn

from plugdx.parts import Answers, Encoder, Slot


class GatedEncoder(Encoder):
    """Each answer proposes a new state, and a gate decides how far the state moves toward it."""

    class Options(Encoder.Options):
        caution: NonNegativeFloat = 3
        """How firmly the gates start shut, so that a long consultation keeps its first answers."""

    defaults = {"state": 16, "training": {"epochs": 30, "batch": 64}}
    """Config keys that suit it, unless a config gives its own."""

    def __init__(self, options: Options, slot: Slot) -> None:
        super().__init__(options, slot)
        # One instance serves all of slot.questions. A number has one row; a category has its own.
        rows = [len(question.categories) or 1 for question in slot.questions]
        numeric = [question.kind == "numeric" for question in slot.questions]
        self.register_buffer("first_row", torch.tensor([0, *accumulate(rows)][:-1]))
        self.register_buffer("numeric", torch.tensor(numeric))
        self.slope = nn.Parameter(0.3 * torch.randn(sum(rows), 2 * slot.width))
        self.offset = nn.Parameter(0.3 * torch.randn(sum(rows), 2 * slot.width))
        self.recurrent = nn.Linear(slot.width, 2 * slot.width, bias=False)

    def forward(self, answers: Answers) -> Tensor:
        """``[batch, question, 2 * width]``: each answer's say in its gate and its proposal."""
        row = self.first_row + (answers.values * ~self.numeric).long()
        number = (answers.values * self.numeric).unsqueeze(-1)
        return self.slope[row] * number + self.offset[row]

    def update(self, state: Tensor, vector: Tensor, question: int) -> Tensor:
        """``[batch, width]``. The core keeps the old state wherever the question is unanswered."""
        gate, proposal = (vector + self.recurrent(state)).chunk(2, dim=1)
        return state + torch.sigmoid(gate - self.options.caution) * (proposal.tanh() - state)
