"""Keeps an embedded store with its files when the project's folder is moved or copied.

MLflow records where files lie as absolute paths, and has no way to change them.
"""

import os
import sqlite3
from contextlib import closing
from pathlib import Path

from ._names import short_hash

_PLACES = {
    "experiments": "artifact_location",
    "runs": "artifact_uri",
    "logged_models": "artifact_location",
    "model_versions": "storage_location",
}


def files_folder(store: Path, experiment: str) -> Path:
    """Beside the store, rather than wherever the first training happens to start."""
    return store.parent / "mlruns" / short_hash(experiment)


def relocate(store: Path) -> None:
    """Point the experiments that plugdx made at the files beside the store.

    If the store was moved alone and its files are still where they were, it goes on using them.
    """
    from mlflow.utils.file_utils import local_file_uri_to_path

    if not os.access(store, os.W_OK):
        return
    with closing(sqlite3.connect(store, timeout=60)) as database, database:
        recorded = database.execute("SELECT name, artifact_location FROM experiments").fetchall()
        for name, old in recorded:
            here = files_folder(store, name)
            if not (str(old).startswith("file:") and old.endswith(f"/mlruns/{here.name}")):
                continue
            there = Path(local_file_uri_to_path(old))
            if there != here and (here.exists() or not there.exists()):
                for table, column in _PLACES.items():
                    database.execute(
                        f"UPDATE {table} SET {column} = :new || substr({column}, length(:old) + 1) "
                        f"WHERE instr({column}, :old) = 1",
                        {"old": old, "new": here.as_uri()},
                    )
