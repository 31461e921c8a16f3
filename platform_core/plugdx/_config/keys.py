"""The keys of a config, as the user writes it."""

import math
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    field_validator,
    model_validator,
)

from plugdx_runtime.internal.cells import spell

from .._plugins.options import Names, Options
from .._records.schema import MIN_GAIN, Danger, ThresholdRule, Translation
from .._records.text_inputs import FEWEST_PATIENTS

PartConfig = str | dict[str, Any]
"""A plugin's name, or ``{type: name, option: ...}``."""
_BelowOne = Annotated[float, Field(ge=0, lt=1)]
MinGain = _BelowOne


def _protecting_patients(count: int) -> int:
    return max(count, FEWEST_PATIENTS)


class Training(Options):
    """How the trainer fits one member."""

    epochs: NonNegativeInt = 30
    """Passes over the training records."""
    min_steps: NonNegativeInt = 0
    """A small data set gets more epochs, enough for this many steps."""
    batch: PositiveInt | None = 32
    """Records in a step; null for all of them."""
    rate: PositiveFloat = 0.001
    """The learning rate."""
    weight_decay: NonNegativeFloat = 0
    """The decoupled weight decay of AdamW. At 0, the optimiser is Adam."""
    clip: PositiveFloat | None = 5
    """The largest gradient norm; null for no clipping."""
    patience: PositiveInt | None = 5
    """Epochs without a better held-out loss before stopping; null keeps the last weights."""
    schedule: Literal["constant", "cosine"] = "constant"
    """The rate stays ``constant``, or falls along a ``cosine``."""
    warmup: _BelowOne = 0
    """The share of training over which the rate first rises from zero."""
    betas: tuple[_BelowOne, _BelowOne] = (0.9, 0.999)
    """Adam's decay rates for its running means of the gradient and of its square."""
    together: bool = False
    """MoDN: take the fast path, which trains the folds' copies as one computation. With patience,
    clipping or a part that does not offer it, they still train in turn."""


class MemberConfig(Options):
    """An encoder and a decoder, or else an estimator, and how it is trained."""

    encoder: PartConfig | None = None
    """The part that turns answers or text into a state. It brings defaults for the other keys."""
    encoders: dict[str, PartConfig] = {}
    """MoDN: other encoders for some questions, by their name, a pattern or their kind."""
    decoder: PartConfig | None = None
    """The part that turns the state into the labels' logits. It brings defaults too."""
    estimator: PartConfig | None = None
    """MoDN: a model such as ``forest``, in place of an encoder and a decoder. It does not read free
    text, and takes no losses or ``training``."""
    answer_decoder: PartConfig | None = None
    """MoDN: the part that predicts answers from the state; null for none."""
    losses: Annotated[list[PartConfig], Field(min_length=1)] = []
    """The losses to minimise, each with a ``weight``."""
    penalties: list[PartConfig] = []
    """Regularising losses, which are kept when you set ``losses``. One is skipped if the member
    lacks the weights that it penalises."""
    state: PositiveInt | None = 32
    """MoDN: the width of the state. With null, it is 8 for one or two labels, and otherwise from 16
    to 64."""
    steps: Literal["every_answer", "thinned"] = "thinned"
    """MoDN: ``every_answer`` computes the loss after each answer. ``thinned`` computes it for the
    whole record, and for a copy with some answers hidden."""
    thinned: Annotated[float, Field(ge=0, le=1)] = 0.3
    """MoDN: the share of a record's loss that comes from its thinned copy."""
    training: Training = Training()
    """The optimiser's keys."""
    copies: PositiveInt | None = None
    """How many of the folds get a copy of this member; null for all."""
    refit: bool = False
    """Use the folds' copies only for held-out logits, and ship one trained on every record."""

    def width(self, labels: int) -> int:
        return self.state or (8 if labels <= 2 else min(max(8 * math.ceil(labels / 8), 16), 64))


