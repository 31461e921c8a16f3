"""How good the automatic codes are, as the notes that were drawn at random show it."""

import numpy as np

from plugdx.inputs import boolean
from plugdx.records import Reviewed

from .day import Day
from .decisions import codes
from .grouped_share import share_interval


def audit_summary(day: Day) -> str:
    """Sentences on this model's automatic codes, or nothing if none has been checked."""
    return " ".join(filter(None, (_precision(day), _missed(day))))


def _precision(day: Day) -> str:
    file, counts = day.file, []
    for row in file.store.rows.values():
        if (
            boolean(row[Reviewed.AUDIT])
            and row[Reviewed.MODEL] == file.model
            and (given := codes(row[Reviewed.AUTOMATIC]))
        ):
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


def _missed(day: Day) -> str:
    audited = [
        x for x in day.notes.values() if x.skips_review and x.is_drawn and day.is_finished(x)
    ]
    if not audited:
        return ""
    missed = [len({*day.decisions(x).accepted} - {*codes(x.automatic)}) for x in audited]
    return (
        f"In {len(audited)} random notes that would have skipped review, coders found "
        f"{sum(missed)} codes that the model missed. In {missed.count(0)} of those notes, no code "
        "was missing."
    )
