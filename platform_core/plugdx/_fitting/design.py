"""The design matrix of a member whose state is a weighted sum of vectors."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from scipy import sparse

from plugdx_runtime.internal import Rows

from .._network.examples import Examples
from .._network.modn import MoDN
from ..parts import Array, Features

_CHUNK = 1024  # records that are encoded at once
_MOST_KEPT = 2**26  # features; more are computed again for each batch


@dataclass(frozen=True)
class Block:
    """Some records' features ``[record, feature]``, and their answers and targets."""

    dense: Array
    sparse: Any
    answers: Array
    answered: NDArray[np.bool_]
    targets: Array

    def times(self, vectors: Array) -> Array:
        """``vectors [output, feature]`` times the features, as ``[output, record]``."""
        dense = self.dense.shape[1]
        product = vectors[:, :dense] @ self.dense.T
        return product if self.sparse is None else product + (self.sparse @ vectors[:, dense:].T).T

    def gradient(self, of_product: Array) -> Array:
        """The gradient of the vectors, given that of the result of ``times``."""
        dense = of_product @ self.dense
        return dense if self.sparse is None else np.hstack([dense, of_product @ self.sparse])


class Design:
    """Every encoder's features side by side, with the dense ones first."""

    def __init__(self, member: MoDN, examples: Examples) -> None:
        self._member, self._examples, setting = member, examples, member.setting
        names = dict.fromkeys(q.name for q in (*setting.table_questions, *setting.schema.questions))
        places = {name: place for place, name in enumerate(names)}
        questions, is_sparse = [], []
        sample = self._features(examples.rows[:1])
        for placed, own in zip(member.blueprint.encoders, sample, strict=True):
            questions.append(
                np.array([places[x] for x in placed.questions])[own.questions.tolist()]
            )
            is_sparse.append(np.arange(len(own.questions)) >= own.dense.shape[1])
        self.order = np.argsort(np.concatenate(is_sparse), kind="stable")
        """For each feature, its row among the member's ``vectors``."""
        self._questions, self._count = np.concatenate(questions)[self.order], len(places)
        size = len(examples) * sum(own.dense.shape[1] for own in sample)
        self._kept = self._computed(examples.rows) if size <= _MOST_KEPT else None

    def thinned_and_whole(
        self, rows: Rows, chance: np.random.Generator
    ) -> tuple[Block, NDArray[np.bool_]]:
        """Each record with a random share of its answers, and then each with all of them.

        Also returns which answers the features hold, as ``[record, question]``.
        """
        twice = self._block(np.concatenate([rows, rows]))
        size, (_, dense), table = len(rows), twice.dense.shape, twice.answered.shape[1]
        turns = chance.random((size, self._count), np.float32)
        order = self._member.setting.asking_order
        if order:
            turns[:, :table] = order.turns(turns[:, :table], twice.answered[:size])
        asked = turns < chance.random((size, 1), np.float32)
        twice.dense[:size] *= asked.astype(np.float32).take(self._questions[:dense], axis=1)
        if (matrix := twice.sparse) is not None:
            records = np.repeat(np.arange(size), np.diff(matrix.indptr[: size + 1]))
            questions = self._questions[dense + matrix.indices[: len(records)]]
            matrix.data[: len(records)] *= asked[records, questions]
        encoded = twice.answered.copy()
        encoded[:size] &= asked[:, :table]
        return twice, encoded

    def _block(self, rows: Rows) -> Block:
        if self._kept is None:
            return self._computed(rows)
        places, kept = np.searchsorted(self._examples.rows, rows), self._kept
        arrays: tuple[Any, ...] = kept.dense, kept.answers, kept.answered, kept.targets
        dense, *others = (array.take(places, axis=0) for array in arrays)
        return Block(dense, None if kept.sparse is None else kept.sparse[places], *others)

    def _computed(self, rows: Rows) -> Block:
        dense, matrices = [], []
        for start in range(0, len(rows), _CHUNK):
            features = self._features(rows[start : start + _CHUNK])
            dense.append(torch.cat([own.dense for own in features], dim=1).cpu().numpy())
            if own := [_matrix(own) for own in features if own.sparse is not None]:
                matrices.append(sparse.hstack(own))
        bare = replace(self._examples.coded, texts={}, arrays={})
        truth = replace(self._examples, coded=bare).batch(rows)[1]
        tensors = truth.answers.values, truth.answers.answered, self._examples.take(rows).targets
        matrix = sparse.vstack(matrices, "csr") if matrices else None
        return Block(np.concatenate(dense), matrix, *(x.cpu().numpy() for x in tensors))

    @torch.no_grad()
    def _features(self, rows: Rows) -> list[Features]:
        return self._member.features(self._examples.inputs(rows))


def _matrix(features: Features) -> Any:
    assert features.sparse is not None and features.sparse.terms is not None
    values, terms = features.sparse.values.cpu().numpy(), features.sparse.terms.cpu().numpy()
    shape = len(values), len(features.questions) - features.dense.shape[1]
    records, places = np.nonzero(values)
    return sparse.csr_array((values[records, places], (records, terms[records, places])), shape)
