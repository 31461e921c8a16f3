"""Sound plugins, and for each check some that break it with a mistake that authors really make.

Its own module, so that a fresh process can import it.
"""

import random
import uuid

import numpy as np
import torch
from pandas import DataFrame
from pydantic import BaseModel, ConfigDict, SecretStr
from torch import nn
from torch.nn import functional

from plugdx import UserError
from plugdx.commands import Command
from plugdx.data import Data, Dataset, Question, Schema
from plugdx.exporting import Exporter
from plugdx.inputs import Coding, Input
from plugdx.outcomes import Column, Heading, Outcome, Truth
from plugdx.parts import (
    Abstention,
    AnswerDecoder,
    Decoder,
    Encoder,
    Features,
    Loss,
    State,
    TextEncoder,
    known_mean,
)

#: Class -> the check that it must fail, and words of the message.
FAULTS = {}


def fails(check, saying):
    return lambda plugin: FAULTS.setdefault(plugin, (check, saying)) and plugin


class SoundEncoder(Encoder):
    def __init__(self, options, slot):
        super().__init__(options, slot)
        self.weight = nn.Parameter(0.3 * torch.randn(len(slot.questions), slot.width))

    def forward(self, answers):
        return self.code(answers).unsqueeze(-1) * self.weight

    def code(self, answers):
        return answers.values + 0.5


class SoundTextEncoder(TextEncoder):
    width = 8

    def __init__(self, options, slot):
        super().__init__(options, slot)
        self.embedding = nn.Embedding(len(slot.vocabulary), self.width)

    def forward(self, text):
        return State(self.pool(self.embedding(text.ids), text.mask.unsqueeze(-1).float()))

    def pool(self, tokens, mask):
        return (tokens * mask).sum(dim=1) / mask.sum(dim=1).clamp(min=1)


class SoundDecoder(Decoder):
    def __init__(self, options, slot):
        super().__init__(options, slot)
        self.layer = nn.Linear(slot.width, len(slot.labels))

    def forward(self, state):
        return self.layer(state.values)


class SoundLoss(Loss):
    def forward(self, trace, batch):
        return known_mean(self.each(trace, batch), trace.weights, batch.known)

    def each(self, trace, batch):
        return functional.softplus(trace.logits * (1 - 2 * batch.targets.unsqueeze(1)))


class SoundAbstention(Abstention):
    def forward(self, outputs):
        return (-outputs.logits.abs()).sigmoid().mean(dim=1)


class SoundDataset(Dataset):
    inputs = ("age",)

    def load(self):
        ill = [row % 3 == 0 for row in range(40)]
        treated = ["drug" if has else "none" for has in ill]
        frame = DataFrame({"id": self.ids(), "age": range(40), "ill": ill, "treated": treated})
        questions = tuple(Question(name=name, kind="categorical") for name in self.inputs)
        return Data(Schema(questions=questions, labels=("ill",), id="id"), frame)

    def ids(self):
        return [f"v{row}" for row in range(40)]


class SoundExporter(Exporter):
    def export(self, model, out):
        if model.manifest["pipeline"] != "modn":
            raise UserError("this format is for questionnaires")
        (out / "labels.txt").write_text("\n".join(model.labels))


SOUND = [plugin for name, plugin in [*globals().items()] if name.startswith("Sound")]


@fails("contract", "lack 'weight'")
class OwnOptions(SoundLoss):
    class Options(BaseModel):
        pass


@fails("contract", "Did you mean 'groups'")
class MisspeltNeed(SoundLoss):
    needs = {"group"}


@fails("contract", "unknown key 'trainig'")
class MisspeltDefault(SoundEncoder):
    defaults = {"trainig": {"epochs": 2}}


@fails("contract", "it has no forward()")
class MisspeltForward(Loss):
    def foward(self, trace, batch):
        return trace.logits.mean()


@fails("builds", "super().__init__(options, slot)")
class ForgetsItsBase(SoundDecoder):
    def __init__(self, options, slot):
        self.layer = nn.Linear(slot.width, len(slot.labels))


