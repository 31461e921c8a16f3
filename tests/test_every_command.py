"""Every command and export, on every outcome and input: a right result, or a refusal by name.

A new outcome or input adds a row to ``CASES``, and a new command a function to ``COMMANDS``.
"""

import base64
import io
import json
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd
import pytest
import yaml
from PIL import Image

import plugdx
import plugdx_runtime
from plugdx import UserError
from plugdx._cli import _dispatch
from plugdx._config.file import read_config
from plugdx.training import Coordinator, Message, Rounds, Site

pytestmark = pytest.mark.filterwarnings("ignore::plugdx.DataWarning")


@dataclass(frozen=True)
class Case:
    name: str
    """The fixtures ``<name>_config`` and ``<name>_model``."""
    records: str
    """The fixture that makes labelled records, from a count and a seed."""
    score: str
    good: Callable[[float], bool]
    """Whether that score shows a model that has learned."""
    refused: dict[str, str] = field(default_factory=dict)
    """A command -> words that its refusal must have."""


def without_labels(title, *more):
    needing = ("top", "queue", "review", "update_codes", "certify_risk", "certify_precision")
    return dict.fromkeys((*needing, *more), title)


OF_LABELS = {"certify_coverage": "yes/no labels"}
OF_AMOUNTS, OF_TIMES = (
    without_labels("an amount"),
    without_labels("the time to", "certify_coverage"),
)
OF_NOTES = {"explain": "For notes, use evidence", "federate": "cannot be trained across sites"}
OF_ARRAYS = {"federate": "the signal question 'ecg' cannot be trained across sites"}
CASES = [
    Case("modn", "make_visits", "auroc", lambda x: x > 0.8, OF_LABELS),
    Case("recorded", "make_recorded", "auroc", lambda x: x > 0.8, OF_LABELS | OF_ARRAYS),
    Case("diagnosis", "make_cases", "top1", lambda x: x > 0.55),
    Case("amount", "make_stays", "mae", lambda x: x < 1.9, OF_AMOUNTS),
    Case("survival", "make_stays", "concordance", lambda x: x > 0.65, OF_TIMES),
    Case("deeptag", "make_notes", "auroc", lambda x: x > 0.9, OF_LABELS | OF_NOTES),
    Case("noted_amount", "make_noted_stays", "mae", lambda x: x < 1.5, OF_AMOUNTS | OF_NOTES),
    Case(
        "noted_survival", "make_noted_stays", "concordance", lambda x: x > 0.65, OF_TIMES | OF_NOTES
    ),
]


@pytest.fixture(scope="module")
def make_noted_stays(make_notes):
    """Notes in which a fracture or pneumonia means a longer stay, and an earlier event."""

    def make(count, seed=0):
        notes, chance = make_notes(count, seed), np.random.default_rng(seed)
        harm = notes.labels.str.contains("fracture") + 0.6 * notes.labels.str.contains("pneumonia")
        until = chance.exponential(900 * np.exp(-2.5 * harm))
        return notes.drop(columns="labels").assign(
            days=np.exp(1 + harm + chance.normal(0, 0.2, count)).round(1),
            time=np.minimum(until, 1000).round(),
            event=(until <= 1000).astype(int),
        )

    return make


def _noted(make, folder, outcome):
    make(300).to_csv(folder / "notes.csv", index=False)
    data = {"type": "notes", "train": str(folder / "notes.csv"), "id": "id", "outcome": outcome}
    return {"pipeline": "deeptag", "data": data, "folds": 3}


@pytest.fixture(scope="module")
def noted_amount_config(make_noted_stays, tmp_path_factory):
    outcome = {"type": "amount", "column": "days"}
    return _noted(make_noted_stays, tmp_path_factory.mktemp("noted"), outcome)


@pytest.fixture(scope="module")
def noted_survival_config(make_noted_stays, tmp_path_factory):
    outcome = {"type": "time_to_event", "time": "time", "event": "event"}
    return _noted(make_noted_stays, tmp_path_factory.mktemp("noted"), outcome)


@pytest.fixture(scope="module")
def noted_amount_model(noted_amount_config, tmp_path_factory):
    return plugdx.train(noted_amount_config, tmp_path_factory.mktemp("models") / "noted")


@pytest.fixture(scope="module")
def noted_survival_model(noted_survival_config, tmp_path_factory):
    return plugdx.train(noted_survival_config, tmp_path_factory.mktemp("models") / "noted")


