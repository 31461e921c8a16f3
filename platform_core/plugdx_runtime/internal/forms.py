"""A form's rules, and the layouts of its exports."""

from .._questions.branching import ENTERED, Branching, Followed
from .._questions.languages import LANGUAGE_TAG, language_tag
from .._questions.layout import Arranger
from .._questions.responses import Response
from .._questions.rules import impossible, is_always_asked
from .._questions.trees import equal, references

__all__ = [
    "ENTERED",
    "LANGUAGE_TAG",
    "Arranger",
    "Branching",
    "Followed",
    "Response",
    "equal",
    "impossible",
    "is_always_asked",
    "language_tag",
    "references",
]
