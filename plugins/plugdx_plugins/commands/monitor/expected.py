"""What new records are held against: the model's own figures, or those of a file."""

from collections.abc import Iterator
from heapq import nlargest

import numpy as np

from plugdx.drift import Measure, Reference, reference_for, suppressed
from plugdx.models import Manifest, Source, StoredModel
from plugdx.outcomes import FEWEST, Keys

from .blocks import fair_rows, records_in

_MOST_LABELS = 100


def expected(model: StoredModel, reference: Source | None, reading: Keys) -> Reference:
    """The reference figures, plus the model's held-out scores for judging labelled records."""
    if reference is None:
        figures, accepted = reference_for(model), list(_accepted(model.manifest))
    else:
        table = fair_rows(model.read(reference, reading), model.schema)
        figures, accepted = reference_for(model, records_in(table, model.schema)), []
    return figures | {"measures": [*figures["measures"], *accepted, *_scores(model)]}


def _accepted(manifest: Manifest) -> Iterator[Measure]:
    """How much went without review when the model was certified."""
    certificate = manifest["certificate"]
    if certificate and not certificate["consultations"] and certificate["promise"] != "coverage":
        kind = "abstain" if manifest["sure"] is None else "sure"
        yield from _share(kind, kind, certificate["accepted"], certificate["records"])


def _scores(model: StoredModel) -> Iterator[Measure]:
    """A name that is empty stands for all labels together."""
    scores = model.manifest["scores"].get("held_out")
    if not scores or not scores.get("micro_recall"):
        return
    labels = scores["labels"]
    positives = sum(own["positives"] for own in labels.values())
    found = scores["micro_recall"] * positives
    yield from _share("recall", "", found, positives)
    if model.outcome.separate:
        yield from _share("precision", "", found, found / scores["micro_precision"])
    for label in nlargest(_MOST_LABELS, labels, key=lambda label: labels[label]["positives"]):
        if len(labels) > 1 and (own := labels[label])["positives"]:
            yield from _share("recall", label, own["recall"] * own["positives"], own["positives"])


def _share(kind: str, name: str, part: float, whole: float) -> Iterator[Measure]:
    if whole >= 2 * FEWEST:
        yield Measure(kind=kind, name=name, counts=suppressed(np.round([whole - part, part])))
