"""From the counts to alarms, each in a sentence, with what matters most to the model first."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import date
from typing import TypedDict

from plugdx.drift import INPUT_KINDS, SCORE_KINDS, Change, Tally, Wording
from plugdx.outcomes import FEWEST

from .effects import effect
from .periods import UNDATED
from .watch import Watch

CHANCE = 0.02
"""Of a false alarm, over every measure and period."""
_MOST_SPELLS = 3
_Key = tuple[str, str]


class Finding(TypedDict):
    names: list[str]
    """The columns or the score that it concerns."""
    kind: str
    subject: str
    finding: str
    alarm: bool
    periods: list[str]
    """The periods that raised the alarm."""
    since: str | None
    """With dates, the estimated first day of the change, or None if it began before the file."""
    until: str | None
    """Its estimated last day, or None if it lasts to the end of the file."""
    moved: float
    """The least share of the records that must have changed."""
    effect: float | None
    """For an alarm about an input, the share of the records whose labels it may alter."""


class Compared:
    """The changes in the whole file, in each period that has enough records, and in the latest."""

    def __init__(self, watch: Watch) -> None:
        self._watch, self._schema = watch, watch.model.schema
        self._whole = Tally.joined(watch.reference, watch.tallies.values())
        tallies = sorted(watch.tallies.items())
        dated = {start: x for start, x in tallies if start != UNDATED and x.records >= FEWEST}
        line = watch.timeline
        latest = [line.tally(x, watch.tallies.values()) for x in line.latest()] if line else []
        chance = CHANCE / (1 + bool(dated) + bool(latest))
        self.whole = self._changes(self._whole, chance)
        self.periods = {x: self._changes(tally, chance / len(dated)) for x, tally in dated.items()}
        self._checked = [
            (self._whole, self.whole),
            *zip(dated.values(), self.periods.values(), strict=True),
            *((tally, self._changes(tally, chance / len(latest))) for tally in latest),
        ]

    def _changes(self, tally: Tally, chance: float) -> dict[_Key, Change]:
        return {
            change.key: change
            for change in tally.changes(chance)
            if self._watch.counts["positives"] or change.measure["kind"] not in SCORE_KINDS
        }

    def findings(self) -> list[tuple[_Key, Finding]]:
        """Alarms first: inputs by their effect, then the scores and predictions that follow."""

        def rank(found: Finding) -> tuple[float, ...]:
            level = (found["kind"] not in INPUT_KINDS) + (
                found["kind"] not in INPUT_KINDS + SCORE_KINDS
            )
            return not found["alarm"], level, -(found["effect"] or 0), -found["moved"]

        alarms = {key: 0 for _, each in self._checked for key, x in each.items() if x.alarm}
        keys = dict.fromkeys([*(key for key in self.whole if key[0] != "far"), *alarms])
        found = {key: self._finding(key) for key in keys}
        for kind, name in alarms:  # where a part of the file explained it, the rest adds nothing
            if kind == "far" and _overlap(found[kind, name], found.get(("answers", name))):
                del found["answers", name]
        found |= dict(self._missing())
        return sorted(found.items(), key=lambda item: rank(item[1]))

    def names(self, key: _Key) -> list[str]:
        kind, name = key
        if kind in INPUT_KINDS:
            own = (list(q.columns) for q in self._schema.questions if q.name == name)
            return next(own, [name])
        if kind in ("column", "outcome"):
            return [name if kind == "column" else kind]
        return [
            f"p_{name}" if kind == "label" else f"recall/{name}" if name != kind and name else kind
        ]

    def _finding(self, key: _Key) -> Finding:
        """Describe a change with the figures of the days it affects, or of where it is clearest."""
        watch, spells = self._watch, []
        alarmed = [(x, each[key]) for x, each in self._checked if key in each and each[key].alarm]
        tally, change = (
            min(alarmed, key=lambda found: (found[1].shift.p_value, -found[1].shift.moved))
            if alarmed
            else (self._whole, self.whole[key])
        )
        if alarmed and watch.timeline and (steps := watch.timeline.affected(change)).any():
            spells, own = (
                watch.timeline.spells(steps),
                watch.timeline.tally(steps, watch.tallies.values()),
            )
            for within in own.changes(CHANCE, only=change.measure):
                tally, change = own, replace(within, alarm=True)
        starts = [x for x, each in self.periods.items() if key in each and each[key].alarm]
        matters = change.alarm and key[0] in INPUT_KINDS
        since, until = (spells[0][0], spells[-1][1]) if spells else (None, None)
        words = Wording(change, self._schema)
        return Finding(
            names=self.names(key),
            kind=key[0],
            subject=words.subject,
            finding=words.finding + _when(spells) + words.cause,
            alarm=change.alarm,
            periods=list(map(watch.periods.name, starts)) if watch.periods else [],
            since=str(since) if since else None,
            until=str(until) if until else None,
            moved=round(change.shift.moved, 2),
            effect=round(effect(watch.model, tally, change), 3) if matters else None,
        )

    def _missing(self) -> Iterator[tuple[_Key, Finding]]:
        """An absent column is an alarm, however seldom it was answered."""
        for question in self._schema.questions:
            if absent := [name for name in question.columns if name in self._watch.absent]:
                whole = len(absent) == len(question.columns)
                change = self.whole.get(("gaps", question.name)) if whole else None
                model = self._watch.model
                share = round(effect(model, self._whole, change), 3) if change else None
                yield (
                    ("gaps", question.name if whole else absent[0]),
                    Finding(
                        names=absent,
                        kind="gaps",
                        subject=(question.wording or question.name) if whole else ", ".join(absent),
                        finding="the column is missing",
                        alarm=True,
                        periods=[],
                        since=None,
                        until=None,
                        moved=round(change.shift.moved, 2) if change else 1.0,
                        effect=share,
                    ),
                )


def _overlap(far: Finding, answers: Finding | None) -> bool:
    """Whether a change in a number's answers is the one that took some of them far out."""
    if answers is None or not answers["alarm"]:
        return answers is not None
    starts, ends = ([x[key] for x in (far, answers) if x[key]] for key in ("since", "until"))
    together = not (starts and ends) or max(map(str, starts)) <= min(map(str, ends))
    return together and 2 * far["moved"] >= answers["moved"]


def _when(spells: Sequence[tuple[date | None, date | None]]) -> str:
    def spelt(first: date | None, last: date | None) -> str:
        if first and last:
            return f"from about {first} to {last}"
        return f"since about {first}" if first else f"until about {last}" if last else "throughout"

    if not spells:
        return ""
    said = ["at times before"] * (len(spells) > _MOST_SPELLS)
    said += [spelt(*each) for each in spells[-_MOST_SPELLS:]]
    return f" ({', '.join(said)}{'; it has ended' * bool(spells[-1][1])})"
