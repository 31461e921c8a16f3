"""Finds runs that were never ended, because their process was killed or their server was away.

A run leaves a mark in the user's cache folder until it ends. Its process holds a lock beside the
mark, which the system frees when the process dies.
"""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from filelock import FileLock

from ._names import short_hash


class Mark:
    def __init__(self, uri: str, run: str) -> None:
        self.run = run
        self._path = _folder() / f"{short_hash(uri)}-{run}.run"
        self._lock = FileLock(self._path.with_suffix(".lock"), timeout=0)

    def hold(self) -> bool:
        """False if a live process holds it, or the cache folder cannot be written."""
        with suppress(OSError):
            self._path.parent.mkdir(parents=True, exist_ok=True)
            self._lock.acquire()
            self._path.touch()
        return self._lock.is_locked

    def release(self, ended: bool) -> None:
        with suppress(OSError):
            if ended:
                self._path.unlink(missing_ok=True)
            self._lock.release()
            Path(self._lock.lock_file).unlink()


def orphans(uri: str) -> Iterator[str]:
    """The ids of this user's abandoned runs in a store. Each is forgotten once it is handled."""
    for path in _folder().glob(f"{short_hash(uri)}-*.run"):
        if (mark := Mark(uri, path.stem.partition("-")[2])).hold():
            yield mark.run
            mark.release(ended=True)


def _folder() -> Path:
    cache = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")  # noqa: PTH111
    return Path(cache, "plugdx", "running")
