"""Links each entry of the vocabulary to the few codes that it may stand for, by counting notes."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from ._notes import Array, Entries, Notes, cells_of

PER_ENTRY = 8  # links at most, from all sources

_PRESENT = 0.8  # the share of a loose entry from which a note counts as having it
_LEAST_STRENGTH = 0.08
_SHORTLIST, _MINED = 12, 4  # links of one entry, before and after credit is shared out
_BLOCK = 4_000_000  # pairs of an entry and a label that are counted at once


@dataclass(frozen=True)
class Links:
    """Each is ``[link]``, in order of entry."""

    entries: Array
    labels: Array
    notes: Array
    """The notes that have the entry."""
    hits: Array
    """Those of them that carry the label."""
    marks: Array
    """The notes in which a coder marked the entry for the label."""
    credit: Array
    """Of the hits, the share that no other entry of the note explains better."""
    named: Array
    """How much of the entry is in the label's names. A loose entry is all of one, or not one."""
    form: Array
    """How many times more often than others entries of its form explain a label."""


def count_links(notes: Notes, entries: Entries, most: int) -> Links:
    """Link phrases, coders' spans and codes' names to codes, and keep at most ``most`` links."""
    present = notes.values.copy()
    present.data = (~entries.loose[present.indices] | (present.data >= _PRESENT)).astype(np.float32)
    present.eliminate_zeros()
    holders, shape = present.T.tocsr(), entries.names.shape
    marks = csr_array((notes.marked.data, np.divmod(notes.marked.indices, shape[1])), shape)
    mined, form = _mine(holders, notes, entries)
    entry, label = (mined + marks + entries.names).nonzero()
    link, note = holders[entry].nonzero()
    hits, unknown = (
        np.bincount(link, cells_of(table, note, label[link]), len(entry))
        for table in (notes.carried, notes.unknown)
    )
    having = np.diff(holders.indptr)[entry] - unknown
    marked, named = cells_of(marks, entry, label), cells_of(entries.names, entry, label)
    strength = (hits + marked + named / 2) / (having + 1)
    kept = _strongest(entry, strength, PER_ENTRY)
    kept = kept[np.sort(np.argsort(-strength[kept], kind="stable")[:most])]
    entry, label = entry[kept], label[kept]
    named, exact = named[kept], ~entries.loose[entry]
    named[exact] = entries.share_in_names(entry[exact], label[exact])
    credit = cells_of(mined, entry, label)
    return Links(entry, label, having[kept], hits[kept], marked[kept], credit, named, form[entry])


def _mine(holders: csr_array, notes: Notes, entries: Entries) -> tuple[csr_array, Array]:
    """``[entry, label]``: the credit of each link that the notes suggest. And each entry's form.

    A rare word goes with every code of its few notes. So each code of each note gives one unit
    of credit, shared among the note's entries by how well they predict it, as words are aligned
    with their translations. A code that a strong phrase explains leaves none for the bystanders.
    """
    having, labels = np.diff(holders.indptr), notes.carried.shape[1]
    usable = (having >= 2) & ~entries.loose  # one note alone would not have put it in a vocabulary
    entry, label, hits, strength = _associated(holders, notes, np.flatnonzero(usable))
    strength *= 1 + entries.share_in_names(entry, label)
    kept = _strongest(entry, strength, _SHORTLIST)
    entry, label, hits, strength = entry[kept], label[kept], hits[kept], strength[kept]
    link, note = holders[entry].nonzero()
    hit = cells_of(notes.carried, note, label[link]) > 0
    link, note = link[hit], note[hit].astype(np.int64)
    cases, case = np.unique(note * labels + label[link], return_inverse=True)
    marked_notes, marked = notes.marked.nonzero()
    is_marked = np.isin(cases, marked_notes.astype(np.int64) * labels + marked % labels)
    elsewhere = np.where(is_marked, 0.05, 1e-4)  # the pull of the coder's span, or of no phrase
    form = np.ones(len(having))
    for _ in range(2):
        pull = (strength**4 * form[entry])[link]
        shares = pull / (np.bincount(case, pull, len(cases)) + elsewhere)[case]
        credit = np.bincount(link, shares, len(entry))
        explains = np.minimum(np.bincount(entry, credit, len(having)) / having.clip(min=1), 1)
        form = _lift(entries.forms, explains, usable)
    kept = _strongest(entry, strength * (0.1 + credit / hits), _MINED)
    cells = entry[kept], label[kept]
    return csr_array(((credit / hits)[kept] + 1e-6, cells), entries.names.shape), form


def _associated(holders: csr_array, notes: Notes, usable: Array) -> tuple[Array, ...]:
    """Entries and labels that go together, their common notes, and the strength of each pair."""
    having, frequency = np.diff(holders.indptr), notes.carried.sum(axis=0)
    usual = frequency / (len(notes) - notes.unknown.sum(axis=0)).clip(min=1)
    blocks, found = 1 + holders.nnz * notes.carried.nnz // max(len(notes), 1) // _BLOCK, []
    for first in range(blocks):
        both = (holders[usable[first::blocks]] @ notes.carried).tocoo()
        entry, label, hits = usable[first::blocks][both.row], both.col, both.data
        gain = hits / (having[entry] + np.float32(1)) - usual[label]
        strength = gain * np.sqrt(hits / (frequency[label] + 1))
        kept = np.flatnonzero(strength >= _LEAST_STRENGTH)
        found.append((entry[kept], label[kept], hits[kept], strength[kept]))
    return tuple(map(np.concatenate, zip(*found, strict=True)))


def _lift(groups: Array, values: Array, usable: Array) -> Array:
    """The smoothed mean of the other usable members of each one's group, over that of all."""
    mean = max(values.sum() / max(usable.sum(), 1), 1e-9)
    others = (np.bincount(groups, values)[groups] - values).clip(min=0)
    return (others / mean + 3) / (np.bincount(groups, usable)[groups] - usable + 3)


def _strongest(entry: Array, strength: Array, count: int) -> Array:
    """The places of each entry's strongest links, in order of entry."""
    order = np.argsort(entry - strength / (1 + strength.max(initial=0)), kind="stable")
    firsts = np.append(0, np.bincount(entry).cumsum())[entry[order]]
    return order[np.arange(len(order)) - firsts < count]
