import os
import shutil
import socket
import subprocess
import sys
from urllib.parse import quote

import mlflow
import pytest
import requests
import yaml

import plugdx
import plugdx_runtime
from plugdx._tracking import Run, _store

# A training without the fitting, which has no part in the race for the store.
PUBLISH = """
import os, sys
import plugdx
import plugdx_runtime
from plugdx._tracking import Run
model = plugdx_runtime.load(sys.argv[1])
with Run("plugdx", "racer") as run:
    run.log_model(model, "fever")
from mlflow.telemetry import get_telemetry_client
print(get_telemetry_client(), os.environ["ORT_DISABLE_TELEMETRY"], "torch" in sys.modules)
"""


@pytest.fixture(scope="module")
def race(modn_model, tmp_path_factory):
    """Four processes that start at once in a new folder, with none of pytest's or CI's settings."""
    folder = tmp_path_factory.mktemp("race")
    environment = {"PATH": os.environ["PATH"], "HOME": str(tmp_path_factory.mktemp("home"))}
    command = [sys.executable, "-c", PUBLISH, modn_model.folder]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    racers = [subprocess.Popen(command, cwd=folder, env=environment, **pipes) for _ in range(4)]
    return folder, [(*racer.communicate(), racer.returncode) for racer in racers]


def test_four_runs_that_start_at_once_on_a_new_store_all_succeed(race):
    folder, results = race
    assert sorted((errors, status) for _, errors, status in results) == [
        (f"Registered fever as models:/fever/{version}\n", 0) for version in range(1, 5)
    ]
    assert {path.name for path in folder.iterdir() if path.suffix != ".log"} == {
        "mlflow.db",
        "mlruns",
    }


def test_telemetry_is_off_without_being_asked_and_logging_needs_no_torch(race):
    assert {output for output, _, _ in race[1]} == {"None 1 False\n"}


@pytest.mark.parametrize("command", ["mlflow ui --workers 1", "plugdx ui"])
def test_the_ui_finds_the_runs_in_the_working_folder(race, serving, command):
    with serving(command, race[0]) as (url, process):
        client = mlflow.MlflowClient(url, url)
        runs = client.search_runs([client.get_experiment_by_name("plugdx").experiment_id])
        assert [run.info.status for run in runs] == ["FINISHED"] * 4
        assert "<html" in requests.get(url, timeout=60).text
        if command == "plugdx ui":
            said = (race[0] / f"server-{url.rpartition(':')[2]}.log").read_text()
            assert f"{url}/#/experiments/{runs[0].info.experiment_id}/runs" in said
            process.terminate()
            assert process.wait(60) == 0


def test_the_ui_names_a_port_that_is_taken(cli):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        status, _, errors = cli("ui", "--port", port)
    assert status == 2
    assert f"port {port} is not free" in errors


def test_a_store_is_made_whole_or_not_at_all_in_a_folder_of_any_name(tmp_path, monkeypatch):
    folder = tmp_path / "études 100%20 ?"
    folder.mkdir()
    monkeypatch.chdir(folder)
    monkeypatch.delenv("MLFLOW_TRACKING_URI")

    def interrupt(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr("alembic.command.upgrade", interrupt)
        Run("plugdx", "interrupted")
    assert not (folder / "mlflow.db").exists()
    with Run("plugdx", "run") as run:
        run.describe({"seed": 1}, "digest")
    assert len(list(folder.glob("mlruns/*/*/artifacts/config.yaml"))) == 1
    assert {path.name for path in tmp_path.iterdir()} == {folder.name, "cache"}


def test_a_damaged_store_is_named(tmp_path, monkeypatch):
    (tmp_path / "mlflow.db").write_text("not a database " * 20)
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{tmp_path}/mlflow.db")
    with pytest.raises(plugdx.UserError, match=r"mlflow\.db.*not a database"):
        Run("plugdx", "run")


@pytest.mark.parametrize("listening", [False, True], ids=["refusing", "silent"])
def test_a_dead_server_stops_training_at_once_and_its_password_is_not_shown(
    cli, quick_config, tmp_path, monkeypatch, listening
):
    monkeypatch.setattr(_store, "_ANSWER_SECONDS", 1)
    (tmp_path / "fever.yaml").write_text(yaml.safe_dump(quick_config))
    with socket.socket() as dead:
        dead.bind(("127.0.0.1", 0))
        if listening:
            dead.listen()
        place = f"127.0.0.1:{dead.getsockname()[1]}"
        monkeypatch.setenv("MLFLOW_TRACKING_URI", f"http://nurse:{quote('s3cret@')}@{place}")
        status, _, errors = cli("train", tmp_path / "fever.yaml", "--out", tmp_path / "fever")
    assert status == 2
    assert f"{place}: the server does not answer" in errors
    assert "s3cret" not in errors and "nurse" not in errors
    assert not (tmp_path / "fever").exists()


@pytest.mark.parametrize("carry", [shutil.move, shutil.copytree])
def test_a_moved_or_copied_project_reads_and_writes_its_own_files(
    carry, modn_model, tmp_path, monkeypatch
):
    def publish(project):
        monkeypatch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{project}/mlflow.db")
        with Run("plugdx", "run") as run:
            run.describe({"seed": 1}, "digest")
            run.log_model(plugdx_runtime.load(modn_model.folder), "fever")

    publish(old := tmp_path / "old é")
    carry(old, new := tmp_path / "new é")
    left = sorted(old.rglob("*"))
    publish(new)
    assert sorted(old.rglob("*")) == left
    shutil.rmtree(old, ignore_errors=True)
    for version in (1, 2):
        assert plugdx.load(f"models:/fever/{version}").manifest == modn_model.manifest
    assert len(list(new.glob("mlruns/*/*/artifacts/config.yaml"))) == 2


def test_a_store_that_was_moved_alone_goes_on_using_its_files(modn_model, tmp_path, monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{tmp_path}/project/mlflow.db")
    with Run("plugdx", "run") as run:
        run.log_model(plugdx_runtime.load(modn_model.folder), "fever")
    shutil.move(tmp_path / "project" / "mlflow.db", tmp_path)
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{tmp_path}/mlflow.db")
    assert plugdx.load("models:/fever/1").labels == modn_model.labels
    shutil.rmtree(tmp_path / "project")
    with pytest.raises(plugdx.UserError, match="mlruns"):
        plugdx.load("models:/fever/1")
