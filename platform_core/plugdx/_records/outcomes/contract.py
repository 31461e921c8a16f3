"""The contract of an outcome plugin."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Literal, NamedTuple

import numpy as np

from plugdx_runtime import UserError
from plugdx_runtime.internal import Keys, Scores

from ..._plugins.options import Plugin
from ..._statistics.calibration import Array, blend_weights
from ..._statistics.links import Link, Sigmoid
from ..._tables import Table
from ..schema import Schema, ThresholdRule
from .corrected import CorrectedNotes, RuleLearner
from .promise import Promise
from .scoring import (
    Finding,
    Heading,
    Place,
    Scored,
    paired_findings,
    ranks_above_chance,
    with_intervals,
)
from .workflows import Baseline, Evaluation, Section

COVERAGE = 0.9
"""The probability that a differential or an interval reaches, until ``certify`` has chosen it."""
Summary = Counter[tuple[float, ...]]
"""A row of true values -> how many records have it. Sites merge their summaries by adding them."""


class Truth(NamedTuple):
    """What a table says of each record's outcome."""

    values: Array
    """``[record, value]``, such as an amount, or a time and an event. NaN is unknown."""
    unseen: Mapping[str, Array] = {}
    """A label that the model lacks -> a mask of the records that have it."""


@dataclass(frozen=True)
class Column:
    """One number of a prediction."""

    name: str
    title: str
    """What a page or a report calls it."""
    kind: Literal["probability", "number"] = "number"
    unit: str | None = None
    main: bool = False
    """Whether it is the one that ``explain``, ``monitor`` and the report look at."""


