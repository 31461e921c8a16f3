"""How new records differ from a model's reference figures."""

from plugdx_runtime.internal.manifest import Measure, Reference

from ._model.drift.measures import DAY, FAR_VALUE, INPUT_KINDS, SCORE_KINDS, Observed, binned
from ._model.drift.sentences import Wording
from ._model.drift.tally import FEWEST_COMPARED, Change, Tally
from ._model.observing import observe, reference_for, row_batches
from ._statistics.shift import design_effect, suppressed

__all__ = [
    "DAY",
    "FAR_VALUE",
    "FEWEST_COMPARED",
    "INPUT_KINDS",
    "SCORE_KINDS",
    "Change",
    "Measure",
    "Observed",
    "Reference",
    "Tally",
    "Wording",
    "binned",
    "design_effect",
    "observe",
    "reference_for",
    "row_batches",
    "suppressed",
]
