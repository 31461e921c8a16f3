"""The precision of the automatic codes, as the notes that were drawn at random show it."""

import numpy as np

from plugdx_runtime.internal import boolean

from ..._records.reviewed import AUDIT, AUTOMATIC, MODEL
from ..._statistics.grouped_share import share_interval
from .file import ReviewedFile, codes


def audit_summary(file: ReviewedFile) -> str:
    """A sentence on this model's automatic codes, or nothing if none has been checked."""
    counts = []
    for row in file.rows.values():
        if boolean(row[AUDIT]) and row[MODEL] == file.model and (given := codes(row[AUTOMATIC])):
            counts.append((len({*given} & {*file.decisions_in(row).accepted}), len(given)))
    if not counts:
        return ""
    right, checked = np.array(counts).T
    low, high = share_interval(right, checked)
    return (
        f"Audit: {right.sum()} of {checked.sum()} automatic codes, in {len(counts)} random notes, "
        f"were right. That is a precision of {right.sum() / checked.sum():.0%} "
        f"(95% interval {low:.0%} to {high:.0%})."
    )
