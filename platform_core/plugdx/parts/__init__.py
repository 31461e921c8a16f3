"""The contracts of encoders, decoders, losses and abstention, and the tensors between them."""

from .._options import ConfigPath, Options
from .._schema import Question
from .._text_inputs import Terms, TextInput, Tokens
from ._contracts import (
    Abstention,
    AnswerDecoder,
    Decoder,
    Encoder,
    Loss,
    Part,
    Slot,
    TextEncoder,
)
from ._tensors import Answers, Batch, Outputs, State, Text, Trace

__all__ = [
    "Abstention",
    "AnswerDecoder",
    "Answers",
    "Batch",
    "ConfigPath",
    "Decoder",
    "Encoder",
    "Loss",
    "Options",
    "Outputs",
    "Part",
    "Question",
    "Slot",
    "State",
    "Terms",
    "Text",
    "TextEncoder",
    "TextInput",
    "Tokens",
    "Trace",
]
