"""What of a saved consultation can be held against whole records."""

from collections import Counter
from itertools import chain, compress

import numpy as np
from numpy.typing import NDArray

from plugdx.data import Table
from plugdx.drift import FAR_VALUE, INPUT_KINDS, SCORE_KINDS, Observed, Reference
from plugdx.models import Predicted, Replay, StoredModel
from plugdx.records import SKIPPED_COLUMN, Records

_NEARLY_ALL = 0.9


def comparable(
    observed: Observed, table: Table, predicted: Predicted, reference: Reference
) -> Observed:
    """The measures without the values that differ only because a consultation saved the record.

    A consultation asks a question because of the earlier answers, so those who answer it are no
    fair sample unless nearly all were asked. It also predicts from fewer answers than a whole
    record has.
    """
    if not (saved := predicted.saved).any():
        return observed
    questions = predicted.answers.keys()
    skips = Counter(chain.from_iterable(compress(_skipped(table), saved)))

    def is_fair(kind: str, name: str) -> bool:
        if kind in SCORE_KINDS:
            return False
        if is_of_consultations(reference):
            return True
        if kind != "answers" or name not in questions:
            return kind in (*INPUT_KINDS, FAR_VALUE)
        applies = saved & predicted.applies(name)
        answered = ~np.isnan(observed[kind, name][applies])
        return bool(answered.sum() + skips[name] >= _NEARLY_ALL * applies.sum())

    return {key: x if is_fair(*key) else _without(x, saved) for key, x in observed.items()}


def is_of_consultations(reference: Reference) -> bool:
    """Only the figures of saved consultations have no count of gaps."""
    return all(measure["kind"] != "gaps" for measure in reference["measures"])


def not_promised(model: StoredModel, records: Records, table: Table) -> NDArray[np.bool_]:
    """The saved consultations of which the model's certificate promises nothing.

    That is all of them if it takes gaps as evidence. If it is for consultations, it is those that
    left more of the suggested questions unanswered than they skipped, and so were cut short.
    """
    certificate, saved = model.manifest["certificate"], records.saved
    if not (certificate and saved.any()):
        return np.zeros(len(records), bool)
    if certificate["gaps"] != "ignored":
        return saved
    if not certificate["consultations"] or not records.known.any():
        return np.zeros(len(records), bool)
    replay, skips = Replay(model.reading_gaps("ignored"), records), list(map(len, _skipped(table)))
    return np.asarray(saved & (replay.lacking(replay.until_done()).sum(axis=1) > skips))


def _skipped(table: Table) -> list[list[str]]:
    cells = table.texts(column) if (column := table.find(SKIPPED_COLUMN)) else [""] * len(table)
    return [cell.split("|") if cell else [] for cell in cells]


def _without(values: NDArray[np.float32], rows: NDArray[np.bool_]) -> NDArray[np.float32]:
    kept = values.copy()
    kept[rows] = np.nan
    return kept
