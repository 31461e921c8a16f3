"""Penalties on weights, whose strength follows the amount of data."""

from torch import Tensor

from plugdx.parts import Batch, Loss, Trace


class _Penalty(Loss):
    """A prior on the weights: it counts once, whereas the loss on labels is a mean over cells."""

    outcomes = frozenset({"labels", "diagnosis"})

    def _for_each_cell(self, total: Tensor) -> Tensor:
        return total / max(self.slot.records * len(self.slot.labels), 1)


class GroupLasso(_Penalty):
    """The sum of the answer vectors' lengths, which switches off those that tell nothing."""

    needs = frozenset({"answer_vectors"})

    def forward(self, trace: Trace, batch: Batch) -> Tensor:
        return self._for_each_cell(trace.answer_vectors.norm(dim=1).sum())


class Ridge(_Penalty):
    """The sum of the answer vectors' squared lengths, which shrinks them all alike."""

    needs = frozenset({"answer_vectors"})

    def forward(self, trace: Trace, batch: Batch) -> Tensor:
        return self._for_each_cell(trace.answer_vectors.square().sum())


class DecoderRidge(_Penalty):
    """The sum of the decoder's squared weights, lest they grow to undo a penalty on the encoder."""

    needs = frozenset({"decoder_weights"})

    def forward(self, trace: Trace, batch: Batch) -> Tensor:
        return self._for_each_cell(trace.decoder_weights.square().sum())
