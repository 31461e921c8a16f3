"""Default settings and presets, written as configs. Nothing else in the core names a plugin."""

from plugdx_runtime.internal import Keys

from .deeptag import DEEPTAG
from .modn import MODN

PIPELINES = {pipeline.name: pipeline for pipeline in (MODN, DEEPTAG)}
COMMON: Keys = {"losses": ["bce"], "abstention": "confidence"}
"""Under each pipeline's own defaults. The keys that name no plugin have theirs in ``keys``."""
TRACKED_FORMAT = "mlflow"
"""The exporter that a run's model is logged with."""
AMOUNT, TIME_TO_EVENT = "amount", "time_to_event"
"""The outcomes that have estimators for scikit-learn."""
