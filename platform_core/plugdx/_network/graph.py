"""Writes a network as an ONNX graph, checked on synthetic inputs of many shapes."""

from pathlib import Path

from plugdx_runtime.internal.tensors import Synthetic

from ..exporting import Graph
from .examples import coder_for
from .graph_checks import check_graph
from .network import Network
from .tracing import trace_graph

_LONG_NOTE = 600  # words, and up to twice as many: past any window or chunk


def write_graph(graph: Graph, path: Path, learned: bool = True) -> None:
    path.write_bytes(trace_graph(graph).SerializeToString())
    check_graph(graph, path, learned=learned)


def graph_of(network: Network) -> Graph:
    coder = coder_for(network.setting)
    empty, full, other, *partial = Synthetic(coder).records(9, words=8)
    synthetic = Synthetic(coder)
    changed = [dict(synthetic.answers(8)) for _ in range(2)]
    records = {
        "the traced batch": [full, other, partial[0]],
        "one record": [other],
        "no answers or an empty note": [empty],
        "a mixed batch": [*partial, empty],
        "each answer changed in turn": [
            {**full, name: value} for change in changed for name, value in change.items()
        ],
    }
    if coder.texts:
        long = dict(synthetic.answers(_LONG_NOTE))
        columns = [coder.questions[text.question]["columns"][0] for text in coder.texts]
        short = {column: long[column].split()[0] for column in columns}
        records |= {"a one-word note": [short], "a long note beside a short one": [long, short]}
    samples = {name: synthetic.feed(batch) for name, batch in records.items()}
    return Graph(network.eval(), network.output_names, samples)
