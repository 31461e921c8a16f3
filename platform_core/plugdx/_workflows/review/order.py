"""Which notes a coder sees, and in what order."""

import hashlib
import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from plugdx_runtime.internal import Column

from ..._model.predictor import StoredModel
from ..queue import automates, to_review

_BLOCK = 256  # notes scored at a time, as a code list can have tens of thousands of labels


class Turn(NamedTuple):
    """A note's place in the review."""

    row: int
    #: The labels that the model gives without review, joined.
    automatic: str
    #: Drawn at random, and shown with no code accepted.
    audit: bool


def turns(
    model: StoredModel, columns: Mapping[str, Column], keys: Sequence[str], share: float
) -> list[Turn]:
    """The notes that need a person, riskiest first, with a random ``share`` of all mixed in.

    The drawn notes keep their random order, so they are a fair sample wherever the coder stops.
    The draw follows from the notes themselves, so a restart makes the same one.
    """
    frame = pd.concat([_predicted(model, columns, at) for at in range(0, len(keys), _BLOCK)])
    if automates(model):
        automatic = frame.get("sure", frame["labels"].mask(frame["abstain"], "")).tolist()
        needed = to_review(frame)
    else:
        automatic, needed = [""] * len(keys), np.ones(len(keys), bool)
    lots = [hashlib.sha256(f"audit {key}".encode()).hexdigest() for key in keys]
    drawn = np.argsort(lots)[: math.ceil(round(share * len(keys), 6))]
    riskiest = np.argsort(-frame["risk"].to_numpy(), kind="stable")
    picked = riskiest[needed[riskiest] & ~np.isin(riskiest, drawn)]
    places = [
        ((place + 0.5) / len(rows), Turn(row, automatic[row], audit))
        for rows, audit in ((picked, False), (drawn, True))
        for place, row in enumerate(rows.tolist())
    ]
    return [turn for _, turn in sorted(places)]


def _predicted(model: StoredModel, columns: Mapping[str, Column], start: int) -> pd.DataFrame:
    block = {name: cells[start : start + _BLOCK] for name, cells in columns.items()}
    coded = model.engine.code(block, len(next(iter(block.values()))))
    return pd.DataFrame(model.engine.predictions(coded, top=1))
