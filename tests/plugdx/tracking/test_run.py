import json
import math
import subprocess
import sys
from pathlib import Path

import mlflow
import pandas as pd
import pytest
import yaml
from hypothesis import example, given
from hypothesis import strategies as st
from mlflow.tracking._model_registry.utils import _get_default_registry_uri_for_tracking_uri
from mlflow.utils.validation import _validate_metric

import plugdx
from plugdx._tracking import Run, check_tracking, reopened
from plugdx._tracking._names import safe_key
from plugdx._tracking._run import _view
from plugdx._tracking._store import registry_uri

LABELS = [
    "Otitis (left)",
    "Otitis [left]",
    "Otitis _left_",
    "a, b",
    "a+ b",
    "fie\u0300vre",
    "fièvre",
]


@pytest.fixture
def client(tracking_uri):
    return mlflow.MlflowClient(tracking_uri, tracking_uri)


def artifacts(client, model):
    run = client.get_run(model.manifest["run"])
    logged = client.get_logged_model(run.outputs.model_outputs[0].model_id)
    places = run.info.artifact_uri, logged.artifact_location
    return [Path(mlflow.artifacts.download_artifacts(place)) for place in places]


def test_a_run_holds_the_config_plugins_digest_and_scores(client, modn_model):
    manifest = modn_model.manifest
    run = client.get_run(manifest["run"])
    assert run.info.status == "FINISHED"
    assert run.data.params["folds"] == "2"
    assert run.data.params["data.train"] == "visits.csv"
    assert run.data.tags["data.digest"] == manifest["data"]["train"]["digest"]
    assert run.data.tags["plugin.dataset.table"] == f"plugdx {manifest['plugdx']}"
    scores = manifest["scores"]["held_out"]
    assert run.data.metrics["held_out/auroc"] == scores["auroc"]
    assert len([key for key in run.data.metrics if key.startswith(("held_out", "train"))]) < 8
    files, _ = artifacts(client, modn_model)
    table = pd.read_json(files / "scores.json", orient="split").set_index("label")
    assert table.f1["dx_malaria"] == pytest.approx(scores["labels"]["dx_malaria"]["f1"])
    assert pd.read_json(files / "losses.json", orient="split").member.nunique() > 1
    assert yaml.safe_load((files / "config.yaml").read_text()) == manifest["config"]


def test_a_model_is_found_by_its_score_and_names_its_data(client, modn_model):
    run, manifest = client.get_run(modn_model.manifest["run"]), modn_model.manifest
    wanted = "metrics.`held_out/auroc` > 0.7 AND params.folds = '2'"
    found = client.search_logged_models([run.info.experiment_id], wanted)
    (logged,) = (model for model in found if model.source_run_id == run.info.run_id)
    data = next(x.dataset for x in run.inputs.dataset_inputs if x.tags[0].value == "train")
    assert (data.name, data.digest) == ("visits.csv", manifest["data"]["train"]["digest"][:32])
    assert {x.dataset_digest for x in logged.metrics if x.key == "held_out/auroc"} == {data.digest}


def test_databricks_registers_in_unity_catalog_under_a_full_name(monkeypatch):
    for uri in ("databricks", "databricks://profile", "http://localhost:5000"):
        assert registry_uri(uri) == _get_default_registry_uri_for_tracking_uri(uri)
    monkeypatch.setenv("MLFLOW_REGISTRY_URI", "databricks-uc")
    with pytest.raises(plugdx.UserError, match=r"CATALOG\.SCHEMA\.NAME"):
        check_tracking("fever@champion")


def test_losses_are_logged_for_each_epoch(client, modn_model):
    run = modn_model.manifest["run"]
    key = next(key for key in client.get_run(run).data.metrics if key.endswith("train_loss"))
    steps = sorted(metric.step for metric in client.get_metric_history(run, key))
    assert len(steps) > 1
    assert steps == list(range(len(steps)))


@pytest.mark.parametrize(("name", "column"), [("modn", "child"), ("deeptag", "text")])
def test_nothing_logged_is_a_pickle_a_row_or_a_local_path(client, request, name, column):
    model, config = (request.getfixturevalue(f"{name}_{part}") for part in ("model", "config"))
    data = client.get_run(model.manifest["run"]).data
    files = [p for place in artifacts(client, model) for p in place.rglob("*") if p.is_file()]
    allowed = {"", ".json", ".onnx", ".py", ".safetensors", ".txt", ".typed", ".yaml"}
    reports = {".html", ".svg"}  # if another test has evaluated this model
    others = [x for x in files if "plugdx_runtime" not in x.parts and x.name != "labels.csv"]
    assert {path.suffix for path in others} <= allowed | reports
    logged = json.dumps([data.params, data.tags]).encode() + b"".join(map(Path.read_bytes, files))
    train = Path(config["data"]["train"])
    rows = [f'"{cell}"' for cell in pd.read_csv(train, dtype=str)[column][:50]]
    for private in (train.parent.parent, Path(plugdx.__file__).parent, sys.prefix, *rows):
        assert str(private).encode() not in logged


