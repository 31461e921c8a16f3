"""The reading of gaps under which having asked a question says nothing."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn

from .._records.schema import Question, Schema
from .latent_classes import LatentClasses

STAGES = 3  # the start of a consultation, its middle, and a full record
_MOST_EVIDENCE = 6  # latent classes count like answers twice, so their far tails are not believed


def in_graph_order(schema: Schema) -> Sequence[Question]:
    """The order of ``asked``: the graph's ``answers``, then each note as 0 if it was written."""
    return sorted(schema.questions, key=lambda question: question.kind == "text")


class Design(NamedTuple):
    """What the correction of some records is worked out from."""

    logits: Tensor
    #: ``[record, label]``: how far the network, and the latent classes, have moved from the prior.
    own: Tensor
    other: Tensor
    #: ``[record, gate]``: how far it is in each stage, and its share of the selective questions.
    gates: Tensor
    #: ``[record, question]``: the selective questions that it answers.
    chosen: Tensor

    def corrected(self, slopes: Tensor, shifts: Tensor) -> Tensor:
        """What the asking told the network is taken out before the network is weighed."""
        asking = self.chosen @ shifts[STAGES:]
        of_own, of_other = (self.gates @ half.T for half in slopes.chunk(2, dim=1))
        weighed = of_own * (self.own + asking) + of_other * self.other
        return self.logits + asking + weighed + self.gates[:, :STAGES] @ shifts[:STAGES]


class IgnoredGaps(nn.Module):
    """Corrects a network's logits, whatever its encoders, for how full a record is and of what.

    The correction mixes in the latent classes, which do better on a few answers, and takes out
    what the network infers from a selective question having been asked. With no such question,
    it is zero for a record that is as full as those of training.
    """

    importance: Tensor  # [question], summing to 1
    usual: Tensor  # the importance that nearly every training record reaches
    selective: Tensor  # [question]: from 0 to 1, how freely its gaps are corrected for
    prior: Tensor  # [label]: logits before any answer
    slopes: Tensor  # [label, gate] for the network, then for the latent classes
    shifts: Tensor  # [stage, then question; label]
    thresholds: Tensor
    redundancy: Tensor  # how fast real gains fall behind the latent classes' as a record fills

    def __init__(self, schema: Schema, classes: int = 0) -> None:
        super().__init__()
        self.questions, labels = in_graph_order(schema), len(schema.labels)
        self.classes = LatentClasses(self.questions, labels, schema.exclusive, classes)
        self._weights = [schema.weights.get(label, 1.0) for label in schema.labels]
        for name, shape in {
            "importance": (len(self.questions),),
            "usual": (),
            "selective": (len(self.questions),),
            "prior": (labels,),
            "slopes": (labels, 2 * (STAGES + 1)),
            "shifts": (STAGES + len(self.questions), labels),
            "thresholds": (labels,),
            "redundancy": (),
        }.items():
            self.register_buffer(name, torch.zeros(shape))

    def forward(self, asked: Tensor, logits: Tensor) -> Tensor:
        design = self.design(asked, logits, self.classes.logits(asked))
        return design.corrected(self.slopes, self.shifts)

    def design(self, asked: Tensor, logits: Tensor, counted: Tensor) -> Design:
        """``counted`` are the latent classes' logits."""
        way = (self.fullness(asked) / self.usual).clamp(max=1).sqrt()
        chosen = (~asked.isnan()).float() * self.selective
        tested = chosen.sum(dim=1, keepdim=True) / (self.selective > 0).sum().clamp(min=1)
        gates = torch.cat([1 - way, way * (1 - way), way * self.selective.max(), tested], dim=1)
        own = (logits.log_softmax(dim=1) if self.classes.exclusive else logits) - self.prior
        other = _MOST_EVIDENCE * ((counted - self.prior) / _MOST_EVIDENCE).tanh()
        return Design(logits, own, other, gates, chosen)

    def fullness(self, asked: Tensor) -> Tensor:
        """``[record, 1]``: the importance of the answered questions."""
        return (~asked.isnan()).float() @ self.importance.unsqueeze(1)

    def gains(self, asked: Tensor, probabilities: Tensor) -> Tensor:
        """``[record, question]``: what each answer is expected to tell, in nats."""
        weights = probabilities.new_tensor(self._weights)
        information = self.classes.information(asked, probabilities, weights)
        return information / (1 + self.redundancy * self.fullness(asked))
