"""How new records differ from a model's reference figures."""

from plugdx_runtime.internal.manifest import Measure, Reference

from ._model.drift.measures import DAY, FAR_VALUE, OF_INPUTS, OF_SCORES, Observed, binned
from ._model.drift.sentences import Wording
from ._model.drift.tally import FEWEST_COMPARED, Change, Tally
from ._model.observing import observe, reference_for, slices
from ._statistics.shift import repeats, suppressed

__all__ = [
    "DAY",
    "FAR_VALUE",
    "FEWEST_COMPARED",
    "OF_INPUTS",
    "OF_SCORES",
    "Change",
    "Measure",
    "Observed",
    "Reference",
    "Tally",
    "Wording",
    "binned",
    "observe",
    "reference_for",
    "repeats",
    "slices",
    "suppressed",
]
