import re
import subprocess
import sys
import tomllib
import zipfile
from pathlib import Path

import pytest
from pandas import DataFrame, read_csv

import plugdx
import plugdx_runtime
from plugdx._cli import main

KINDS = (
    "encoder",
    "decoder",
    "estimator",
    "loss",
    "abstention",
    "correction",
    "dataset",
    "outcome",
    "input",
    "exporter",
    "command",
)
FLAGS = {f"my_{kind}": ["--kind", kind] for kind in KINDS}
FLAGS["Mean-Words2"] = ["--kind", "encoder", "--text"]


@pytest.fixture(scope="module")
def packages(tmp_path_factory, pip_install):
    """A scaffold of each kind under ``source``, all installed in ``site``."""
    root = tmp_path_factory.mktemp("scaffolds")
    for name, flags in FLAGS.items():
        assert main(["plugins", "new", name, *flags, "--out", str(root / "source" / name)]) == 0
    pip_install(root / "site", *(root / "source").iterdir())
    return root


@pytest.fixture
def installed(packages, on_path):
    with on_path(packages / "site"):
        yield packages / "source"


def test_each_scaffold_passes_its_own_tests_with_none_skipped(installed):
    command = [sys.executable, "-m", "pytest", "-v", "-p", "no:cacheprovider"]
    done = subprocess.run(command, cwd=installed, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout
    assert "SKIPPED" not in done.stdout
    assert set(re.findall(r"^([\w-]+)/tests/.* PASSED", done.stdout, re.MULTILINE)) == set(FLAGS)


def test_scaffolds_of_every_kind_make_one_model_that_learns(installed, cli, tmp_path):
    config = {kind: f"my_{kind}" for kind in ("encoder", "decoder", "abstention", "correction")}
    config |= {"pipeline": "modn", "data": "my_dataset", "losses": ["my_loss"], "folds": 2}
    model = plugdx.train(config | {"answer_decoder": None}, tmp_path / "model")
    assert model.manifest["scores"]["held_out"]["auroc"] > 0.8
    visits = DataFrame({"temperature": [40, 36.5], "cough": ["yes", "no"]})
    assert model.predict(visits)["labels"].tolist() == ["pneumonia", ""]

    assert cli("export", model.folder, "--format", "my_exporter", "--out", tmp_path / "out")[0] == 0
    zipfile.ZipFile(tmp_path / "out" / "model.zip").extractall(tmp_path / "unpacked")
    assert plugdx_runtime.load(tmp_path / "unpacked").labels == ["pneumonia"]


def test_the_text_scaffold_learns_to_code_notes(installed, deeptag_config, tmp_path):
    model = plugdx.train({**deeptag_config, "encoder": "Mean-Words2"}, tmp_path / "model")
    assert model.manifest["scores"]["held_out"]["auroc"] > 0.8


def test_a_scaffold_asks_no_index_for_anything_at_run_time(packages):
    project = tomllib.loads((packages / "source" / "my_loss" / "pyproject.toml").read_text())
    assert project["project"]["dependencies"] == []


def test_scaffolds_are_written_in_the_style_of_the_project(packages):
    config = ["--no-cache", "--config", Path(__file__).parents[3] / "pyproject.toml"]
    for action in (["check", "--ignore", "I001"], ["format", "--check"]):
        subprocess.run(
            [sys.executable, "-m", "ruff", *action, *config, packages / "source"], check=True
        )


def test_the_working_folder_can_be_the_root_if_it_holds_only_hidden_files(
    cli, tmp_path, monkeypatch
):
    (tmp_path / ".git").mkdir()
    monkeypatch.chdir(tmp_path)
    assert cli("plugins", "new", "here", "--kind", "loss", "--out", ".")[0] == 0
    assert (tmp_path / "src" / "plugdx_here" / "loss.py").is_file()


@pytest.mark.parametrize(
    ("arguments", "saying"),
    [
        (["../up", "--kind", "loss"], "cannot name a plugin"),
        (['a"b', "--kind", "loss"], "cannot name a plugin"),
        (["2fast", "--kind", "loss"], "cannot name a plugin"),
        (["bce", "--kind", "loss"], "plugdx already has the loss 'bce'"),
        (["runtime", "--kind", "loss"], "plugdx_runtime is already installed"),
        (["mine", "--kind", "loss", "--text"], "--text is for --kind encoder"),
    ],
)
def test_a_bad_request_is_refused_and_writes_nothing(cli, tmp_path, arguments, saying):
    status, _, errors = cli("plugins", "new", *arguments, "--out", tmp_path / "new")
    assert status == 2 and saying in errors
    assert not any(tmp_path.iterdir())


def test_a_folder_with_work_in_it_is_left_alone(cli, tmp_path):
    (tmp_path / "README.md").write_text("mine")
    status, _, errors = cli("plugins", "new", "mine", "--kind", "loss", "--out", tmp_path)
    assert status == 2 and "new or empty folder" in errors
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


def test_the_scaffolded_command_counts_answers(installed, cli, modn_model, make_visits, tmp_path):
    (visits := make_visits(50, seed=3)).to_csv(data := tmp_path / "visits.csv", index=False)
    assert cli("my_command", modn_model.folder, data, "--out", tmp_path / "counts.csv")[0] == 0
    counts = read_csv(tmp_path / "counts.csv", index_col="question")["answers"]
    assert counts["rdt"] == visits["rdt"].notna().sum() < 50
