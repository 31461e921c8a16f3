"""Lists a note's candidate codes, and describes each in terms that mean the same for any code."""

from typing import NamedTuple

import numpy as np
import torch
from scipy.sparse import csr_array
from torch import Tensor, nn

from plugdx.parts import Slot

from ._links import PER_ENTRY, Links, count_links
from ._notes import Array, Entries, Notes

FEATURES = 39

_STEPS = 100  # of a stored share
_POWER = 6  # a sum of such powers is close to the largest, and ONNX 17 can only scatter sums
_MEAN_PER_ENTRY, _MEAN_PER_LABEL = 4, 2048  # the room for links; the weakest give way


class Found(NamedTuple):
    """Pairs of a note and a candidate. The first is a dummy, so that no tensor is ever empty."""

    rows: Tensor
    labels: Tensor
    features: Tensor  # [pair, feature]; the first feature is the strongest match's strength


class Finder(nn.Module):
    """The links, as tables of whole numbers, which an 8-bit export leaves exact.

    Link 0 leads from padding to a label past the last.
    """

    starts: Tensor  # [entry + 1]: an entry's links run up to the next one's
    owners: Tensor  # [link]: the label
    tallies: Tensor  # [link, 3]: notes, hits and marks
    shares: Tensor  # [link, 2]: credit and named
    traits: Tensor  # [entry, 4]: loose, length, rarity and form
    families: Tensor  # [label + 1]
    frequency: Tensor  # [label + 1, 3]: its notes, its siblings' notes, and its siblings

    def __init__(self, slot: Slot) -> None:
        super().__init__()
        self._labels = labels = len(slot.labels)
        room = min(_MEAN_PER_ENTRY * slot.width, _MEAN_PER_LABEL * labels)
        for name, shape in {
            "starts": (slot.width + 1,),
            "owners": (room + 1,),
            "tallies": (room + 1, 3),
            "shares": (room + 1, 2),
            "traits": (slot.width, 4),
            "families": (labels + 1,),
            "frequency": (labels + 1, 3),
        }.items():
            kind = torch.uint8 if name in ("shares", "traits") else torch.int32
            self.register_buffer(name, torch.zeros(shape, dtype=kind))
        self.starts[1:], self.owners[0] = 1, labels

    def count(self, notes: Notes, entries: Entries, families: Array, rarity: Array) -> None:
        """Fill the tables from these notes."""
        links: Links = count_links(notes, entries, len(self.owners) - 1)
        form = np.ones(len(rarity))
        form[links.entries] = links.form
        own = notes.carried.sum(axis=0)
        siblings = np.bincount(families, own)[families] - own, np.bincount(families)[families] - 1
        per_entry = np.bincount(links.entries, minlength=len(rarity))
        _fill(self.starts[1:], 1 + per_entry.cumsum())
        _fill(self.owners[1:], links.labels)
        _fill(self.tallies[1:], links.notes, links.hits, links.marks)
        _fill(self.shares[1:], _STEPS * links.credit, _STEPS * links.named)
        traits = entries.loose, entries.lengths, 4 * rarity, 10 * form
        _fill(self.traits, *(trait.clip(max=255) for trait in traits))
        _fill(self.families, np.append(families, len(families)))
        _fill(self.frequency, own, *siblings)

    def forward(self, rows: Tensor, entries: Tensor, values: Tensor) -> Found:
        """For matches, each an entry with its value in the note of some row."""
        rows, entries = (torch.cat([x.new_zeros(1), x]) for x in (rows, entries))
        values = torch.cat([values.new_ones(1), values])
        first, end = self.starts[entries].long(), self.starts[entries + 1].long()
        offsets = torch.arange(PER_ENTRY, device=first.device)
        match, offset = ((end - first).unsqueeze(1) > offsets).nonzero().unbind(1)
        link, width = first[match] + offset, self._labels + 1
        owner = self.owners[link].long()
        pairs, pair = torch.unique(rows[match] * width + owner, return_inverse=True)
        row, label = pairs.div(width, rounding_mode="trunc"), pairs.fmod(width)

        notes, hits, marks = self.tallies[link].float().unbind(1)
        credit, named = (self.shares[link].float() / _STEPS).unbind(1)
        loose, length, rarity, form = self.traits[entries[match]].float().unbind(1)
        frequency = self.frequency[owner][:, 0].float()
        exact, value, rarity = 1 - loose, values[match], rarity / 100
        found = loose * value + exact  # how much of the entry
        near = found**3
        marked, name = marks.clamp(max=1), named * loose
        listed = torch.maximum(marked, name)
        precision = (hits + listed / 2) / (notes + 1)
        recall = hits / (frequency + 1)
        mined = recall.sqrt() * (0.25 + 0.75 * credit)
        strength = precision * near * (listed + (1 - listed) * mined) + 1e-3
        weight = strength**_POWER
        largest = [
            precision * exact,
            (precision * recall).sqrt() * exact,
            precision * near,
            precision * named * exact,
            credit * hits / (notes + 1),
            precision * marked * exact,
            precision * marked * loose * near,
            marks / (notes + 1 + marks * loose) * near,
            marked * loose * found,
            marked * near * found * rarity,
            precision * name * near,
            name * found,
            name * (found > 0.99),
            name * near * found * rarity,
        ]
        summed = [
            precision**2 * exact,
            precision * recall * exact,
            credit * hits / (notes + 1),
            credit * hits / (frequency + 0.5),
            marks / (frequency + 0.5) * near,
        ]
        of_strongest = [
            hits.log1p(),
            notes.log1p(),
            value.clamp(min=1).log(),
            rarity,
            found,
            (form + 1).log(),
            precision,
            recall,
            listed,
            length.log1p(),
            weight / _sums(weight.unsqueeze(1), match, values)[match, 0],
        ]
        powers = _sums(torch.stack([strength, *largest], 1) ** _POWER, pair, pairs)
        sums = _sums(torch.stack(summed, 1), pair, pairs)
        means = _sums(torch.stack(of_strongest, 1) * weight.unsqueeze(1), pair, pairs)

        kin, family = torch.unique(row * width + self.families[label], return_inverse=True)
        in_family = _sums(powers[:, [0, 10, 14]], family, kin)[family]
        counts = self.frequency[label].float()
        features = [
            torch.cat([powers, in_family], 1) ** (1 / _POWER),
            torch.cat([sums, counts], 1).log1p(),
            means / powers[:, :1],
            powers[:, :1] / in_family[:, :1],
            counts[:, :1].clamp(max=1),
        ]
        return Found(row, label, torch.cat(features, 1))

    def in_notes(self, values: csr_array) -> Found:
        """For training notes, and without the dummy."""
        cells = values.tocoo()
        given = cells.row.astype(np.int64), cells.col.astype(np.int64), cells.data
        found = self(*(torch.from_numpy(part).to(self.starts.device) for part in given))
        real = found.labels < self._labels
        return Found(*(part[real].cpu() for part in found))


def _sums(values: Tensor, groups: Tensor, like: Tensor) -> Tensor:
    """``[group, column]`` from ``[case, column]``, with as many groups as ``like`` is long."""
    zeros = values.new_zeros(like.shape[0], values.shape[1])
    return zeros.scatter_add(0, groups.unsqueeze(1).expand_as(values), values)


def _fill(table: Tensor, *columns: Array) -> None:
    values = torch.from_numpy(np.rint(np.column_stack(columns))).to(table)
    table.zero_()[: len(values)] = values if table.ndim > 1 else values[:, 0]
