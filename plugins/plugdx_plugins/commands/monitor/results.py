"""The content of ``metrics.json``. It holds no row, and no name from the file but its columns'."""

from collections.abc import Iterator
from pathlib import Path
from typing import TypedDict

from plugdx.drift import FEWEST_COMPARED
from plugdx.outcomes import FEWEST
from plugdx_runtime import UserError

from .certificate import Followed
from .consultations import is_of_consultations
from .findings import Compared, Finding
from .periods import UNDATED
from .trend import MOST_PANELS, Trend, error_trend, measure_trend
from .watch import Watch

_FEW_RECORDS = 50


class Period(TypedDict):
    name: str
    records: int
    alarms: list[str]


class Monitored(TypedDict):
    model: str
    data: str
    reference: str
    records: int
    labelled: int
    flagged: int
    abstained: int
    alarms: list[str]
    """Each column or score at fault, with what matters most first."""
    changes: list[Finding]
    certificate: Followed | None
    periods: list[Period]
    trends: list[Trend]
    warnings: list[str]


def results(watch: Watch, reference: str) -> Monitored:
    counts = watch.counts
    if not counts["records"]:
        reason = ". Of a review's file, only the random audit counts" * bool(counts["picked"])
        raise UserError(f"{watch.source} has no record to monitor{reason}")
    compared = Compared(watch)
    findings = compared.findings()
    followed = watch.follower.followed() if watch.follower and counts["positives"] else None
    alarms = [name for _, found in findings if found["alarm"] for name in found["names"]]
    if followed and followed["broken"]:
        alarms.append(f"certificate/{followed['promise']}")
    periods, trends = [], list[Trend]()
    if watch.periods:
        for start, changes in compared.periods.items():
            names = {n: 0 for key, c in changes.items() if c.alarm for n in compared.names(key)}
            name, size = watch.periods.name(start), watch.tallies[start].records
            periods.append(
                Period(name=name, records=size, alarms=[x for x in alarms if x in names])
            )
        trends += error_trend(watch.follower, watch.periods) if watch.follower and followed else ()
        for key, _ in findings:
            trends += measure_trend(watch, compared, key) if len(trends) < MOST_PANELS else ()
    return Monitored(
        model=watch.model.name,
        data=Path(watch.source).name,
        reference=reference,
        records=counts["records"],
        labelled=counts["labelled"] if counts["positives"] else 0,
        flagged=counts["flagged"],
        abstained=counts["abstained"],
        alarms=list(dict.fromkeys(alarms)),
        changes=[found for _, found in findings],
        certificate=followed,
        periods=[period | {"alarms": [*dict.fromkeys(period["alarms"])]} for period in periods],
        trends=trends,
        warnings=list(_cautions(watch, followed, alarms)),
    )


def _cautions(watch: Watch, followed: Followed | None, alarms: list[str]) -> Iterator[str]:
    counts = watch.counts
    if counts["picked"]:
        yield (
            f"{counts['picked']:,} reviewed records were left out, since they were picked for "
            "review because the model was unsure of them. Only the random audit is a fair sample."
        )
    if counts["records"] < _FEW_RECORDS:
        shown = "a gross change" if counts["records"] >= FEWEST_COMPARED else "a missing column"
        yield f"So few records ({counts['records']}) can show only {shown}."
    if counts["saved"] and not is_of_consultations(watch.reference):
        yield (
            f"{counts['saved']:,} records are saved consultations, whose questions the model "
            "chose. Their predictions, and the answers that only some of them give, were not "
            "compared. To compare those, give earlier consultations as --reference."
        )
    if counts["saved"] and counts["positives"]:
        yield (
            "The scores of saved consultations were not compared with those of whole records. "
            "`plugdx evaluate` gives them."
        )
    if counts["not promised"] and counts["positives"]:
        yield (
            f"The certificate's test leaves out {counts['not promised']:,} saved consultations. A "
            "promise covers one only if it was made for consultations, and the worker followed "
            "the model's questions to the end."
        )
    if counts["labelled"] and not counts["positives"]:
        yield "No record has any label, so the file is taken as unlabelled."
    elif watch.seen:
        named = watch.seen.replace(watch.source, "this file", 1)
        yield f"{named[0].upper()}{named[1:]}, so the scores flatter it."
    broken = bool(followed and followed["broken"])
    if counts["uncoded"] and watch.model.schema.label_column and (broken or "precision" in alarms):
        yield (
            "A record with an empty cell for its codes counts as having none. "
            "If some are not yet coded, leave them out."
        )
    small = [x for x, tally in sorted(watch.tallies.items()) if tally.records < FEWEST]
    if watch.periods and (names := [watch.periods.name(x) for x in small if x != UNDATED]):
        yield (
            f"With fewer than {FEWEST} records, these periods were not checked by themselves: "
            f"{', '.join(names)}."
        )
    if watch.periods and watch.periods.undated:
        yield f"Records with no date in {watch.periods.column!r} are left out of the trend."
    if watch.follower and alarms and not broken:
        yield (
            "The certificate holds only for records like those that earned it. Mend the feed or, "
            "if the change is real, certify again on recent records."
        )