@fails("options", "accepts an unknown key")
class IgnoresUnknownKeys(SoundLoss):
    class Options(Loss.Options):
        model_config = ConfigDict(extra="ignore")


@fails("options", "'salt'")
class LosesAnOption(SoundLoss):
    class Options(Loss.Options):
        salt: SecretStr = SecretStr("pepper")


@fails("shapes", "not [batch=11, question=4, width=32]")
class SumsItsQuestions(SoundEncoder):
    def forward(self, answers):
        return super().forward(answers).sum(dim=1)


@fails("shapes", "not [batch=1, label=3]")
class Squeezes(SoundDecoder):
    def forward(self, state):
        return super().forward(state).squeeze()


@fails("shapes", "RuntimeError in forward()")
class ClaimsToTakeSparseStates(SoundDecoder):
    needs = frozenset()


@fails("shapes", "NaN")
class DividesByAnEmptyNote(SoundTextEncoder):
    def pool(self, tokens, mask):
        return (tokens * mask).sum(dim=1) / mask.sum(dim=1)


@fails("shapes", "place=9")
class OnePlaceAQuestion(AnswerDecoder):
    def forward(self, state):
        return state[:, : len(self.slot.questions)]


@fails("shapes", "not a single number")
class Unreduced(SoundLoss):
    def forward(self, trace, batch):
        return self.each(trace, batch)


@fails("shapes", "the risk runs from")
class UnboundedRisk(SoundAbstention):
    def forward(self, outputs):
        return -outputs.logits.abs().amin(dim=1)


@fails("shapes", "no column 'pulse'")
class NamesAnAbsentColumn(SoundDataset):
    inputs = ("age", "pulse")


@fails("finite_gradients", "is not finite")
class RootOfAnUnansweredSlot(SoundEncoder):
    def forward(self, answers):
        return (answers.values.unsqueeze(-1) * self.weight).square().sqrt()


@fails("finite_gradients", "no gradient reaches")
class DetachedEncoder(SoundEncoder):
    def forward(self, answers):
        return super().forward(answers).detach()


@fails("finite_gradients", "gradient of states")
class RootOfAStillState(Loss):
    needs = {"every_answer", "states"}

    def forward(self, trace, batch):
        return trace.states.diff(dim=1).square().sum(dim=2).sqrt().mean()


@fails("trains", "KeyError in rate_factor()")
class UnknownRate(SoundDecoder):
    def rate_factor(self, parameter):
        return {"weight": 2}[parameter]


@fails("same_seed", "different weights")
class UnseededStart(SoundEncoder):
    def __init__(self, options, slot):
        super().__init__(options, slot)
        self.weight.data += random.random()


@fails("same_seed", "two results for one input")
class DropoutLeftOn(SoundDecoder):
    def forward(self, state):
        return self.layer(functional.dropout(state.values))


@fails("responds", "categorical question 'cough'")
class DeafToCategories(SoundEncoder):
    def code(self, answers):
        return answers.values * torch.tensor([q.kind == "numeric" for q in self.slot.questions])


@fails("responds", "other words")
class CountsWordsOnly(SoundTextEncoder):
    def forward(self, text):
        return State(text.counts.sum(dim=1, keepdim=True) * self.embedding.weight[0])


@fails("responds", "every record gets one output")
class OneRiskForAll(SoundAbstention):
    def forward(self, outputs):
        return 0.5 + 0 * outputs.logits[:, 0]


@fails("responds", "no gradient")
class CountsErrors(SoundLoss):
    def each(self, trace, batch):
        return ((trace.logits > 0) != batch.targets.unsqueeze(1)).float()


@fails("batch_mates", "others in its batch")
class CentresOnTheBatch(SoundEncoder):
    def code(self, answers):
        return answers.values - answers.values.mean(dim=0)


@fails("batch_mates", "others in its batch")
class RanksWithinTheBatch(SoundAbstention):
    def forward(self, outputs):
        return super().forward(outputs) / super().forward(outputs).max()