class Outcome(Plugin, ABC):
    """What a model predicts. It is built as ``Outcome(options, schema)``.

    An outcome turns each record's truth into yes/no *targets*, such as "the grade is at least 2",
    and the network learns the probability of each. The outcome then turns those probabilities into
    the columns of a prediction. That step becomes a graph, so a device needs no plugin.

    >>> from plugdx.data import Schema, read_table
    >>> from plugdx.outcomes import Column, Heading, Outcome, Scored, Truth
    >>> class Stage(Outcome):
    ...     title, headings = "a stage", {"error": Heading("mean error", "lower")}
    ...     outputs, columns = ("over 1", "over 2"), [Column("stage", "Expected stage")]
    ...     def read(self, table):
    ...         return Truth(table.numbers("stage")[:, None])
    ...     def targets(self, truth):
    ...         return np.where(np.isnan(truth), np.nan, truth > [1, 2])
    ...     def predict(self, probabilities, coverage):
    ...         return 1 + probabilities.sum(dim=1, keepdim=True)
    ...     def scores(self, scored):
    ...         return {"error": float(np.abs(scored.columns["stage"] - scored.truth[:, 0]).mean())}
    >>> stage = Stage(Stage.Options(), Schema(questions=[]))
    >>> truth = stage.read(read_table(pd.DataFrame({"stage": [1, 3]}))).values
    >>> targets = stage.targets(truth)
    >>> stage.check(targets, "stages.csv"), stage.fit(stage.summarise(truth)), Stage.reads(None)
    (None, {}, ())
    >>> columns, yes = {"stage": stage.predict(torch.tensor(targets), 0).numpy()[:, 0]}, truth > 0
    >>> scored = Scored([], truth, targets, targets, yes, yes, ~yes, yes, np.arange(2), columns)
    >>> stage.scores(scored), stage.measure(scored, 9)["intervals"], stage.beats_chance(scored)
    ({'error': 0.0}, {'error': [0.0, 0.0]}, False)
    >>> stage.calibrate(scored), stage.monitored(scored), list(stage.compare(scored, scored))
    ({}, {}, [])
    >>> stage.thresholds("f1", targets, targets), list(stage.shown("report")), stage.baselines(True)
    (array([0.5, 0.5]), ['error'], {})
    >>> stage.blend("f1", targets[None], targets)
    array([1.])
    >>> stage.examine(None, {}), stage.sections({}), stage.figures({}), stage.redacted({}, [])
    ({}, (), {}, {})
    >>> stage.tables({}), stage.rule_learner(None)
    ({}, None)
    """

    title: ClassVar[str]
    """What messages call it, as in "this model predicts an amount"."""
    loss: ClassVar[str | Keys] = "bce"
    """The loss that trains it, unless the config names its own."""
    separate: ClassVar[bool] = False
    """Whether each output is a decision of its own, which has a threshold, may be left to one
    member, and may be rejected by a coder."""
    promises: ClassVar[Sequence[type[Promise]]] = ()
    """What ``certify`` can promise."""
    limits: ClassVar[Sequence[str]] = ()
    """Sentences for the model card."""

    def __init__(self, options: Any, schema: Schema) -> None:
        super().__init__(options)
        self.schema = schema

    # From a table to targets.

    @classmethod
    def reads(cls, options: Any) -> Sequence[str]:
        """The columns that hold the truth. A dataset makes no questions of them.

        Args:
            options: The outcome's own.
        """
        return ()

    @abstractmethod
    def read(self, table: Table) -> Truth:
        """Every row's truth. A cell that cannot be one raises a ``UserError``.

        Args:
            table: Training records, or a later file.
        """

    def summarise(self, truth: Array) -> Summary:
        """Count the training records by their truth. Override it to round values that are rare.

        Args:
            truth: The values of the records in which it is known.
        """
        return Counter(map(tuple, truth.tolist()))

    def fit(self, summary: Summary) -> Keys:
        """Values for the options that follow from the data, which the model then stores.

        When a model is adapted those options are set already, and must be left as they are.

        Args:
            summary: That of one site, or the sum of several.
        """
        return {}

    @property
    def outputs(self) -> Sequence[str]:
        """The names of the targets. They become the schema's ``labels``."""
        return self.schema.labels

    @abstractmethod
    def targets(self, truth: Array) -> Array:
        """``[record, output]``: 1, 0, or NaN where the truth does not say.

        Args:
            truth: The values that ``read`` gave.
        """

    def check(self, targets: Array, source: str) -> None:
        """Raise a ``UserError`` if nothing can be learned from the training records.

        Args:
            targets: Theirs.
            source: The file's name.
        """
        if not ((targets == 1).any(axis=0) & (targets == 0).any(axis=0)).any():
            raise UserError(
                f"{source}: every record has the same outcome, so there is nothing to learn"
            )

    # From logits to a prediction.

    @property
    def link(self) -> Link:
        """It turns logits into the probabilities of the targets."""
        return Sigmoid()

    @property
    def columns(self) -> Sequence[Column]:
        """The numbers of a prediction. With none, the outputs themselves are given, as labels."""
        return ()

    @property
    def display(self) -> Keys:
        """How a page draws the columns: as a ``list``, an ``interval`` or a ``curve``."""
        return {"form": "list" if self.columns else "labels"}

    def predict(self, probabilities: Any, coverage: Any) -> Any:
        """``[record, column]``, in torch operators that ONNX has.

        Args:
            probabilities: A tensor ``[record, output]``.
            coverage: A tensor ``[record, 1]``: the chance with which an interval is to hold the
                truth. It is 0.9 until ``certify`` chooses another.
        """
        raise NotImplementedError

    def calibrate(self, held_out: Scored) -> Keys:
        """Values for options that only ``predict`` reads, fitted once the link is calibrated.

        Args:
            held_out: Out-of-fold results.
        """
        return {}

    def blend(self, rule: ThresholdRule, logits: Array, targets: Array) -> Array:
        """The members' shares of the blend, which sum to 1. By default they minimise log loss.

        Args:
            rule: The config's ``threshold``, which says what the decisions are to achieve.
            logits: ``[member, record, output]``, out of fold.
            targets: The true values.
        """
        return blend_weights(logits, targets, self.link.member_weights)

    def thresholds(self, rule: ThresholdRule, probabilities: Array, targets: Array) -> Array:
        """For ``separate`` outputs, the probability from which each is assigned.

        Args:
            rule: The config's.
            probabilities: Out of fold.
            targets: The true values.
        """
        return np.full(targets.shape[1], 0.5)

    def rule_learner(self, corrected: CorrectedNotes) -> RuleLearner | None:
        """For ``separate`` outputs, how ``adapt`` learns coding rules. With None it learns none.

        The learner is given all the notes, and then folds of them, so that its rules are judged on
        notes that they were not learned from. The core fills in each rule's ``text``.

        Args:
            corrected: A site's notes, with the model's labels and the coders'.
        """
        return None

    # Judging a model.

    @property
    @abstractmethod
    def headings(self) -> Mapping[str, Heading]:
        """The scores to show, by their names in ``scores``. The first is the main one."""

    def shown(self, place: Place) -> dict[str, Heading]:
        """The headings of one place.

        Args:
            place: ``summary``, ``report``, ``comparison`` or ``consultation``.
        """
        return {name: each for name, each in self.headings.items() if place in each.places}

    @abstractmethod
    def scores(self, scored: Scored) -> Scores:
        """Floats by name, and None for a score that these records do not define.

        Args:
            scored: Records whose truth is known.
        """

    def measure(self, scored: Scored, resamples: int) -> Scores:
        """The scores with their ``intervals``. Override it only to be faster, or to add more.

        Args:
            scored: Records whose truth is known.
            resamples: How many the bootstrap of patients draws.
        """
        return with_intervals(self.scores, scored, resamples)

    def beats_chance(self, held_out: Scored) -> bool | None:
        """Whether the model has learned anything, or None if these records cannot tell.

        Args:
            held_out: Out-of-fold results.
        """
        return ranks_above_chance(held_out)

    def compare(self, before: Scored, after: Scored, new: Array | None = None) -> Iterable[Finding]:
        """What changed from one model to another, with the main score first.

        Args:
            before: The first model's results.
            after: The second's, for the same records.
            new: A mask of the outputs that only the second has.
        """
        return paired_findings(self.scores, self.shown("summary"), before, after)

    def monitored(self, scored: Scored) -> Mapping[str, Array]:
        """For ``monitor``: a phrase -> whether it is true of each record, as 1, 0 or NaN.

        Args:
            scored: Held-out records in training, and new records later.
        """
        return {}

    def baselines(self, consults: bool) -> Mapping[str, Baseline]:
        """The standard models that ``compare`` runs, by name.

        Args:
            consults: Whether the records are questionnaires, and not notes.
        """
        return {}

    def examine(self, evaluation: Evaluation, scores: Scores) -> Scores:
        """Further metrics for the report. Sentences under ``warnings`` go to its top.

        Args:
            evaluation: The records and the model.
            scores: What ``measure`` gave for them.
        """
        return {}

    def sections(self, metrics: Scores) -> Sequence[Section]:
        """The sections that this outcome adds to the validation report.

        Args:
            metrics: The content of ``metrics.json``.
        """
        return ()

    def figures(self, metrics: Scores) -> Mapping[str, str]:
        """The SVG of each figure that its sections show. ``plugdx.drawing`` helps to draw them.

        Args:
            metrics: The content of ``metrics.json``, once ``redacted``.
        """
        return {}

    def tables(self, metrics: Scores) -> Mapping[str, Sequence[Keys]]:
        """Tables that are too long for the report, by name. Each becomes a CSV file beside it.

        Args:
            metrics: The content of ``metrics.json``.
        """
        return {}

    def redacted(self, metrics: Scores, unseen: Collection[str]) -> Scores:
        """A copy for MLflow or a model's folder, without any text that came from the records.

        Args:
            metrics: Scores, or the content of ``metrics.json``.
            unseen: The labels that only those records have.
        """
        return metrics
