"""The graphs that turn an array question's raw tensors into features, once for each answer."""

import hashlib
import random
from collections.abc import Iterable
from functools import lru_cache

import numpy as np
import onnxruntime
import torch

from plugdx_runtime import UserError
from plugdx_runtime.internal.tensors import ArrayCoder, RunGraph, stacked

from .._records.inputs import Summary, input_of
from .._records.records import Records
from .._records.schema import Question, entry_of
from ..exporting import Graph
from .tracing import trace_graph

_TOLERANCE = 1e-3


def extractors_of(questions: Iterable[Question]) -> dict[str, RunGraph]:
    """The feature extractors of the questions in training, by their graphs' file names."""
    return {
        question.coding.graph: _session(question.extractor).run
        for question in questions
        if question.coding and question.coding.graph
    }


def with_extractor(question: Question, summary: Summary, records: Records) -> Question:
    """A fitted array question with its graph, the shape of its features, and their usual range."""
    coding, plugin = question.coding, input_of(question)
    assert coding is not None
    update: dict[str, object] = {"features": coding.shape}
    if (module := plugin.extractor(summary)) is not None:
        content, shape = _traced(question, module.eval())
        name = f"extractor-{hashlib.sha256(content).hexdigest()[:12]}.onnx"
        question = question.model_copy(update={"extractor": content})
        update = {"graph": name, "features": shape}
    question = question.model_copy(update={"coding": coding.model_copy(update=update)})
    coder = ArrayCoder(entry_of(question), extractors_of([question]))
    coded = coder.code_column(records.columns, len(records))
    update["familiar"] = plugin.familiar([each.features for each in coded if each.answered])
    return question.model_copy(update={"coding": coding.model_copy(update=update)})


@torch.no_grad()
def _traced(question: Question, module: torch.nn.Module) -> tuple[bytes, tuple[int, ...]]:
    """The graph, checked against torch one answer at a time, and the shape of its features."""
    layout, chance = ArrayCoder(entry_of(question), {}).layout, random.Random(0)
    answers = [layout.tensors(layout.synthetic(chance), lambda _: None)[0] for _ in range(5)]
    graph = Graph(module, ("features", "figures"), {"the traced batch": stacked(answers[:2])})
    content = trace_graph(graph).SerializeToString()
    together = _session(content).run(None, stacked(answers[2:]))
    for row, answer in enumerate(answers[2:]):
        alone = module(*map(torch.from_numpy, stacked([answer]).values()))
        for result, truth in zip(together, alone, strict=True):
            if result.shape[1:] != truth.shape[1:] or not np.allclose(
                result[row], truth[0], _TOLERANCE, _TOLERANCE, equal_nan=True
            ):
                raise UserError(
                    f"the extractor of the input '{question.kind}' gives other results in its "
                    "exported graph. It probably branches or loops in Python on a tensor's value "
                    "or size, or mixes records with each other or with padding"
                )
    return content, together[0].shape[1:]


@lru_cache(4)
def _session(content: bytes) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.log_severity_level, options.intra_op_num_threads = 3, torch.get_num_threads()
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    return onnxruntime.InferenceSession(content, options, ["CPUExecutionProvider"])