@fails("padding", "changes with its padding")
class PoolsOverPadding(SoundTextEncoder):
    def pool(self, tokens, mask):
        return tokens.mean(dim=1)


@fails("padding", "changes with its padding")
class AttendsToPadding(SoundDecoder):
    needs = {"tokens"}

    def forward(self, state):
        return self.layer(state.tokens.mean(dim=1))


@fails("missing_slots", "unanswered question")
class ReadsItsNeighbours(SoundEncoder):
    def code(self, answers):
        return answers.values + answers.values.mean(dim=1, keepdim=True)


@fails("missing_slots", "unanswered question")
class WeighsByAnyAnswer(SoundLoss):
    def each(self, trace, batch):
        return super().each(trace, batch) * (1 + batch.answers.values.abs().sum())


@fails("total", "not the sum")
class ForgetsAnOffset(SoundEncoder):
    def total(self, answers):
        return (answers.values * answers.answered) @ self.weight


@fails("reloads", "saving and loading")
class LearnsIntoAnAttribute(SoundEncoder):
    centre = 0

    def prepare(self, batches):
        self.centre = torch.cat([answers.values for answers, _ in batches]).mean(dim=0)

    def code(self, answers):
        return answers.values - self.centre


@fails("reloads", "in a fresh process")
class HashesItsQuestions(SoundEncoder):
    def code(self, answers):
        return answers.values + torch.tensor(
            [hash(q.name) % 997 / 997 for q in self.slot.questions]
        )


@fails("onnx_parity", "exported graph")
class LoopsOverRecords(SoundDecoder):
    def forward(self, state):
        return torch.stack([self.layer(row) for row in state.values])


@fails("onnx_parity", "exported graph")
class LoopsOverPlaces(SoundTextEncoder):
    def pool(self, tokens, mask):
        return sum(tokens[:, place] * mask[:, place] for place in range(tokens.shape[1])) / 20


@fails("onnx_parity", "cannot be exported")
class UsesAnOperatorThatOnnxLacks(SoundEncoder):
    def code(self, answers):
        return torch.special.i0(answers.values)


@fails("one_step", "of one step")
class MeanOfNoMoves(SoundLoss):
    def forward(self, trace, batch):
        return trace.logits.diff(dim=1).square().mean()


@fails("one_step", "on DeepTag")
class UndeclaredStates(SoundLoss):
    def forward(self, trace, batch):
        return trace.states.square().mean()


@fails("unknown_labels", "for the truth")
class TakesUnknownForAbsent(SoundLoss):
    def forward(self, trace, batch):
        return self.each(trace, batch).mean()


@fails("unknown_labels", "with every label unknown")
class DividesByNoLabels(SoundLoss):
    def forward(self, trace, batch):
        return self.each(trace, batch)[:, -1][batch.known].mean()


@fails("extreme_logits", "at logits of size")
class LogOfASigmoid(SoundLoss):
    def each(self, trace, batch):
        return -(trace.logits * (2 * batch.targets.unsqueeze(1) - 1)).sigmoid().log()


@fails("risk_direction", "return 1 minus that")
class GivesConfidence(SoundAbstention):
    def forward(self, outputs):
        return 1 - super().forward(outputs)


@fails("stable_ids", "a second load")
class RandomIds(SoundDataset):
    def ids(self):
        return [uuid.uuid4().hex for _ in range(40)]


@fails("stable_ids", "a fresh process")
class HashedIds(SoundDataset):
    def ids(self):
        return [f"v{hash(name)}" for name in super().ids()]


@fails("stable_ids", "empty or repeated")
class RepeatedIds(SoundDataset):
    def ids(self):
        return [f"v{row // 2}" for row in range(40)]


@fails("no_label_among_inputs", "the label 'ill' is an input")
class AsksForTheLabel(SoundDataset):
    inputs = ("age", "ill")


