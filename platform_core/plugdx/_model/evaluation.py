"""What an outcome is given to examine when a model is evaluated."""

from collections.abc import Mapping

import numpy as np

from plugdx_runtime.internal.text import tokens

from .._records.answered import answered_by
from .._records.outcomes.scoring import Scored
from .._records.outcomes.workflows import Evaluation
from .._records.records import Records
from .._records.splits import folds
from .._statistics.calibration import Array
from .predictor import StoredModel
from .scoring import answers_frame

_FOLDS = 5


def evaluation_of(
    model: StoredModel,
    records: Records,
    scored: Scored,
    groups: Mapping[str, Mapping[str, Array]] = {},
) -> Evaluation:
    """The argument of ``Outcome.examine``.

    Args:
        model: The model that is evaluated.
        records: Records with a known outcome.
        scored: The model's results for them.
        groups: For each column that divides the records, the mask of each of its groups.

    >>> from plugdx.models import evaluation_of, open_model, read_labelled
    >>> _, records = read_labelled(model := open_model("fever"), "visits.csv", {})
    >>> len(evaluation_of(model, records, model.scored(records)).folds)
    5
    """
    questions = model.schema.questions
    fields = (q.model_copy(update={"columns": (c,)}) for q in questions for c in q.columns)
    enough = len(np.unique(records.patients)) >= _FOLDS
    return Evaluation(
        scored,
        model.manifest,
        model._engine.thresholds,
        answers_frame(questions, records, model._engine.coder),
        np.stack([answered_by(field, records) for field in fields], axis=1),
        folds(records, _FOLDS, seed=0) if enough else [],
        lambda cells: model.run(cells, len(next(iter(cells.values())))).probabilities,
        tokens,
        groups,
    )
