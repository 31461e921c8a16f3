"""The contract of an outcome plugin, and what it can use. Imports no torch."""

from plugdx_runtime.internal import Keys, Scores, differentials, sure_labels
from plugdx_runtime.internal.manifest import CodingRule
from plugdx_runtime.internal.text import ABSENT as ABSENT_CONTEXTS
from plugdx_runtime.internal.text import APART as CONTEXT_MARK

from ._plugins.options import Options
from ._records.outcomes import outcome_of
from ._records.outcomes.contract import COVERAGE, Column, Outcome, Summary, Truth
from ._records.outcomes.corrected import CorrectedNotes, RuleLearner
from ._records.outcomes.promise import Evidence, Promise, Prover, fewest_records, in_words, percent
from ._records.outcomes.scoring import Change, Finding, Heading, Place, Scored
from ._records.outcomes.workflows import Baseline, Evaluation, Sample, Section, Task
from ._records.schema import Sensitivity, ThresholdRule
from ._statistics.calibration import ENOUGH_POSITIVES, LEAST_SLOPE, Array, logistic
from ._statistics.links import Link, Sigmoid
from ._statistics.shift import FEWEST

__all__ = [
    "ABSENT_CONTEXTS",
    "CONTEXT_MARK",
    "COVERAGE",
    "ENOUGH_POSITIVES",
    "FEWEST",
    "LEAST_SLOPE",
    "Array",
    "Baseline",
    "Change",
    "CodingRule",
    "Column",
    "CorrectedNotes",
    "Evaluation",
    "Evidence",
    "Finding",
    "Heading",
    "Keys",
    "Link",
    "Options",
    "Outcome",
    "Place",
    "Promise",
    "Prover",
    "RuleLearner",
    "Sample",
    "Scored",
    "Scores",
    "Section",
    "Sensitivity",
    "Sigmoid",
    "Summary",
    "Task",
    "ThresholdRule",
    "Truth",
    "differentials",
    "fewest_records",
    "in_words",
    "logistic",
    "outcome_of",
    "percent",
    "sure_labels",
]
