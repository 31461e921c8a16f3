"""What every kind of promise tells ``certify``."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar

from plugdx_runtime import UserError
from plugdx_runtime.internal import Keys

from ..._model.predictor import StoredModel
from ..._statistics.coverage import Array
from .sample import Sample

Prover = Callable[[Array], Keys | None]
"""Gives the settings that some rows of a sample prove, as keys of the manifest, or None."""


@dataclass(frozen=True)
class Promise(ABC):
    """With chance ``confidence``, at most a share ``allowed`` of what it covers is wrong."""

    name: ClassVar[str]
    """Of its flag, and of its rate in the certificate."""
    easier: ClassVar[str] = "lower"
    """What to do to the rate to ask for less."""

    rate: float
    confidence: float

    def __post_init__(self) -> None:
        for name, value in ((self.name, self.rate), ("confidence", self.confidence)):
            if not 0 < value < 1:
                raise UserError(f"{name} is {value:g}; it lies between 0 and 1, as 0.9 for 90%")

    @property
    def allowed(self) -> float:
        return 1 - self.rate

    @abstractmethod
    def claim(self, model: StoredModel) -> str:
        """The promise in words, without its confidence; an error if it does not suit the model."""

    @abstractmethod
    def prover(self, sample: Sample) -> Prover: ...

    @abstractmethod
    def constant(self, sample: Sample, settings: Keys | None) -> str | None:
        """How one answer for every record would keep the promise, if it would."""

    @abstractmethod
    def errors(self, sample: Sample, settings: Keys) -> tuple[Array, Array]:
        """For each record, how much is wrong, and how much the promise covers."""

    @abstractmethod
    def figures(self, sample: Sample, settings: Keys) -> Keys:
        """The certificate's own keys. ``observed`` gives the main ones in plain words."""


def percent(share: float) -> str:
    return f"{100 * share:.10g}%"


def in_words(share: float) -> str:
    """Never 0% or 100% for a share that is not."""
    return f"{share:.0%}" if share in (0, 1) or 0.01 <= share <= 0.99 else f"{share:.2%}"


def share_of(part: Array, whole: Array) -> float | None:
    return float(part.sum() / whole.sum()) if whole.any() else None
