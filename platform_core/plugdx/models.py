"""What a command can do with a stored model. Imports neither torch nor MLflow."""

from plugdx_runtime.internal import Gaps
from plugdx_runtime.internal.manifest import Manifest

from ._config.pipeline import Pipeline
from ._model.evaluation import evaluation_of
from ._model.labelled import read_labelled
from ._model.model import ModelSource, open_model
from ._model.predicted import Predicted
from ._model.predictor import Source, StoredModel
from ._model.replay import Order, Replay
from ._model.sample import PatientSample
from ._workflows.certify.certificate import promise_of, recheck

__all__ = [
    "Gaps",
    "Manifest",
    "ModelSource",
    "Order",
    "PatientSample",
    "Pipeline",
    "Predicted",
    "Replay",
    "Source",
    "StoredModel",
    "evaluation_of",
    "open_model",
    "promise_of",
    "read_labelled",
    "recheck",
]
