"""Records as a model reads them, what identifies each, and the files of a review."""

from plugdx_runtime.internal.consultations import SKIPPED_COLUMN

from ._records.answered import answered_by, notes_in
from ._records.identity import Identities, Places, holds_record
from ._records.records import Records, read_records
from ._records.reviewed import Reviewed, audit_rows, is_queue, is_reviewed
from ._records.rules import keeps_danger
from ._records.splits import folds
from ._statistics.quantiles import shared_quantiles

__all__ = [
    "SKIPPED_COLUMN",
    "Identities",
    "Places",
    "Records",
    "Reviewed",
    "answered_by",
    "audit_rows",
    "folds",
    "holds_record",
    "is_queue",
    "is_reviewed",
    "keeps_danger",
    "notes_in",
    "read_records",
    "shared_quantiles",
]