@fails("no_label_among_inputs", "'treated' is a copy of the label 'ill'")
class AsksForTheTreatment(SoundDataset):
    inputs = ("age", "treated")


@fails("writes", "empty")
class WritesNothing(SoundExporter):
    def export(self, model, out):
        pass


@fails("writes", "either pipeline")
class RefusesEverything(SoundExporter):
    def export(self, model, out):
        raise UserError("not this model")


@fails("leaves_model", "changes model.onnx")
class MovesTheGraph(SoundExporter):
    def export(self, model, out):
        (model.folder / "model.onnx").rename(out / "model.onnx")


@fails("stands_alone", "links out")
class LinksToTheGraph(SoundExporter):
    def export(self, model, out):
        (out / "model.onnx").symlink_to(model.folder / "model.onnx")


@fails("stands_alone", "holds a path")
class PointsToTheGraph(SoundExporter):
    def export(self, model, out):
        (out / "run.sh").write_text(f"serve {model.folder}/model.onnx")


@fails("fast_path", "the gradient of")
class HalfTheGradient(SoundLoss):
    def each(self, trace, batch):
        return (trace.logits - batch.targets.unsqueeze(1)).square()

    def gradients(self, trace):
        errors = trace.outputs - trace.targets
        return (errors**2 * trace.weights).sum(), {"outputs": errors * trace.weights}


@fails("fast_path", "the loss is")
class OtherFeatures(SoundEncoder):
    def features(self, answers):
        return Features(answers.values * answers.answered, torch.arange(len(self.weight)))


class Reading(Input):
    form, encoder = "number", "additive"

    @classmethod
    def check_answers(cls, folder, count):
        return [str(row % 17) for row in range(count)]

    def summarise(self, cells, patients, fewest):
        return {"count": len(cells), "sum": float(cells.sum())}

    def fit(self, summary, false_flags):
        mean = summary["sum"] / summary["count"]
        return {"mean": mean, "scale": 5, "quantiles": (0, 4, 8, 12, 16), "limits": (0, 20)}


@fails("merges", "another 'mean'")
class SummarisesAMean(Reading):
    def summarise(self, cells, patients, fewest):
        return {"mean": float(cells.mean())}

    def fit(self, summary, false_flags):
        return super().fit({"count": 1, "sum": summary["mean"]}, false_flags)


class Unexportable(nn.Module):
    def forward(self, readings):
        return torch.special.zeta(readings + 2, 1.0), readings[:, :0]


@fails("ships", "zeta")
class ExtractsWhatOnnxLacks(Reading):
    form, encoder = "array", "dense"

    def extractor(self, summary):
        return Unexportable()

    def fit(self, summary, false_flags):
        return {"coding": Coding(shape=(1,))}

    def summarise(self, cells, patients, fewest):
        return {"count": len(cells)}


@fails("trains_and_ships", "error")
class ForgetsItsScore(Outcome):
    title, headings = "a grade", {"error": Heading("mean error", "lower")}
    outputs, columns = ("over 1",), (Column("over", "Chance of a grade over 1", main=True),)

    @classmethod
    def reads(cls, options):
        return ["grade"]

    def read(self, table):
        return Truth(table.numbers("grade")[:, None])

    def targets(self, truth):
        return np.where(np.isnan(truth), np.nan, truth > 1)

    def predict(self, probabilities, coverage):
        return probabilities + 0 * coverage

    def scores(self, scored):
        return {"mean": float(scored.probabilities.mean())}


class Greets(Command):
    """Say hello."""

    def run(self, arguments):
        print("Hello")


@fails("named", "cannot name a command")
class _NamedLikeAPrivateClass(Greets):
    """Say hello."""


@fails("declares", "unsupported format character")
class HelpsWithAPercentSign(Greets):
    """Say hello."""

    def add_arguments(self, parser):
        parser.add_argument("--level", help="such as 95% by default")


@fails("has_function", "greet")
class LostItsFunction(Greets):
    """Say hello."""

    function = "faulty_plugins:greet"
