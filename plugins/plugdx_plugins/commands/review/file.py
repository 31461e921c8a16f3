"""The file of reviewed records, which is written from the review's database."""

import hashlib
import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path

from filelock import FileLock, Timeout
from pandas import DataFrame

from plugdx.data import Table, read_table, table_of_rows, write_table
from plugdx.inputs import boolean
from plugdx.models import StoredModel
from plugdx.records import Identities, Reviewed, is_reviewed
from plugdx_runtime import UserError

from ..._pairing import same_records
from .decisions import Decisions, Mark, codes, digest
from .store import Draft, Row, Store


class ReviewedFile:
    """Only finished records are in the file: training would read an open code as absent.

    Whatever else changed the file, be it a person or an earlier release, is taken into the database
    before the file is written again.
    """

    def __init__(self, path: Path, model: StoredModel) -> None:
        self.path, self.schema, self.model = path, model.schema, model.fingerprint
        mode = path.stat().st_mode & 0o666 | 0o600 if path.exists() else 0o666
        self.store = Store(path.with_name(f"{path.name}.sqlite"), mode)
        self.take_edits()
        self._take_old_drafts()

    def rows_of(self, table: Table) -> list[Row]:
        """A table's rows, under the model's names for its columns."""
        schema = self.schema
        own = (schema.id, schema.patient, *schema.input_columns, *schema.label_columns)
        names = {table.find(x): q.name for q in schema.questions for x in q.aliases}
        names |= {table.find(name): name for name in own if name}
        columns = [names.get(column, column) for column in table.columns]
        cells = zip(*map(table.texts, table.columns), strict=True)
        rows = ({c: cell or "" for c, cell in zip(columns, row, strict=True)} for row in cells)
        return [{schema.id: ""} | row if schema.id else row for row in rows]

    def identities(self, rows: Sequence[Row]) -> Identities:
        return Identities(table_of_rows(rows, self.path.name), self.schema)

    def find(self, records: Identities) -> dict[int, tuple[int, bool]]:
        """A row of the records -> its number in the database, and whether it was amended since."""
        if not self.store.rows:
            return {}
        numbers, stored = list(self.store.rows), self.identities(list(self.store.rows.values()))
        return {
            row: (numbers[other], stored.contents[other] != records.contents[row])
            for row, other in same_records(stored, records).items()
        }

    def decisions_in(self, row: Row) -> Decisions:
        column, labels = self.schema.label_column, self.schema.labels
        accepted = codes(row[column]) if column else tuple(x for x in labels if boolean(row.get(x)))
        spans = [
            Mark(x["label"], x["text"], x.get("column"), x.get("start"))
            for x in json.loads(row[Reviewed.SPANS] or "[]")
        ]
        rejected = tuple(label for label in codes(row[Reviewed.REJECTED]) if label not in accepted)
        return Decisions(accepted=accepted, rejected=rejected, spans=tuple(spans), finished=True)

    def label_cells(self, accepted: Sequence[str]) -> Row:
        """The cells that give a record exactly these labels."""
        if self.schema.label_column:
            return {self.schema.label_column: "|".join(sorted(accepted))}
        # A form may have given the code 1 to No, or 0 to Yes, and would then read those so.
        fields = self.schema.layout["fields"] if self.schema.layout else []
        choices = {field["name"]: field.get("choices") or {} for field in fields}
        cells = {}
        for label in self.schema.labels:
            own = choices.get(label, {})
            is_reversed = "1" in own.get("no", ()) or "0" in own.get("yes", ())
            cells[label] = (("no", "yes") if is_reversed else "01")[label in accepted]
        return cells

    def decided(self, decisions: Decisions, coder: str) -> Row:
        """The cells that hold a coder's decisions on a finished record."""
        marks = [{k: v for k, v in x._asdict().items() if v is not None} for x in decisions.spans]
        return self.label_cells(decisions.accepted) | {
            Reviewed.SPANS: json.dumps(marks, ensure_ascii=False) if marks else "",
            Reviewed.REJECTED: "|".join(sorted(decisions.rejected)),
            Reviewed.CODER: coder,
            Reviewed.TIME: now(),
        }

    def write(self) -> None:
        """Bring the file up to date. Call `take_edits` first."""
        if self.store.unwritten or (self.store.rows and not self.path.exists()):
            write_table([DataFrame(list(self.store.rows.values()), dtype=object)], self.path)
            self.store.mark_written(self._digest())

    def take_edits(self) -> bool:
        """Take in what was changed in the file itself, and say whether anything was.

        A decision that was not yet written when the file was edited is the newer, and stays.
        """
        if not self.path.exists() or (found := self._digest()) == self.store.written_digest:
            return False
        store, rows = self.store, self._read()
        newer = set(store.unwritten)
        known = self.find(self.identities(rows)) if rows else {}
        numbers = [
            known[row][0] if row in known else store.new_record() for row in range(len(rows))
        ]
        edits = dict.fromkeys(store.rows) | dict(zip(numbers, rows, strict=True))
        store.change({n: x for n, x in edits.items() if n not in newer and x != store.rows.get(n)})
        if not newer:
            store.mark_written(found)
        return True

    def _digest(self) -> str:
        return hashlib.sha256(self.path.read_bytes()).hexdigest()

    def _read(self) -> list[Row]:
        table = read_table(self.path, expect=[Reviewed.AUDIT])
        if not is_reviewed(table):
            raise UserError(f"{self.path} exists, and is not from a review. Name another file")
        own = [Reviewed.SPANS, Reviewed.REJECTED, Reviewed.AUTOMATIC, Reviewed.MODEL]
        table.select([*own, *filter(None, [self.schema.label_column])], "--out")
        rows = self.rows_of(table := table.take(~table.blank))
        for place, row in enumerate(rows):
            try:
                self.decisions_in(row)
            except (ValueError, KeyError, TypeError):
                raise UserError(f"{table.where(place, Reviewed.SPANS)}: this is damaged") from None
            if self.schema.id and row[self.schema.id] == self._stand_in_id(row):
                row[self.schema.id] = ""
        return rows

    def key(self, row: Row) -> str:
        """A digest of a note's id and text. The audit's draw and a note's draft go by it."""
        name = row.get(self.schema.id or "") or self._stand_in_id(row)
        return digest([name.lstrip("'"), *self._content(row)])

    def _stand_in_id(self, row: Row) -> str:
        """Files from the release before the database have this where a note had no id."""
        return f"n{digest(self._content(row))}"

    def _content(self, row: Row) -> list[str]:
        cells = (row.get(column, "") for column in self.schema.input_columns)
        return ["".join(cell.lstrip("'").split()) for cell in cells]

    def _take_old_drafts(self) -> None:
        """The release before the database kept unfinished notes in a file of their own."""
        if not (path := self.path.with_name(f"{self.path.name}.unfinished.jsonl")).exists():
            return
        try:
            pairs = map(json.loads, path.read_bytes().splitlines())
            drafts = {x["key"]: Draft(Decisions.model_validate_json(x["decisions"])) for x in pairs}
        except (ValueError, KeyError, TypeError):
            raise UserError(
                f"{path} is damaged. Remove it: only unfinished notes start again"
            ) from None
        self.store.change(drafts=drafts | self.store.drafts)
        path.unlink()


@contextmanager
def reviewing(path: Path, model: StoredModel) -> Iterator[ReviewedFile]:
    """The file, held against any other review that would write it."""
    path.resolve().parent.mkdir(parents=True, exist_ok=True)
    lock = FileLock(path.resolve().with_name(f".{path.resolve().name}.lock"), timeout=0)
    try:
        lock.acquire()
    except Timeout:
        raise UserError(
            f"another review is writing {path}. Open its address to join it, or name another file"
        ) from None
    try:
        yield ReviewedFile(path, model)
    finally:
        lock.release()


def now() -> str:
    """The local time with its offset from UTC, in ISO 8601."""
    return datetime.now().astimezone().isoformat(timespec="seconds")
