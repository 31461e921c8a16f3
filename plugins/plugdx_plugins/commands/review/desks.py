"""Shares a day's notes among its coders, so that no two have the same one."""

import time
from collections import defaultdict
from collections.abc import Sequence

from plugdx.data import fold

from .day import Day, Note

PATIENCE = 600
"""After this many seconds without a sign of a coder, their notes return to the queue."""


class Desks:
    """A coder is known by name, whatever its letter case."""

    def __init__(self, day: Day, queue: Sequence[Note]) -> None:
        self._day, self._queue = day, queue
        self._holders: dict[str, str] = {}
        self._here_until: dict[str, float] = {}
        self._skipped = defaultdict[str, list[str]](list)
        self._trails: dict[str, list[str]] = {}

    def greet(self, coder: str) -> None:
        self._here_until[fold(coder)] = time.monotonic() + PATIENCE

    def leave(self, coder: str) -> None:
        self._here_until.pop(fold(coder), None)

    def left(self) -> list[Note]:
        return [note for note in self._queue if not self._day.is_done(note)]

    def take_next(self, coder: str) -> Note | None:
        """The coder's open note, or one that they began, or the next. Skipped ones come last.

        A drawn note waits until the one before it is taken. Otherwise the audit's sample would
        lack the notes that coders skip.
        """
        free = [note for note in self.left() if not self._is_held_by_another(note, coder)]
        waiting = {note.key for note in [note for note in free if note.is_drawn][1:]}
        late = {key: place for place, key in enumerate(self._skipped[fold(coder)])}

        def priority(note: Note) -> tuple[int, bool, bool]:
            draft = self._day.draft(note)
            is_begun = draft is not None and _is_own(draft.coder, coder)
            return late.get(note.key, -1), self._holders.get(note.key) != fold(coder), not is_begun

        mine = (x for x in free if x.key not in waiting or self._holders.get(x.key) == fold(coder))
        if note := min(mine, key=priority, default=None):
            self.take(note, coder)
            _discard(self._trail(coder), note.key)
        return note

    def take_previous(self, current: str | None, coder: str) -> Note | None:
        """The note that the coder finished or skipped before this one, if it is still theirs."""
        trail = self._trail(coder)
        earlier = trail[: trail.index(current)] if current in trail else trail
        return next((x for k in earlier[::-1] if self.take(x := self._day.notes[k], coder)), None)

    def take(self, note: Note, coder: str) -> bool:
        """Give the note to the coder, unless another has it open or has finished it."""
        is_anothers = self._day.is_done(note) and not _is_own(self._day.signature(note)[0], coder)
        if is_anothers or self._is_held_by_another(note, coder):
            return False
        self._holders[note.key] = fold(coder)
        _discard(self._skipped[fold(coder)], note.key)
        return True

    def put_down(self, note: Note, coder: str) -> None:
        """The coder has finished the note, or else skips it."""
        if self._holders.get(note.key) == fold(coder):
            del self._holders[note.key]
        trail, skipped = self._trail(coder), self._skipped[fold(coder)]
        for keys in [trail] if self._day.is_done(note) else [trail, skipped]:
            _discard(keys, note.key)
            keys.append(note.key)

    def _is_held_by_another(self, note: Note, coder: str) -> bool:
        holder = self._holders.get(note.key)
        is_here = holder is not None and self._here_until.get(holder, 0) > time.monotonic()
        return is_here and holder != fold(coder)

    def _trail(self, coder: str) -> list[str]:
        """The keys of the notes that the coder has put down, beginning with an earlier run's."""
        if fold(coder) not in self._trails:
            done = [note for note in self._queue if self._day.is_done(note)]
            done.sort(key=lambda note: (self._day.signature(note)[1], note.record or 0))
            own = (note for note in done if _is_own(self._day.signature(note)[0], coder))
            self._trails[fold(coder)] = [note.key for note in own]
        return self._trails[fold(coder)]


def _is_own(signed: str, coder: str) -> bool:
    """Work that bears no name, as from an earlier release, may be anyone's own."""
    return fold(signed) in ("", fold(coder))


def _discard(keys: list[str], key: str) -> None:
    if key in keys:
        keys.remove(key)
