"""The base class of each kind of part."""

from collections.abc import Iterable, Mapping, Set
from dataclasses import dataclass, field
from typing import Annotated, Any, ClassVar, Self

from pydantic import Field, model_validator
from torch import Tensor, nn

from .._plugins.options import Plugin
from .._records.schema import Question
from .._records.text_inputs import TextInput, Tokens
from ._tensors import Answers, Batch, Outputs, State, Text, Trace

_Share = Annotated[float, Field(ge=0, le=1)]


@dataclass(frozen=True, kw_only=True)
class Slot:
    """The place that a part fills in a model. With its options, this fixes its shapes."""

    #: The width of the state. A text encoder chooses its own.
    width: int = 0
    #: Those that an encoder or answer decoder serves; for a loss, all but free text.
    questions: tuple[Question, ...] = ()
    labels: tuple[str, ...] = ()
    #: Label -> its group in the hierarchy. A label may have none.
    groups: Mapping[str, str] = field(default_factory=dict)
    #: A text encoder's entries by id, starting with padding and the unknown word.
    vocabulary: tuple[str, ...] = ()
    #: For a loss, the number of training records.
    records: int = 0


class Part(Plugin, nn.Module):
    """A torch module with options, built as ``Part(options, slot)``."""

    #: For an encoder or decoder: config keys that suit it, such as ``decoder`` or ``training``.
    defaults: ClassVar[Mapping[str, Any]] = {}

    def __init__(self, options: Any, slot: Slot) -> None:
        super().__init__(options)
        self.slot = slot

    def prepare(self, batches: Iterable[tuple[Any, Batch]]) -> None:
        """See the training split once, to set first weights or buffers but never their shapes.

        Each batch comes with what an encoder or decoder would be called with; a loss gets None.
        """

    def rate_factor(self, parameter: str) -> float:
        """What the learning rate is multiplied by for a parameter, named as in ``state_dict``."""
        return 1


class Encoder(Part):
    """Turns a group of numeric or categorical answers into vectors."""

    #: The kinds of question that it can serve.
    kinds: ClassVar[Set[str]] = frozenset({"numeric", "categorical"})

    def forward(self, answers: Answers) -> Tensor:
        """``[batch, question, width]``. Vectors of unanswered questions are never used."""
        raise NotImplementedError

    def update(self, state: Tensor, vector: Tensor, question: int) -> Tensor:
        """The state ``[batch, width]`` after one answer. By default its vector is added.

        An encoder that overrides this may give vectors of any width.
        """
        return state + vector

    def total(self, answers: Answers) -> Tensor:
        """``[batch, width]``: the sum of the answered vectors. Override it only for speed."""
        return (self(answers) * answers.answered.unsqueeze(-1)).sum(dim=1)

    def answer_vectors(self) -> Tensor | None:
        """``[row, width]``: the weights that carry answers into the state, for a group penalty."""
        return None


class TextEncoder(Part):
    """Turns notes into a state. In MoDN, that state is projected and added like any answer's."""

    #: The width of the states that it gives; set it in ``__init__``.
    width: int
    #: Whether its states are sparse, and whether they come with per-token states.
    sparse: ClassVar[bool] = False
    offers_tokens: ClassVar[bool] = False

    @classmethod
    def reads(cls, options: Any) -> TextInput:
        """How notes are to be coded for it. The core fits the vocabulary."""
        return Tokens()

    def forward(self, text: Text) -> State:
        """A note's state must not depend on padding, and must be finite for an empty note."""
        raise NotImplementedError


class Decoder(Part):
    """Turns states into logits for all of ``slot.labels`` at once."""

    #: What it needs of a state: ``dense``, ``sparse`` or ``tokens``. Nothing, if it only projects.
    needs: ClassVar[Set[str]] = frozenset({"dense"})

    def forward(self, state: State) -> Tensor:
        """``[batch, label]``."""
        raise NotImplementedError

    def start_from(self, prior: Tensor) -> None:
        """Take ``[label]``, the logits of how common each label is, as a bias can start there."""

    def solve(self, batches: Iterable[tuple[State, Batch]]) -> None:
        """Set the weights from the whole training split, in place of gradient descent.

        A member whose decoder overrides this runs no epochs.
        """

    def label_vectors(self) -> Tensor | None:
        """``[label, width]``: a weight vector for each label, for the cluster penalty."""
        return None


class AnswerDecoder(Part):
    """Turns states into a distribution over the answer to each of ``slot.questions``."""

    def forward(self, state: Tensor) -> Tensor:
        """``[batch, place]``, with the questions side by side as ``places`` lays them out."""
        raise NotImplementedError

    @staticmethod
    def places(question: Question) -> int:
        """Two for a number (standardised mean, log deviation); one logit for each category."""
        return 2 if question.kind == "numeric" else len(question.categories)


class Loss(Part):
    """Turns a trace and a batch into a scalar, which the trainer multiplies by ``weight``."""

    class Options(Part.Options):
        weight: Annotated[float, Field(ge=0)] = 1

    #: Optional fields of the trace that it reads; ``groups`` for a hierarchy; ``every_answer``
    #: for one step an answer. A model that cannot supply them is refused at assembly.
    needs: ClassVar[Set[str]] = frozenset()

    def forward(self, trace: Trace, batch: Batch) -> Tensor:
        raise NotImplementedError


class Abstention(Part):
    """Gives each record a risk from 0 to 1. Higher always means riskier."""

    class Options(Part.Options):
        #: Abstain above this risk, or on this share of records like the held-out ones.
        cutoff: _Share | None = None
        share: _Share | None = None
        #: The records that ``fit`` sees.
        fit_on: Annotated[str, Field(pattern="^(held_out|train)$")] = "held_out"

        @model_validator(mode="after")
        def _one_rule(self) -> Self:
            if self.cutoff is not None and self.share is not None:
                raise ValueError("give cutoff or share, not both")
            return self

    def fit(self, outputs: Outputs, batch: Batch) -> None:
        """Learn from outputs and their truth; for MoDN, partial consultations are among them."""

    def forward(self, outputs: Outputs) -> Tensor:
        """``[batch]``."""
        raise NotImplementedError
