"""The third-party package in examples/, from pip install to a prediction where it is absent."""

import importlib.util
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
import yaml
from mlflow import MlflowClient

import plugdx
import plugdx_runtime

EXAMPLE = Path(__file__).parents[3] / "examples" / "plugdx-gated"
QUICK = {"answer_decoder": None, "folds": 1, "training": {"epochs": 20}}


@pytest.fixture(scope="module")
def example_site(tmp_path_factory, pip_install):
    pip_install(site := tmp_path_factory.mktemp("site"), EXAMPLE)
    return site


@pytest.fixture(scope="module")
def model(example_site, on_path, modn_config, tmp_path_factory):
    """Trained with the package, which is gone by the time a test sees the model."""
    config = modn_config | QUICK | {"encoder": "gated", "losses": [{"type": "focal", "gamma": 1.5}]}
    with on_path(example_site):
        model = plugdx.train(
            config, tmp_path_factory.mktemp("models") / "gated", register="outside"
        )
    assert importlib.util.find_spec("plugdx_gated") is None
    return model


def test_its_own_tests_pass(example_site, on_path):
    command = [sys.executable, "-m", "pytest", "-p", "no:cacheprovider"]
    with on_path(example_site):
        done = subprocess.run(command, cwd=EXAMPLE, capture_output=True, text=True)
    assert done.returncode == 0 and "skipped" not in done.stdout, done.stdout


def test_it_learns(model):
    assert model.manifest["scores"]["held_out"]["auroc"] > 0.8


def test_the_manifest_and_the_run_record_it(model):
    used = {(p["name"], p["package"], p["version"]) for p in model.manifest["plugins"]}
    assert {("gated", "plugdx-gated", "0.1.0"), ("focal", "plugdx-gated", "0.1.0")} <= used
    run = MlflowClient().get_run(model.manifest["run"])
    assert run.info.status == "FINISHED"
    assert all(word in str(run.data.params) for word in ("gated", "focal", "1.5"))


def test_it_predicts_alike_in_every_form_where_the_package_is_absent(
    model, cli, make_visits, tmp_path
):
    visits = make_visits(30, seed=1)
    visits.to_csv(file := tmp_path / "visits.csv", index=False)
    expected = pytest.approx(model.predict(visits)["p_dx_malaria"].tolist(), abs=1e-4)
    assert cli("export", model.folder, "--format", "onnx", "--out", tmp_path / "onnx")[0] == 0
    for source in (model.folder, tmp_path / "onnx", "models:/outside/1"):
        assert cli("predict", source, file, "--out", tmp_path / "out.csv")[0] == 0
        assert pd.read_csv(tmp_path / "out.csv")["p_dx_malaria"].tolist() == expected
    edge = plugdx_runtime.load(tmp_path / "onnx").predict(visits.to_dict("records"))
    assert [record["p_dx_malaria"] for record in edge] == expected
    assert cli("evaluate", model.folder, file, "--out", tmp_path / "report")[0] == 0


def test_adapting_names_the_package_and_works_once_it_is_there(
    model, cli, modn_config, example_site, on_path, tmp_path
):
    (config := tmp_path / "site.yaml").write_text(yaml.safe_dump(modn_config))
    arguments = "adapt", model.folder, config, "--strategy", "fine-tune", "--out", tmp_path / "new"
    status, _, errors = cli(*arguments)
    assert status == 2 and "install the package plugdx-gated" in errors
    assert not (tmp_path / "new").exists()
    with on_path(example_site):
        assert cli(*arguments)[0] == 0


def test_encoders_mix_by_name_then_pattern_then_kind(example_site, on_path, modn_config, tmp_path):
    encoders = {"numeric": "additive", "temp": "mlp", "r*": "gated", "categorical": "additive"}
    with on_path(example_site):
        model = plugdx.train(
            modn_config | QUICK | {"encoder": "gated", "encoders": encoders}, tmp_path / "m"
        )
    placed = model.manifest["network"]["members"][0]["encoders"]
    assert {p["part"]["type"]: p["questions"] for p in placed} == {
        "mlp": ["temp"],
        "gated": ["rdt"],
        "additive": ["age", "cough", "noise"],
    }
    assert model.manifest["scores"]["held_out"]["auroc"] > 0.8


def test_every_question_can_be_given_away_by_kind(example_site, on_path, modn_config, tmp_path):
    config = modn_config | QUICK | {"encoders": {"numeric": "gated", "categorical": "mlp"}}
    with on_path(example_site):
        model = plugdx.train(config | {"training": {"min_steps": 40}}, tmp_path / "model")
    for member in model.manifest["network"]["members"]:
        assert [placed["part"]["type"] for placed in member["encoders"]] == ["gated", "mlp"]
    assert model.manifest["scores"]["held_out"]["auroc"] > 0.8
