"""Finds runs whose process was killed outright, and so could not end them.

A live run holds a lock in the user's cache folder. The system frees it when the process dies.
"""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock

from ._names import short_hash


@contextmanager
def marked_alive(uri: str, run: str) -> Iterator[None]:
    mark = _folder() / f"{short_hash(uri)}-{run}.run"
    lock = _lock(mark)
    with suppress(OSError):  # a run matters more than its mark
        mark.parent.mkdir(parents=True, exist_ok=True)
        lock.acquire()
        mark.touch()
    try:
        yield
    finally:
        if lock.is_locked:
            _clear(mark, lock)


def orphans(uri: str) -> Iterator[str]:
    """The ids of this user's dead runs in a store. Each is forgotten once it has been handled."""
    for mark in _folder().glob(f"{short_hash(uri)}-*.run"):
        lock = _lock(mark)
        try:
            lock.acquire()
        except OSError:  # it is held
            continue
        if mark.exists():
            yield mark.stem.partition("-")[2]
        _clear(mark, lock)


def _folder() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "plugdx", "running")


def _lock(mark: Path) -> FileLock:
    return FileLock(mark.with_suffix(".lock"), timeout=0)


def _clear(mark: Path, lock: FileLock) -> None:
    mark.unlink(missing_ok=True)
    lock.release()
    with suppress(OSError):
        Path(lock.lock_file).unlink()
