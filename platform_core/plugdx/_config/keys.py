"""The keys of a config, as the user writes it."""

from typing import Annotated, Any, Literal

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

from .._plugins.options import Names, Options

#: A plugin's name, or ``{type: name, option: ...}``.
PartConfig = str | dict[str, Any]
_BelowOne = Annotated[float, Field(ge=0, lt=1)]
_Proportion = Annotated[float, Field(gt=0, lt=1)]


class Training(Options):
    """How the trainer fits one member."""

    epochs: NonNegativeInt = 30
    #: A small data set gets more epochs, enough for this many steps.
    min_steps: NonNegativeInt = 0
    #: Records in a step; null for all of them.
    batch: PositiveInt | None = 32
    rate: PositiveFloat = 0.001
    #: Decoupled, as in AdamW; at 0 the optimiser is Adam.
    weight_decay: NonNegativeFloat = 0
    #: The largest gradient norm; null for no clipping.
    clip: PositiveFloat | None = 5
    #: Epochs without a better held-out loss before stopping; null keeps the last weights.
    patience: PositiveInt | None = 5
    schedule: Literal["constant", "cosine"] = "constant"
    #: The share of training over which the rate first rises from zero.
    warmup: _BelowOne = 0
    #: How slowly Adam forgets gradients, and their squares.
    betas: tuple[_BelowOne, _BelowOne] = (0.9, 0.999)


class MemberConfig(Options):
    """One encoder-decoder pair and how it is trained."""

    encoder: PartConfig | None = None
    #: MoDN: a question's name, pattern or kind -> its encoder.
    encoders: dict[str, PartConfig] = {}
    decoder: PartConfig | None = None
    #: MoDN: predicts answers from the state; null for none.
    answer_decoder: PartConfig | None = None
    losses: Annotated[list[PartConfig], Field(min_length=1)] = []
    #: Losses that regularise. They stand apart so that giving ``losses`` leaves them in place.
    penalties: list[PartConfig] = []
    #: MoDN: the width of the state.
    state: PositiveInt = 32
    #: MoDN: learn from the state after every answer, or from a thinned and a full consultation.
    steps: Literal["every_answer", "thinned"] = "thinned"
    #: MoDN: the thinned consultation's share of a record's loss.
    thinned: Annotated[float, Field(ge=0, le=1)] = 0.3
    training: Training = Training()
    #: How many of the folds get a copy of this member; null for all.
    copies: PositiveInt | None = None
    #: Use the folds' copies only for held-out logits, and ship one trained on every record.
    refit: bool = False


class QuestionConfig(Options):
    """How a question is put to people."""

    wording: str | None = None
    unit: str | None = None
    #: Category -> what people see.
    choices: dict[str, str] = {}
    cost: PositiveFloat = 1


class Sensitivity(Options):
    sensitivity: Annotated[float, Field(gt=0, le=1)]


ThresholdRule = Literal["f1", "micro_f1"] | _Proportion | Sensitivity


class Config(MemberConfig):
    """A whole config. Its member keys apply to every member."""

    pipeline: Literal["modn", "deeptag"]
    data: PartConfig
    preset: str | None = None
    members: list[MemberConfig] = []
    #: Without a validation file, the training records are split into this many folds.
    folds: PositiveInt = 5
    #: With one fold: the share of the training records that is held out.
    holdout: _BelowOne = 0.2
    #: Platt scaling: for each label, one for all labels, or none.
    calibrate: bool | Literal["shared"] = "shared"
    threshold: ThresholdRule = "f1"
    abstention: PartConfig = {}
    #: MoDN: groups of questions in the order in which they are asked, or ``infer``.
    levels: Literal["infer"] | list[Names] = []
    #: MoDN: where an answer decoder that no loss trains reads from: a state of its own, or the
    #: frozen state of the leading member.
    answer_state: Literal["own", "frozen"] = "own"
    questions: dict[str, QuestionConfig] = {}
    #: The fewest training notes that a word must occur in, whatever an encoder asks for.
    min_count: PositiveInt = 1
    seed: Annotated[int, Field(ge=0, lt=2**32)] = 0
    device: Literal["auto", "cpu", "gpu"] = "auto"
    #: Seconds between the checkpoints from which a killed training resumes; null for none.
    checkpoint: NonNegativeFloat | None = 60
    experiment: Annotated[str, Field(min_length=1)] = "plugdx"
    intended_use: str | None = None
