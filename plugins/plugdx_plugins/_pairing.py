"""Finds the records that two tables share, so that a correction replaces exactly its own."""

import warnings
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from itertools import combinations

import numpy as np

from plugdx.data import Schema, Table, stack_tables
from plugdx.inputs import category
from plugdx.records import Identities
from plugdx_runtime import DataWarning, UserError

Pairs = dict[int, int]
"""A record's first row in the later table -> its first row in the earlier one."""

# An excerpt comes from a file if this share of its records, and this many, are found there.
_FOUND_SHARE, _FEWEST_FOUND = 0.9, 5
# Corrected rows are like their originals by at least this much, from 0 for any two rows to 1.
_LEAST_LIKENESS, _SAMPLE = 0.15, 200


def latest_records(tables: Sequence[Table], schema: Schema) -> Table:
    """The tables as one, in which a record of a later table replaces the same record above it.

    Records are the same if they have the same id and visit. Where there are no ids, or where the
    ids name patients, they must have the same answers, and be known for one record: a file from
    ``plugdx review`` says where each of its records came from.
    """
    questions = [q for q in schema.questions if all(all(map(t.find, q.columns)) for t in tables)]
    schema = schema.model_copy(update={"questions": tuple(questions)})
    parts = [Identities(table, schema) for table in tables]
    replaced = {part: np.zeros(len(part.table), bool) for part in parts}
    for earlier, later in combinations(parts, 2):
        if pairs := same_records(earlier, later):
            replaced[earlier] |= np.isin(earlier.firsts, list(pairs.values()))
            _check_other_answers(earlier, later, pairs)
    return stack_tables(tables).take(~np.concatenate(list(replaced.values())))


def same_records(earlier: Identities, later: Identities) -> Pairs:
    """Pair the records that both tables hold. No record is paired with two others."""
    named = {earlier.names[row]: row for row in earlier.records if earlier.is_named[row]}
    pairs = {
        row: named[later.names[row]]
        for row in later.records
        if later.is_named[row] and later.names[row] in named
    }
    ids = [{name.id for name in part.names} for part in (earlier, later)]
    if len(pairs) == len(later.records) or ids[0].isdisjoint(ids[1]):
        return pairs
    evidence = _Evidence(earlier, later)
    _pair(pairs, earlier, later, evidence.place, evidence.agree)
    _pair(pairs, earlier, later, evidence.answers, evidence.answers_suffice)
    return pairs


def _pair(
    pairs: Pairs,
    earlier: Identities,
    later: Identities,
    key: Callable[[Identities, int], object],
    test: Callable[[int, int], bool],
) -> None:
    """Add the pairs of records that are still single, have the same ``key`` and pass the test."""
    taken, waiting = set(pairs.values()), defaultdict[object, list[int]](list)
    for row in earlier.records:
        if row not in taken and (found := key(earlier, row)):
            waiting[found].append(row)
    for row in later.records:
        others = [] if row in pairs else waiting.get(key(later, row), [])
        if (other := next((other for other in others if test(other, row)), None)) is not None:
            others.remove(other)
            pairs[row] = other


class _Evidence:
    """What shows two records to be the same when their ids do not.

    A test takes a row of the earlier table, and then a row of the later one.
    """

    def __init__(self, earlier: Identities, later: Identities) -> None:
        self._earlier, self._later = earlier, later
        self._uses = {x: Counter(x.contents[row] for row in x.records) for x in (earlier, later)}
        self._is_review = earlier.is_excerpt or later.is_excerpt
        self._renamed = self._edited_sources(earlier, later) | self._edited_sources(later, earlier)

    def place(self, part: Identities, row: int) -> object:
        """A key for records with the same answers at the same place of the same file."""
        place, id_ = part.places[row], part.names[row].id
        if place is None or not (id_ or self._is_review):
            return None
        return id_, part.contents[row], self._source(part, row), place.number

    def answers(self, part: Identities, row: int) -> object:
        """A key for records with the same answers, unless those could be any patient's."""
        id_, content = part.names[row].id, part.contents[row]
        is_telling = id_ or part.is_long_note[row] or self._uses[part][content] == 1
        return (id_, content) if is_telling else None

    def agree(self, other: int, row: int) -> bool:
        """Whether the visits are the same and the patients are, as far as both tables say."""
        visits = self._earlier.names[other].visit, self._later.names[row].visit
        patients = self._earlier.patients[other], self._later.patients[row]
        return all(one == two or not (one and two) for one, two in (visits, patients))

    def answers_suffice(self, other: int, row: int) -> bool:
        earlier, later = self._earlier, self._later
        one, two = self._source(earlier, other), self._source(later, row)
        # In excerpts of one file, other places mean other records. A whole file may be reordered.
        are_apart = bool(one) and one == two and earlier.is_excerpt and later.is_excerpt
        if are_apart or not self.agree(other, row):
            return False
        if later.names[row].id or later.is_long_note[row]:
            return True
        # A reviewed file that keeps no places has nothing but the answers to go by.
        return self._is_review and (one == two or not (one and two))

    def _source(self, part: Identities, row: int) -> str:
        source = place.source if (place := part.places[row]) else ""
        return self._renamed.get(source, source)

    def _edited_sources(self, excerpt: Identities, whole: Identities) -> dict[str, str]:
        """The excerpt's sources that are the whole file as it was before an edit -> its digest."""
        if whole.is_excerpt or not excerpt.is_excerpt or not (first := whole.places[0]):
            return {}
        at = dict(enumerate((whole.contents[row] for row in whole.records), 1))
        found = defaultdict[str, list[bool]](list)
        for row in excerpt.records:
            if place := excerpt.places[row]:
                content = excerpt.contents[row]
                is_there = at.get(place.number) == content or self._uses[whole][content] == 1
                found[place.source].append(is_there)
        return {
            source: first.source
            for source, each in found.items()
            if sum(each) >= max(_FEWEST_FOUND, _FOUND_SHARE * len(each))
        }


def _check_other_answers(earlier: Identities, later: Identities, pairs: Pairs) -> None:
    """A later file is meant to correct records, so other answers may mean that ids were reused."""
    columns = earlier.schema.input_columns
    old, new = earlier.table.take(list(pairs.values())), later.table.take(list(pairs))
    changed = [earlier.contents[other] != later.contents[row] for row, other in pairs.items()]
    if not any(changed):
        return
    found = (
        f"{sum(changed)} rows with the same {earlier.schema.id!r} but other content, "
        f"first {old.where(changed.index(True))}"
    )
    if sum(changed) >= _FEWEST_FOUND and _are_unrelated(old, new, columns):
        raise UserError(
            f"{new.source} would replace {found}, which seem to be other records. Give each record "
            "an id of its own or, if that column names patients, give it as `patient` too"
        )
    warnings.warn(f"later files replace {found}", DataWarning, stacklevel=3)


def _are_unrelated(old: Table, new: Table, columns: Sequence[str]) -> bool:
    """Whether rows have hardly more words in common with their partners than with other rows."""

    def words(table: Table) -> list[set[tuple[int, str]]]:
        cells = [table.take(slice(_SAMPLE)).texts(c) for c in map(table.find, columns) if c]
        rows = map(enumerate, zip(*cells, strict=True))
        return [{(at, word) for at, cell in row for word in category(cell).split()} for row in rows]

    def likeness(shift: int) -> float:
        pairs = zip(before, after[shift:] + after[:shift], strict=True)
        return float(np.mean([len(a & b) / max(len(a | b), 1) for a, b in pairs]))

    before, after = words(old), words(new)
    return likeness(0) - likeness(1) < _LEAST_LIKENESS * (1 - likeness(1))