@pytest.fixture(scope="module")
def make_recorded():
    """Visits with measurements, a signal and an image, each held in its cell and each telling."""

    def picture(pixels):
        Image.fromarray(pixels.astype(np.uint8)).save(file := io.BytesIO(), "PNG")
        return f"data:image/png;base64,{base64.b64encode(file.getvalue()).decode()}"

    def make(count, seed=0):
        chance, rows = np.random.default_rng(seed), []
        for row, ill in enumerate(1 * (chance.random(count) < 0.4)):
            pulse = chance.normal(80 + 20 * ill, 10, 3).round()
            labs = [{"time": hour, "name": "pulse", "value": x} for hour, x in enumerate(pulse)]
            ecg = chance.normal(0, 1 + 0.3 * ill, 24).round(2).tolist()
            scan = picture(chance.uniform(0, 150 + 10 * ill, (8, 8)))
            rows.append(
                (f"{seed}-{row}", chance.integers(20, 90), *map(json.dumps, (labs, ecg)), scan, ill)
            )
        return pd.DataFrame(rows, columns=["id", "age", "labs", "ecg", "scan", "ill"])

    return make


@pytest.fixture(scope="module")
def recorded_config(make_recorded, tmp_path_factory):
    from plugdx_plugins.inputs.image._network import save_tiny_network

    folder = tmp_path_factory.mktemp("recorded")
    make_recorded(200).to_csv(folder / "visits.csv", index=False)
    save_tiny_network(folder / "network")
    image = {"type": "image", "model": str(folder / "network"), "size": 16}
    data = {"type": "table", "train": str(folder / "visits.csv"), "id": "id", "targets": ["ill"]}
    data["inputs"] = {"labs": "measurements", "ecg": "signal", "scan": image}
    quick = {"folds": 2, "encoder": "additive", "training": {"min_steps": 30}}
    return {"pipeline": "modn", "data": data, **quick}


@pytest.fixture(scope="module")
def recorded_model(recorded_config, tmp_path_factory):
    return plugdx.train(recorded_config, tmp_path_factory.mktemp("models") / "recorded")


class Run:
    """One case's model and new records, with a folder to work in."""

    def __init__(self, case, request, folder):
        self.case, self.folder, self.out = case, folder, folder / "out"
        self.config, self.model = (
            request.getfixturevalue(f"{case.name}_{x}") for x in ("config", "model")
        )
        self.records = request.getfixturevalue(case.records)(200, 7)
        self.data = folder / "new.csv"
        self.records.to_csv(self.data, index=False)

    def __call__(self, command, *arguments):
        """Runs a command on the model, and lets its refusal through."""
        _dispatch.run([command, *map(str, (self.model.folder, *arguments))])

    @cached_property
    def expected(self):
        return self.model.predict(self.data)[self.model.columns]

    @cached_property
    def inputs(self):
        """The first few records, as a device would send them."""
        names = [c for q in self.model.manifest["schema"]["questions"] for c in q["columns"]]
        cells = pd.read_csv(self.data, dtype=str, keep_default_na=False)
        return cells[[name for name in names if name in cells]][:5].to_dict("records")

    def agrees(self, predictions):
        found = pd.DataFrame(predictions)[self.model.columns]
        np.testing.assert_allclose(found, self.expected[: len(found)], rtol=1e-4, atol=1e-5)

    def at_new_site(self):
        data = {key: value for key, value in self.config["data"].items() if key != "valid"}
        return self.config | {"data": data | {"train": str(self.data)}, "folds": 2}

    def certified(self, promise, rate):
        model = plugdx.certify(self.model, self.data, self.out, **{promise: rate})
        certificate = model.manifest["certificate"]
        allowed = rate if promise == "risk" else 1 - rate
        assert certificate["promise"] == promise and certificate["observed_error"] <= allowed


def predict(run):
    run("predict", run.data, "--out", run.folder / "predictions.csv")
    run.agrees(found := pd.read_csv(run.folder / "predictions.csv"))
    assert len(found) == len(run.records) and {"abstain", "flags"} <= {*found}


def top(run):
    likeliest = run.model.predict(run.data, top=1)["ranking"]
    assert ("p_" + likeliest == run.expected.idxmax(axis=1))[likeliest != ""].all()


def queue(run):
    run("predict", run.data, "--out", run.folder / "p.csv", "--queue", run.folder / "queue.csv")
    assert (
        len(pd.read_csv(run.folder / "queue.csv"))
        >= pd.read_csv(run.folder / "p.csv").abstain.sum()
    )


def review(run):
    """It gets as far as the records, here a file that is not there."""
    try:
        run("review", run.folder / "absent.csv", "--out", run.folder / "reviewed.csv")
    except UserError as error:
        if "absent.csv" not in str(error):
            raise


def evaluate(run):
    run("evaluate", run.data, "--out", run.out, "--resamples", 10)
    metrics = json.loads((run.out / "metrics.json").read_bytes())
    low, high = metrics["intervals"][run.case.score]
    assert run.case.good(metrics[run.case.score]) and low <= high
    assert run.model.manifest["outcome"]["title"] in (run.out / "report.html").read_text("utf-8")


def certify_risk(run):
    run.certified("risk", {"deeptag": 0.08, "recorded": 0.3}.get(run.case.name, 0.45))


def certify_precision(run):
    run.certified("precision", 0.6)


def certify_coverage(run):
    run.certified("coverage", 0.8)


def monitor(run):
    metrics = plugdx.monitor(run.model, run.data, run.out)
    assert metrics["alarms"] == [] and metrics["labelled"] == len(run.records)


