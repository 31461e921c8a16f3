"""The small graphs that run after the model's own: two for consultations, one for columns."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from plugdx_runtime.internal.manifest import COLUMNS_GRAPH, GAINS_GRAPH, IGNORED_GRAPH
from plugdx_runtime.internal.tensors import Feed, RunGraph

from .._records.outcomes.contract import COVERAGE, Outcome
from ..exporting import Graph
from ..parts import GapCorrection
from .examples import coder_for
from .network import Network, decided

_OUTPUTS = {
    IGNORED_GRAPH: ("probabilities", "risk"),
    GAINS_GRAPH: ("gains",),
    COLUMNS_GRAPH: ("columns",),
}


class _Ignored(nn.Module):
    def __init__(self, network: Network, reading: GapCorrection) -> None:
        super().__init__()
        self.reading, self.abstention = reading, network.abstention
        self._setting = network.setting

    def forward(self, asked: Tensor, summary: Tensor) -> tuple[Tensor, Tensor]:
        labels = len(self.reading.thresholds)
        logits = self.reading(asked, summary[:, :labels])
        outputs = decided(self._setting, logits, self.reading.thresholds, summary[:, labels:])
        return self._setting.link.probabilities(logits), self.abstention(outputs)


class _Gains(nn.Module):
    def __init__(self, network: Network, reading: GapCorrection) -> None:
        super().__init__()
        self.reading, schema = reading, network.setting.schema
        self._weights = [schema.weights.get(label, 1.0) for label in schema.labels]

    def forward(self, asked: Tensor, probabilities: Tensor) -> tuple[Tensor]:
        return (self.reading.gains(asked, probabilities, probabilities.new_tensor(self._weights)),)


class _Columns(nn.Module):
    def __init__(self, outcome: Outcome) -> None:
        super().__init__()
        self._outcome = outcome

    def forward(self, probabilities: Tensor, coverage: Tensor) -> tuple[Tensor]:
        """The graph takes ``coverage`` even if the outcome has no use for it."""
        return (self._outcome.predict(probabilities, coverage) + 0 * coverage,)


def runs(network: Network) -> dict[str, RunGraph]:
    """What sessions of the exported graphs would give, by file name."""

    @torch.no_grad()
    def run(name: str, module: nn.Module, outputs: Sequence[str] | None, feed: Feed) -> list[Any]:
        raw = {key: torch.tensor(x, device=network.slope.device) for key, x in feed.items()}
        results = dict(zip(_OUTPUTS[name], module(**raw), strict=True))
        return [results[output].cpu().numpy() for output in outputs or results]

    return {name: partial(run, name, module) for name, module in _modules(network).items()}


def small_graphs(network: Network, main: Graph) -> dict[str, Graph]:
    """The consultation's graphs by file name, with samples derived from the ``main`` graph's."""
    graphs, coder = {}, coder_for(network.setting)
    for name, module in _modules(network).items():
        second, samples = "summary" if name == IGNORED_GRAPH else "probabilities", {}
        for case, sample in list(main.samples.items())[:4]:
            (result,) = network.run([second], dict(sample))
            if name == COLUMNS_GRAPH:
                samples[case] = {second: result, "coverage": np.full_like(result[:, :1], COVERAGE)}
            else:
                samples[case] = {"asked": coder.asked(dict(sample)), second: result}
        graphs[name] = Graph(module, _OUTPUTS[name], samples)
    return graphs


def _modules(network: Network) -> dict[str, nn.Module]:
    outcome = network.setting.outcome
    columns: dict[str, nn.Module] = {COLUMNS_GRAPH: _Columns(outcome)} if outcome.columns else {}
    if network.ignored is None:
        return columns
    reading = network.ignored.to(network.slope.device)
    return {
        **columns,
        IGNORED_GRAPH: _Ignored(network, reading).eval(),
        GAINS_GRAPH: _Gains(network, reading).eval(),
    }
