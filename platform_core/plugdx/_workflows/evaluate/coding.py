"""The scores by which a set of codes is judged: of their ranking, and of the rare ones."""

from collections import Counter

import numpy as np

from plugdx_runtime.internal import Scores

from ..._model.predictor import StoredModel
from ..._statistics.ranking import ranking_scores, recall_by_frequency
from ..._statistics.scored import Scored


def coding_scores(model: StoredModel, scored: Scored) -> Scores:
    """None for one diagnosis, or for a questionnaire's few yes/no columns."""
    schema = model.schema
    if schema.exclusive or (model.pipeline.consults and not schema.label_column):
        return {}
    offered = np.zeros(len(scored.labels), bool)
    offered[: len(model.labels)] = [label not in schema.retired for label in model.labels]
    scores = dict(ranking_scores(scored.targets, scored.probabilities, offered))
    trained = [split for name, split in model.manifest["data"].items() if name.endswith("train")]
    if trained and all("positives" in split for split in trained):  # older models did not count
        seen = sum((Counter(split["positives"]) for split in trained), Counter[str]())
        counts = np.array([seen[label] for label in scored.labels])
        scores["recall_by_frequency"] = recall_by_frequency(scored.targets, scored.assigned, counts)
    return scores
