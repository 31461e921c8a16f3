"""How a network's logits become probabilities, and are blended and calibrated."""

from abc import ABC, abstractmethod
from typing import Any, ClassVar

import numpy as np

from plugdx_runtime.internal import Decision

from .calibration import Array, platt, pooled, sigmoid


class Link(ABC):
    """Turns logits into probabilities. Arrays are ``[record, output]``; an unknown target is NaN.

    >>> link, logits = plugdx.outcomes.Sigmoid(), np.zeros((2, 1))
    >>> targets, every = np.array([[1.0], [0.0]]), np.array([True])
    >>> link.probabilities(logits).tolist(), round(link.log_loss(logits, targets), 3)
    ([[0.5], [0.5]], 0.693)
    >>> link.entropy(link.probabilities(logits)).round(3).tolist()
    [[0.693], [0.693]]
    >>> link.calibration(logits, targets, False, every), link.member_weights(logits[None], targets)
    ((array([1.]), array([0.])), array([1.]))
    >>> link.log_odds(link.normalised(torch.zeros(1, 1)), torch.ones(1, 1).bool())
    tensor([[0.]])
    >>> link.logits(torch.tensor([[0.5]]))
    tensor([[0.]])
    """

    exclusive: ClassVar[bool] = False
    """Whether exactly one output is true of each record, so that the probabilities sum to 1."""

    def normalised(self, logits: Any) -> Any:
        """A member's logits, on the scale on which they are blended. It changes no probability.

        Args:
            logits: A torch tensor from a decoder, with the outputs along its last axis.
        """
        return logits

    def log_odds(self, logits: Any, assigned: Any) -> Any:
        """The log odds of each output against its absence, which abstention reads.

        Args:
            logits: A calibrated torch tensor.
            assigned: The outputs that the model gives.
        """
        return logits

    @abstractmethod
    def probabilities(self, logits: Any) -> Any:
        """The probability of each output.

        Args:
            logits: A numpy array or a torch tensor.
        """

    @abstractmethod
    def logits(self, probabilities: Any) -> Any:
        """Logits that give these probabilities, for a member that has none, such as a forest.

        Args:
            probabilities: A torch tensor, with no 0 or 1 in it.
        """

    @abstractmethod
    def entropy(self, probabilities: Array) -> Array:
        """Each output's part of what is still unknown, in nats.

        Args:
            probabilities: As this link gives them.
        """

    @abstractmethod
    def log_loss(self, logits: Array, targets: Array) -> float:
        """The mean negative log-likelihood of the known targets.

        Args:
            logits: The model's.
            targets: The true values.
        """

    @abstractmethod
    def member_weights(self, logits: Array, targets: Array) -> Array:
        """The weight of each member in the blend with the least log loss, without constraints.

        Args:
            logits: ``[member, record, output]``, out of fold.
            targets: The true values.
        """

    @abstractmethod
    def calibration(
        self, logits: Array, targets: Array, each: bool, outputs: Array
    ) -> tuple[Array, Array]:
        """A slope and an intercept for each output's logit.

        Args:
            logits: Out of fold.
            targets: The true values.
            each: Whether every output gets a calibration of its own, and not a shared one.
            outputs: A mask of those to calibrate. The others get a slope of 1 and no intercept.
        """


class Sigmoid(Link):
    """The logistic link: every output is a yes or no of its own. It calibrates by Platt scaling."""

    def probabilities(self, logits: Any) -> Any:
        return sigmoid(logits) if isinstance(logits, np.ndarray) else logits.sigmoid()

    def logits(self, probabilities: Any) -> Any:
        return probabilities.log() - (1 - probabilities).log()

    def entropy(self, probabilities: Array) -> Array:
        return Decision().entropy(probabilities)

    def log_loss(self, logits: Array, targets: Array) -> float:
        softplus = np.maximum(logits, 0) + np.log1p(np.exp(-np.abs(logits)))  # logaddexp is slow
        each = np.where(np.isnan(targets), 0, softplus - targets * logits)
        return float(each.sum() / max(np.isfinite(targets).sum(), 1))

    def member_weights(self, logits: Array, targets: Array) -> Array:
        return pooled(logits, targets)[:-1]

    def calibration(
        self, logits: Array, targets: Array, each: bool, outputs: Array
    ) -> tuple[Array, Array]:
        slope, intercept = np.ones(len(outputs)), np.zeros(len(outputs))
        slope[outputs], intercept[outputs] = platt(logits[:, outputs], targets[:, outputs], each)
        return slope, intercept
