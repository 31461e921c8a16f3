"""The reading of gaps under which having asked a question says nothing."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from .._records.schema import Question, Schema
from .latent_classes import LatentClasses

_MOST_EVIDENCE = 6  # latent classes count like answers twice, so their far tails are not believed


def in_graph_order(schema: Schema) -> Sequence[Question]:
    """The order of ``asked``: the graph's ``answers``, then each note as 0 if it was written."""
    return sorted(schema.questions, key=lambda question: question.kind == "text")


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
    slopes: Tensor  # [label, term]
    shifts: Tensor  # [indicator, label]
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
            "slopes": (labels, 8),
            "shifts": (3 + len(self.questions), labels),
            "thresholds": (labels,),
            "redundancy": (),
        }.items():
            self.register_buffer(name, torch.zeros(shape))

    def forward(self, asked: Tensor, logits: Tensor) -> Tensor:
        return self.corrected(logits, *self.design(asked, logits, self.classes.logits(asked)))

    def corrected(self, logits: Tensor, terms: Tensor, indicators: Tensor) -> Tensor:
        return logits + (terms * self.slopes).sum(dim=2) + indicators @ self.shifts

    def design(self, asked: Tensor, logits: Tensor, counted: Tensor) -> tuple[Tensor, Tensor]:
        """The terms ``[record, label, term]`` for ``slopes``, and indicators for ``shifts``."""
        answered = (~asked.isnan()).float()
        way = (self.fullness(asked) / self.usual).clamp(max=1).sqrt()
        stages = torch.cat([1 - way, way * (1 - way), way * self.selective.max()], dim=1)
        chosen = answered * self.selective
        tested = chosen.sum(dim=1, keepdim=True) / (self.selective > 0).sum().clamp(min=1)
        gates = torch.cat([stages, tested], dim=1).unsqueeze(1)
        own = (logits.log_softmax(dim=1) if self.classes.exclusive else logits) - self.prior
        other = _MOST_EVIDENCE * ((counted - self.prior) / _MOST_EVIDENCE).tanh()
        terms = torch.cat([own.unsqueeze(2) * gates, other.unsqueeze(2) * gates], dim=2)
        return terms, torch.cat([stages, chosen], dim=1)

    def fullness(self, asked: Tensor) -> Tensor:
        """``[record, 1]``: the importance of the answered questions."""
        return (~asked.isnan()).float() @ self.importance.unsqueeze(1)

    def gains(self, asked: Tensor, probabilities: Tensor) -> Tensor:
        """``[record, question]``: what each answer is expected to tell, in nats."""
        weights = probabilities.new_tensor(self._weights)
        information = self.classes.information(asked, probabilities, weights)
        return information / (1 + self.redundancy * self.fullness(asked))