def test_labels_with_any_characters_are_logged_and_stay_distinct(client):
    with Run("labels", "odd") as run:
        run.log({f"test (2)/f1/{label}": place / 10 for place, label in enumerate(LABELS)})
        run.log({"auroc": math.nan, "brier": None})
    [listing] = client.list_artifacts(run.id, "metric_names")
    names = mlflow.artifacts.load_dict(f"{client.get_run(run.id).info.artifact_uri}/{listing.path}")
    metrics = client.get_run(run.id).data.metrics
    assert {names[key]: value for key, value in metrics.items()} == {
        f"test (2)/f1/{label}": place / 10 for place, label in enumerate(LABELS)
    }


@given(st.lists(st.text("ab/. (:é\u0301\n") | st.text(), unique=True))
@example(["", "..a", "a//b", "a/", "a/../b", "x" * 300, "x" * 301, "x" * 240 + "/" * 20])
def test_mlflow_accepts_every_key_and_none_are_merged(names):
    keys = list(map(safe_key, names))
    for key in keys:
        _validate_metric(key, 0.0, 0, 0)
    assert len(set(keys)) == len(names)


@pytest.mark.parametrize(
    ("error", "status"), [(ValueError, "FAILED"), (KeyboardInterrupt, "KILLED")]
)
def test_a_run_ends_as_its_block_did_and_keeps_its_metrics(client, error, status):
    with pytest.raises(error), Run("endings", "run") as run:
        run.log({"loss": 1.0})
        raise error
    assert client.get_run(run.id).info.status == status
    assert client.get_run(run.id).data.metrics == {"loss": 1.0}


def test_the_next_run_closes_that_of_a_killed_process_but_not_of_a_live_one(client):
    script = (
        "from plugdx._tracking import Run\n"
        "with Run('endings', 'victim') as run: print(run.id, flush=True); input()"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", script], text=True, **pipes) as process:
        victim = process.stdout.readline().strip()
        with Run("endings", "beside"):
            assert client.get_run(victim).info.status == "RUNNING"
        process.kill()
    with Run("endings", "after"):
        assert client.get_run(victim).info.status == "KILLED"


def test_a_finished_run_takes_more_scores_and_files_without_changing(client, tmp_path):
    with Run("endings", "run") as run:
        pass
    before = client.get_run(run.id).info
    (tmp_path / "metrics.json").write_text("{}")
    with reopened({"run": run.id}) as entries:
        entries.log({"evaluate/auroc": 0.75})
        entries.log_file(tmp_path / "metrics.json", "evaluate")
    assert client.get_run(run.id).info == before
    assert client.get_run(run.id).data.metrics == {"evaluate/auroc": 0.75}
    assert client.list_artifacts(run.id, "evaluate")[0].path == "evaluate/metrics.json"


def test_reopening_a_run_from_elsewhere_gives_nothing_and_creates_no_store(
    modn_model, tmp_path, monkeypatch
):
    elsewhere = pytest.warns(plugdx.DataWarning, match="not in this MLflow store")
    with elsewhere, reopened(modn_model.manifest | {"run": "0" * 32}) as entries:
        assert entries is None
    monkeypatch.delenv("MLFLOW_TRACKING_URI")
    monkeypatch.chdir(tmp_path)
    with pytest.warns(plugdx.DataWarning), reopened({"run": "0" * 32}) as entries:
        assert entries is None
    assert not list(tmp_path.iterdir())


def test_a_deleted_experiment_is_named_with_the_way_to_restore_it(client):
    client.delete_experiment(client.create_experiment("gone"))
    with pytest.raises(plugdx.UserError, match=r"'gone' is deleted.*experiments restore"):
        Run("gone", "run")


def test_the_list_of_runs_opens_on_each_runs_main_score(modn_model, diagnosis_model, tracking_uri):
    client = mlflow.MlflowClient(tracking_uri)
    runs = [client.get_run(model.manifest["run"]) for model in (modn_model, diagnosis_model)]
    columns = json.loads(_view(runs))["selectedColumns"]
    assert columns[:2] == ["metrics.`held_out/auroc`", "metrics.`held_out/top1`"]
    assert all(column.startswith("metrics.") for column in columns)
