"""An estimator as a member. Its graph runs in onnxruntime, and is copied into the model's own."""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, cast

import numpy as np
import onnx
import onnxruntime
import torch
from torch import Tensor

from plugdx_runtime import UserError

from ..parts import Answers, Decoder, Estimator, Question, Slot, State, TrainingSet
from ..parts._graphs import OPSETS, inlined, model_of
from .blueprint import Blueprint, Setting
from .inputs import Inputs, Selection
from .member import Batches, Member, side_by_side

_NORMAL = tuple(torch.special.ndtri(torch.linspace(0.005, 0.995, 33)).tolist())
_FEWEST = 10  # records with a feature, or its mean would give theirs away
_DOMAIN = "plugdx"
_LEAST_PROBABILITY = 1e-4  # so that a logit is finite


class EstimatorMember(Member):
    """Its state is its own logits, so that it has one as other members do."""

    state_kinds = frozenset({"dense"})
    mean: Tensor
    scale: Tensor

    def __init__(self, blueprint: Blueprint, setting: Setting) -> None:
        super().__init__(blueprint, setting)
        (self._placed,) = blueprint.estimators
        self.width = len(self._placed.labels)
        slot = setting.slot(self._placed, self.width)
        columns = [question for question in slot.questions if question.is_scalar]
        names = [question.name for question in columns]
        self.selection = names and Selection(
            setting.table_questions, names, self._placed.categories
        )
        self._arrays = {q.name: math.prod(q.coding.features) for q in slot.questions if q.coding}
        for name, count in self._arrays.items():  # to the estimator, each feature is a number
            feature = Question(name=name, kind="", form="number", quantiles=_NORMAL)
            columns += [feature.model_copy(update={"name": f"{name}: {x}"}) for x in range(count)]
        for name, start in (("mean", 0.0), ("scale", 1.0)) if self._arrays else ():
            self.register_buffer(name, torch.full((sum(self._arrays.values()),), start))
        self._add_decoders()
        self.decoders.append(_FittedGraph(replace(slot, questions=tuple(columns))))

    def state(self, inputs: Inputs) -> State:
        probabilities = self.decoders[0].probabilities(self._coded(inputs))
        probabilities = probabilities.clamp(_LEAST_PROBABILITY, 1 - _LEAST_PROBABILITY)
        return State(self.setting.link.logits(probabilities))

    def _coded(self, inputs: Inputs) -> Tensor:
        columns = [_with_gaps(self.selection(inputs.answers))] if self.selection else []
        if self._arrays:
            columns.append((self._features(inputs) - self.mean) / self.scale)
        return side_by_side(columns)

    def _features(self, inputs: Inputs) -> Tensor:
        return side_by_side([_with_gaps(inputs.arrays[name]).flatten(1) for name in self._arrays])

    def prepare_encoders(self, batches: Batches) -> None:
        """Standardise the features of arrays. One that few records have keeps its own scale."""
        if self._arrays:
            features = torch.cat([self._features(inputs) for inputs, _ in batches()])
            features[:, (~features.isnan()).sum(dim=0) < _FEWEST] = 0
            self.mean.copy_(features.nanmean(dim=0))
            deviation = (features - self.mean).square().nanmean(dim=0).sqrt()
            self.scale.copy_(torch.where(deviation > 0, deviation, 1))

    def prepare_decoders(self, batches: Batches) -> None:
        """Fit the estimator, and check that its graph does what the contract says."""
        estimator, data = self._placed.part, self._training_set(batches)
        built = cast(Estimator, estimator.build(self.decoders[0].slot))
        try:
            self.decoders[0].keep(built.fit(data), data.answers[:: -(-len(data.answers) // 64)])
        except UserError as error:
            raise UserError(f"{estimator.title}: {error}") from error

    def _training_set(self, batches: Batches) -> TrainingSet:
        own = [self.setting.schema.labels.index(label) for label in self._placed.labels]
        share, whole, thinned, targets = self.blueprint.thinned, [], [], []
        for inputs, batch in batches():
            whole.append(self._coded(inputs))
            thinned.append(self._coded(inputs.thinned(self.setting.asking_order)))
            targets.append(batch.targets.masked_fill(~batch.known, torch.nan)[:, own])
        answers, labels = (torch.cat(x).cpu().numpy() for x in (whole + thinned, targets * 2))
        weights = np.repeat([1 - share, share], len(answers) // 2).astype(np.float32)
        used, seed = weights > 0, int(torch.randint(2**31 - 1, ()))
        return TrainingSet(answers[used], labels[used], weights[used], seed)

    @property
    def descends(self) -> bool:
        return False


def _with_gaps(answers: Answers) -> Tensor:
    return torch.where(answers.answered, answers.values, torch.nan)


class _FittedGraph(Decoder):
    """Keeps an estimator's graph as a buffer of bytes, and stands where a decoder would."""

    graph: Tensor

    def __init__(self, slot: Slot) -> None:
        super().__init__(Decoder.Options(), slot)
        self._labels = len(slot.labels)
        self._session: Any = None
        self.register_buffer("graph", torch.zeros(0, dtype=torch.uint8))
        self.register_load_state_dict_pre_hook(_FittedGraph._make_room)

    def _make_room(self, weights: Mapping[str, Tensor], prefix: str, *_: object) -> None:
        self.graph, self._session = self.graph.new_zeros(weights[f"{prefix}graph"].shape), None

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_session": None}

    def keep(self, model: onnx.ModelProto, sample: Any) -> None:
        """Refuses a graph that does not give probabilities for a sample of answers."""
        if not isinstance(model, onnx.ModelProto):
            raise UserError(f"it gives a {type(model).__name__}, and not an onnx.ModelProto")
        model = model_of(inlined(model, "own/", "answers", "probabilities"))
        onnx.helper.strip_doc_string(model)
        content = torch.frombuffer(bytearray(model.SerializeToString()), dtype=torch.uint8)
        self.graph, self._session = content.to(self.graph.device), None
        try:
            found = self.run(torch.from_numpy(sample))
        except Exception as error:  # onnxruntime's errors share no base class
            raise UserError(f"onnxruntime cannot run its graph: {error}") from error
        if found.shape != (len(sample), self._labels) or not found.isfinite().all():
            raise UserError(
                f"its graph must give finite probabilities of the shape [batch, {self._labels}], "
                "also where an answer is NaN"
            )

    def forward(self, state: State) -> Tensor:
        return state.values

    def probabilities(self, answers: Tensor) -> Tensor:
        if not len(self.graph):  # a member is tried for export before it is fitted
            return answers[:, :1].isnan().float().expand(-1, self._labels)
        return _RunGraph.apply(answers, self)

    def run(self, answers: Tensor) -> Tensor:
        if self._session is None:
            options = onnxruntime.SessionOptions()
            options.log_severity_level, options.intra_op_num_threads = 4, 1
            content = self.graph.cpu().numpy().tobytes()
            self._session = onnxruntime.InferenceSession(content, options, ["CPUExecutionProvider"])
        (found,) = self._session.run(None, {"answers": answers.cpu().contiguous().numpy()})
        return torch.from_numpy(found).to(answers.device)


class _RunGraph(torch.autograd.Function):
    """The exporter writes this as one node that holds the graph. ``expand_graphs`` opens it."""

    @staticmethod
    def forward(_: Any, answers: Tensor, fitted: _FittedGraph) -> Tensor:
        return fitted.run(answers)

    @staticmethod
    def symbolic(graph: Any, answers: Any, fitted: _FittedGraph) -> Any:
        node = graph.op(f"{_DOMAIN}::Graph", answers, content_t=fitted.graph)
        return node.setType(answers.type().with_sizes([None, fitted._labels]))


def expand_graphs(model: onnx.ModelProto) -> None:
    """Put the nodes of each estimator's graph in place of the node that holds them."""
    if not any(opset.domain == _DOMAIN for opset in model.opset_import):
        return
    nodes = []
    for number, node in enumerate(model.graph.node):
        if node.domain == _DOMAIN:
            own = onnx.load_from_string(node.attribute[0].t.raw_data)
            nodes += inlined(own, f"estimator{number}/", node.input[0], node.output[0])
        else:
            nodes.append(node)
    del model.graph.node[:], model.opset_import[:]
    model.graph.node.extend(nodes)
    model.opset_import.extend(onnx.helper.make_opsetid(*opset) for opset in OPSETS.items())
