"""The SQLite database in which a review keeps every decision.

A reviewed record is kept as the row that the reviewed file has for it. Rows are only ever added,
so a decision that was changed, or that gave way to one on an amended note, can still be found.
"""

import json
import sqlite3
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path
from typing import NamedTuple

from plugdx_runtime import UserError

from .decisions import Decisions

Row = dict[str, str]

_VERSION = 1
_TABLES = f"""
BEGIN;
-- A record's latest row is the one that counts. One without cells withdraws the record.
CREATE TABLE reviewed (revision INTEGER PRIMARY KEY, record INTEGER NOT NULL, cells TEXT);
CREATE TABLE drafts (note TEXT PRIMARY KEY, decisions TEXT NOT NULL, coder TEXT, time TEXT);
-- The reviewed file as it was last written: the latest revision in it, and its SHA-256.
CREATE TABLE written (revision INTEGER NOT NULL, digest TEXT NOT NULL);
INSERT INTO written VALUES (0, '');
PRAGMA user_version = {_VERSION};
COMMIT;
"""


class Draft(NamedTuple):
    """The decisions on a note that is not finished, and who last changed them."""

    decisions: Decisions
    coder: str = ""
    time: str = ""


class Store:
    """Every change is on disk when its method returns, and one that fails changes nothing.

    The database is made at the first change, with the permissions in ``mode``.
    """

    def __init__(self, path: Path, mode: int) -> None:
        self.path, self._mode = path, mode
        self.rows: dict[int, Row] = {}
        """By the record's number, in the order in which they were first reviewed."""
        self.drafts: dict[str, Draft] = {}
        """By the note's key."""
        self.unwritten: set[int] = set()
        """The records that have changed since the reviewed file was written."""
        self.written_digest, self._last_record = "", 0
        if path.exists():
            self._load()

    def new_record(self) -> int:
        self._last_record += 1
        return self._last_record

    def change(
        self, rows: Mapping[int, Row | None] = {}, drafts: Mapping[str, Draft | None] = {}
    ) -> None:
        """Set some rows and drafts in one transaction. ``None`` removes one."""
        with self._transaction() as database:
            cells = ((n, row and json.dumps(row, ensure_ascii=False)) for n, row in rows.items())
            database.executemany("INSERT INTO reviewed (record, cells) VALUES (?, ?)", cells)
            database.executemany("DELETE FROM drafts WHERE note = ?", zip(drafts))
            kept = ((k, x.decisions.model_dump_json(), *x[1:]) for k, x in drafts.items() if x)
            database.executemany("INSERT INTO drafts VALUES (?, ?, ?, ?)", kept)
        self._set_rows(rows.items())
        self.unwritten |= rows.keys()
        for key, draft in drafts.items():
            self.drafts.pop(key, None)
            self.drafts |= {key: draft} if draft else {}

    def mark_written(self, digest: str) -> None:
        """Record that the reviewed file with this digest holds every row."""
        latest = "SELECT coalesce(max(revision), 0) FROM reviewed"
        with self._transaction() as database:
            database.execute(f"UPDATE written SET revision = ({latest}), digest = ?", [digest])
        self.unwritten, self.written_digest = set(), digest

    def _load(self) -> None:
        with self._transaction() as database:
            written, self.written_digest = database.execute("SELECT * FROM written").fetchone()
            history = database.execute("SELECT * FROM reviewed ORDER BY revision").fetchall()
            for key, decisions, coder, time in database.execute("SELECT * FROM drafts"):
                self.drafts[key] = Draft(Decisions.model_validate_json(decisions), coder, time)
        self._set_rows((record, cells and json.loads(cells)) for _, record, cells in history)
        self.unwritten = {record for revision, record, _ in history if revision > written}
        self._last_record = max((record for _, record, _ in history), default=0)

    def _set_rows(self, rows: Iterable[tuple[int, Row | None]]) -> None:
        for record, row in rows:
            if row:
                self.rows[record] = row
            else:
                self.rows.pop(record, None)

    @contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        """Each has a connection of its own, since the server answers from many threads."""
        try:
            self.path.touch(self._mode)
            with closing(sqlite3.connect(self.path)) as database, database:
                (version,) = database.execute("PRAGMA user_version").fetchone()
                if version > _VERSION:
                    raise UserError(f"{self.path} is from a later plugdx. Upgrade to go on with it")
                if version == 0:
                    database.executescript(_TABLES)
                yield database
        except sqlite3.Error as error:
            raise UserError(
                f"{self.path}, which holds the decisions, cannot be used: {error}. If it is "
                "damaged, move it away, and the review goes on from the reviewed file"
            ) from error
