"""Hidden folders for output that is not yet whole, which no run leaves behind for good."""

import secrets
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock


@contextmanager
def drafting(parent: Path) -> Iterator[Path]:
    """An empty folder in ``parent``, removed after the block.

    A process that is killed outright cannot remove its drafts, and they may hold patients' rows.
    So each has a lock, which the system frees when its process dies, and the next one to write
    in ``parent`` removes those whose lock is free.
    """
    parent.mkdir(parents=True, exist_ok=True)
    for other in list(parent.glob(".plugdx-*.part")):
        if (lock := _locked(other)).is_locked:
            _remove(other, lock)
    draft = parent / f".plugdx-{secrets.token_hex(6)}.part"
    lock = _locked(draft)
    try:
        draft.mkdir()
        yield draft
    finally:
        _remove(draft, lock)


def _locked(draft: Path) -> FileLock:
    """Try to lock a draft. That fails if another process holds it, or locks are unsupported."""
    lock = FileLock(draft.with_suffix(".lock"), timeout=0)
    with suppress(OSError, NotImplementedError):
        lock.acquire()
    return lock


def _remove(draft: Path, lock: FileLock) -> None:
    shutil.rmtree(draft, ignore_errors=True)
    lock.release()
    for file in (draft, Path(lock.lock_file)):  # earlier versions drafted in a plain file
        with suppress(OSError):
            file.unlink()


def write_files(out: Path, files: Mapping[str, str]) -> None:
    """Write some files of text, all of them or none.

    Args:
        out: A folder, which is made if need be. Its other files stay as they are.
        files: Each file's text, by its name.

    >>> plugdx.data.write_files(Path("report"), {"summary.txt": "All is well."})
    >>> Path("report/summary.txt").read_text()
    'All is well.'
    """
    with drafting(out) as drafts:
        for name, text in files.items():
            (drafts / name).write_text(text, encoding="utf-8")
        for name in files:
            (drafts / name).replace(out / name)
