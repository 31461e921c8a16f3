"""The records that a promise is judged on: one for each patient, beside the model's predictions."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from plugdx_runtime import UserError
from plugdx_runtime.internal import Gaps, reading_once

from .._records.outcomes.promise import Evidence
from .._records.records import Records
from .._statistics.calibration import Array
from .predictor import StoredModel
from .replay import Replay


@dataclass(frozen=True)
class PatientSample(Evidence):
    """Independent records in random order, each with a known outcome."""

    gaps: Gaps
    assumptions: tuple[str, ...]
    """What must be true of new records for a promise to carry to them, as sentences."""
    rows: Array
    """Each record's place among those that it was drawn from."""

    @classmethod
    @reading_once()
    def of(cls, model: StoredModel, records: Records, consultations: bool = False) -> Self:
        """Draw one record for each patient, and predict for it.

        Args:
            model: The model whose promise is to be judged.
            records: Labelled records.
            consultations: Whether a record keeps only the answers that a consultation asks for.

        >>> from plugdx.models import PatientSample, open_model, read_labelled
        >>> model = open_model("fever")
        >>> len(PatientSample.of(model, read_labelled(model, "visits.csv", {})[1]))
        200
        """
        chance = np.random.default_rng(0)
        rows = chance.permutation(np.flatnonzero(records.known))
        _, firsts = np.unique(records.patients[rows], return_index=True)
        # Shuffled again: a patient with many records tends to come early in the first order.
        drawn = records.take(chosen := chance.permutation(rows[np.sort(firsts)]))
        assumptions = [
            "New records come from the same source as those used to certify, and are as complete."
        ]
        if model.pipeline.consults:
            assumptions.append("They are whole records, not consultations that stop early.")
        gaps = model._engine.reading_for(drawn.columns)
        if consultations:
            gaps = model.in_consultations().gaps
        elif not gaps and drawn.saved.any():
            raise UserError(
                f"{records.source} mixes saved consultations with other records. A certificate is "
                "for one reading of gaps, so give only one kind"
            )
        model = model.reading_gaps(gaps)
        if consultations:
            drawn, assumptions = _replayed(model, drawn)
        if len(drawn) < len(rows):
            assumptions.append("The rate is for one record of each patient.")
        if np.isnan(drawn.truth).any():
            assumptions.append(
                "Some labels were unknown, and errors in such labels are not counted."
            )
        engine, accepted, scored = model._engine, model.pipeline.accepted, model.scored(drawn)
        coded = engine.code(drawn.columns, len(drawn))
        flagged = engine.flagged(coded, scored.probabilities[:, : len(model.labels)])

        def columns_at(coverage: float) -> dict[str, Array]:
            values = engine.shown(scored.probabilities, coverage)
            return dict(zip(engine.outcome_columns, values.T, strict=True))

        offered, own = scored.assigned & ~flagged[:, None], slice(len(engine.labels))
        offered[:, own] = engine.affirmed(drawn.columns, offered[:, own])
        evidence = scored, flagged, offered, model.manifest, accepted, columns_at
        return cls(*evidence, engine.gaps, tuple(assumptions), chosen)


def _replayed(model: StoredModel, records: Records) -> tuple[Records, list[str]]:
    replay = Replay(model, records)
    asked = replay.until_done()
    assumptions = [
        "New patients come from the same source as those used to certify. Each consultation asks "
        "the first suggested question at the config's costs, and stops when it is done "
        f"(after {asked.sum(axis=1).mean():.1f} questions on average)."
    ]
    if share := replay.unanswered(asked):
        assumptions.append(
            f"The records held no answer to {share:.1%} of the questions asked. "
            "The promise is for consultations that skip them likewise: a replay cannot show what "
            "happens once they are answered."
        )
    return replay.answering(asked), assumptions