class QuestionConfig(Options):
    """How a question is put to people."""

    wording: str | None = None
    """What people are asked."""
    unit: str | None = None
    """The unit of a number. A cell may give it, or a unit that converts to it, after the number."""
    choices: dict[str, str] = {}
    """The words that people see for each category. It may name categories that training never
    saw."""
    hint: str | None = None
    """What is shown beneath the wording."""
    translations: dict[str, Translation] = {}
    """The question's ``wording``, ``hint`` and ``choices`` in other languages, by language."""
    cost: PositiveFloat = 1
    """The cost of asking it, relative to the other questions."""
    when: str | None = None
    """The condition under which it is asked, such as ``fever = 'yes'``; null for always."""
    calculation: str | None = None
    """How it is worked out where it is not given, such as ``weight / height ^ 2``."""
    required: bool | None = None
    """Whether a consultation must ask it. By default it must if it has a ``danger`` answer."""
    danger: Danger = []
    """The answers that raise an alert: a list of categories, or ``{below: 90, above: 100}``."""
    min: float | None = None
    """A consultation refuses a smaller number; in a file it is flagged, and counts as a gap."""
    max: float | None = None
    """A consultation refuses a larger number; in a file it is flagged, and counts as a gap."""

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if self.min is not None and self.max is not None and self.min > self.max:
            raise ValueError("min is greater than max")
        return self

    @field_validator("danger", mode="before")
    @classmethod
    def _as_answers(cls, danger: object) -> object:
        if isinstance(danger, dict):
            return danger
        return list(map(spell, danger if isinstance(danger, list | tuple) else [danger]))


class DiagnosisConfig(Options):
    """What a label is called, and how much it matters."""

    name: str | None = None
    """What the page, report and queue call it."""
    translations: dict[str, str] = {}
    """Its name in other languages, by language."""
    threshold: ThresholdRule | None = None
    """Its own rule, in place of the config's ``threshold``."""
    weight: NonNegativeFloat | None = None
    """How much it counts in the choice of questions; 1 if not given."""


class Config(MemberConfig):
    """A whole config. Its member keys apply to every member."""

    pipeline: Literal["modn", "deeptag"]
    """``modn`` for questionnaires, or ``deeptag`` for notes."""
    data: PartConfig
    """The dataset plugin and its options: ``table``, ``notes``, ``odk``, ``redcap`` or ``fhir``."""
    preset: str | None = None
    """A named set of defaults: ``paper``, for MoDN also ``accurate``, and for DeepTag also
    ``paper-m`` and ``pretrained``."""
    members: list[MemberConfig] = []
    """The members to blend, in place of the pipeline's own."""
    folds: PositiveInt = 5
    """The number of cross-validation folds. A copy of each member is trained for each, and is
    judged on that fold of the patients, or else on the ``valid`` file."""
    holdout: _BelowOne = 0.2
    """With one fold and no ``valid`` file, the share of patients held out."""
    calibrate: bool | Literal["shared"] = "shared"
    """Platt scaling: ``shared`` by all labels, ``true`` for each, or ``false``."""
    threshold: ThresholdRule = "f1"
    """The rule by which a label is assigned. DeepTag's default is ``micro_f1``."""
    abstention: PartConfig = {}
    """The part that gives the risk; ``confidence`` if not given."""
    levels: Literal["infer"] | list[Names] = []
    """MoDN: groups of questions in the order in which they are asked, or ``infer``."""
    answer_state: Literal["own", "frozen"] = "own"
    """MoDN: the state that the answer decoder reads, if no loss trains it with the rest. It is a
    state of its ``own``, or the leading member's, ``frozen``."""
    questions: dict[str, QuestionConfig] = {}
    """Settings for questions, by name or pattern."""
    diagnoses: dict[str, DiagnosisConfig] = {}
    """Settings for labels, by name or pattern."""
    gaps: Literal["both", "informative"] = "both"
    """MoDN: the readings of gaps that are fitted. ``informative`` fits only that one, and ``both``
    also fits ``ignored``."""
    correction: PartConfig | None = None
    """MoDN: the part that gives the ``ignored`` reading; ``latent_classes`` if not given."""
    min_gain: MinGain = MIN_GAIN
    """MoDN: a consultation ends when no question is expected to remove this share of the initial
    uncertainty, for each unit of its cost."""
    min_count: Annotated[PositiveInt, AfterValidator(_protecting_patients)] = FEWEST_PATIENTS
    """The fewest patients in whose notes a word must occur, whatever an encoder asks for. A
    number below 3 counts as 3."""
    seed: Annotated[int, Field(ge=0, lt=2**32)] = 0
    """The same seed, data and machine give the same model on a CPU."""
    device: Literal["auto", "cpu", "gpu"] = "auto"
    """Train on ``cpu`` or ``gpu``; ``auto`` uses CUDA when it is there."""
    checkpoint: NonNegativeFloat | None = 60
    """Seconds between the checkpoints from which a killed training resumes; null for none."""
    experiment: Annotated[str, Field(min_length=1)] = "plugdx"
    """The MLflow experiment."""
    intended_use: str | None = None
    """A sentence for the model card and the web page."""