def explain(run):
    name = (run.model.labels or run.model.columns)[0]
    shares = run.model.explain(pd.DataFrame(run.inputs), name)
    total = shares.sum(axis=1) + shares.attrs["baseline"]
    np.testing.assert_allclose(total, run.expected.iloc[:5, 0], rtol=1e-3, atol=1e-4)


def consult(run):
    visit = run.model.consult("informative")
    for question, answer in run.inputs[0].items():
        visit.answer(question, answer)
    np.testing.assert_allclose([*visit.probabilities.values()], run.expected.iloc[0], 1e-4, 1e-5)


def adapt(run):
    adapted = plugdx.adapt(run.model, run.at_new_site(), run.out)
    scores = adapted.manifest["adaptation"]["results"]["held_out"]["scores"]
    assert adapted.columns == run.model.columns and run.case.good(scores["adapted"][run.case.score])


def compare(run):
    table = plugdx.compare([run.at_new_site()], run.out, splits=2)
    assert len(table) == 3 and run.case.good(table[run.case.score].iloc[1:].median())


def amend(run):
    amended = plugdx.amend(run.model, {"intended_use": "Research."}, run.out)
    run.agrees(amended.predict(run.data))


def update_codes(run):
    labels = run.model.labels or ["none"]
    pd.DataFrame({"label": labels, "name": "Renamed"}).to_csv(
        codes := run.folder / "codes.csv", index=False
    )
    run.agrees(plugdx.update_codes(run.model, codes, run.out).predict(run.data))


def promote(run):
    """A model is no better than itself, so it is scored and the alias stays."""
    plugdx.publish(run.model, name := f"every_{run.case.name}@champion")
    metrics = plugdx.promote(run.model, name, run.data, run.out)
    scores = metrics["scores"]
    assert not metrics["promoted"] and "not clearly better" in " ".join(metrics["reasons"])
    assert scores["holder"]["all"][run.case.score] == scores["challenger"]["all"][run.case.score]
    assert run.case.good(scores["challenger"]["all"][run.case.score])


def federate(run):
    """Two sites share the training file. Their messages are handed over without Flower."""
    small = {"pipeline": run.config["pipeline"], "folds": 2}
    small |= {"encoder": "additive"} if small["pipeline"] == "modn" else {}
    data = {key: x for key, x in run.config["data"].items() if key not in ("valid", "test")}
    records, sites = pd.read_csv(data["train"], dtype=str, keep_default_na=False), {}
    for first, name in enumerate(("north", "south")):
        records[first::2].to_csv(run.folder / f"{name}.csv", index=False)
        config = run.folder / f"{name}.yaml"
        config.write_text(yaml.safe_dump(small | {"data": data | {"train": f"{name}.csv"}}))
        sites[name] = Site(name, config)

    def ask(requests):
        return {
            name: sites[name].answer(Message.decoded(payload, "")).encoded()
            for name, payload in requests.items()
        }

    rounds = Rounds(sites, ask, run.folder / "rounds", len)
    federated = Coordinator(read_config(small | {"data": data}), run.out).train(rounds, 6)
    for said in federated.said.values():
        assert run.case.good(said["scores"]["site"][run.case.score])
    assert plugdx.load(run.out).predict(run.data)[run.model.columns].notna().all(axis=None)


def _exported(run, name):
    """The export's own copy of the model."""
    run("export", "--format", name, "--out", run.out)
    copies = (path.parent for path in run.out.rglob("model.onnx"))
    return next(copies)


def export_onnx(run):
    run.agrees(plugdx_runtime.load(_exported(run, "onnx")).predict(run.inputs))


def export_mlflow(run):
    from mlflow.pyfunc import load_model

    _exported(run, "mlflow")
    run.agrees(load_model(str(run.out)).predict(run.inputs))


def export_js(run):
    _holds_the_graphs(run, _exported(run, "js"))


def export_web(run):
    _holds_the_graphs(run, _exported(run, "web"))


def _holds_the_graphs(run, folder):
    """The conformance suite then holds JavaScript to the same results, in ``tests/exporters``."""
    for graph in run.model.folder.glob("*.onnx"):
        assert (folder / graph.name).read_bytes() == graph.read_bytes()


COMMANDS = [
    predict,
    top,
    queue,
    review,
    evaluate,
    certify_risk,
    certify_precision,
    certify_coverage,
    monitor,
    explain,
    consult,
    adapt,
    compare,
    amend,
    update_codes,
    promote,
    federate,
    export_onnx,
    export_mlflow,
    export_js,
    export_web,
]


@pytest.mark.parametrize("command", COMMANDS, ids=lambda command: command.__name__)
@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_a_command_gives_a_right_result_or_refuses_by_name(case, command, request, tmp_path):
    run = Run(case, request, tmp_path)
    if words := case.refused.get(command.__name__):
        with pytest.raises(UserError, match=words):
            command(run)
        assert not run.out.exists()
    else:
        command(run)
