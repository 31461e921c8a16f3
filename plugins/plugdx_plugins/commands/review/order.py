"""Which notes a coder sees, and in what order."""

import hashlib
import math

import numpy as np

from plugdx.models import StoredModel
from plugdx_runtime import UserError

from .day import Day, Note
from .skipping import Skipping

_BLOCK = 256  # notes scored at a time, as a code list can have tens of thousands of labels


def screen(model: StoredModel, day: Day, skipping: Skipping) -> None:
    """Fill in what the model makes of each note."""
    notes = list(day.notes.values())
    columns = model.inputs(day.table, warn=True)
    for block in (notes[start : start + _BLOCK] for start in range(0, len(notes), _BLOCK)):
        rows = [note.row for note in block]
        predicted = model.run({name: cells[rows] for name, cells in columns.items()}, len(rows))
        predictions = predicted.columns(top=1)
        predictions["abstain"] |= [note.is_amended for note in block]  # a person decides again
        skipping.count(day.table.take(rows), predictions)
        skips = skipping.skips(predictions)
        automatic = np.where(skips, predictions["labels"], predictions.get("sure", ""))
        for place, note in enumerate(block):
            note.automatic, note.skips_review = str(automatic[place]), bool(skips[place])
            note.is_unreadable = not predicted.usable[place]
            note.risk = float(predictions["risk"][place])


def queue_of(day: Day, share: float) -> list[Note]:
    """The notes that need a person, riskiest first, with a random ``share`` of all mixed in.

    The drawn notes keep their random order, so they are a fair sample wherever the coders stop.
    The draw follows from the notes themselves, so a restart makes the same one.
    """
    if not 0 <= share <= 1:
        raise UserError(f"--audit is {share:g}; it is a share, from 0 to 1")
    inputs = day.file.schema.input_columns
    written = [note for note in day.notes.values() if any(map(note.cells.get, inputs))]
    if not written:
        raise UserError(f"{day.table.source} holds no note")
    lots = sorted(written, key=lambda note: hashlib.sha256(f"audit {note.key}".encode()).digest())
    drawn = lots[: math.ceil(round(share * len(written), 6))]
    for note in drawn:
        note.is_drawn = True
    picked = [x for x in written if not x.is_drawn and (not x.skips_review or day.is_touched(x))]
    picked.sort(key=lambda note: -note.risk)
    places = [
        ((place + 0.5) / len(notes), note)
        for notes in (picked, drawn)
        for place, note in enumerate(notes)
    ]
    return [note for _, note in sorted(places, key=lambda pair: pair[0])]
