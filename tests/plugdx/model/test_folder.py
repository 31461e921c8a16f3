import errno
from pathlib import Path

import pytest

from plugdx import DataWarning, UserError
from plugdx._model.folder import replacing, write_manifest


def write(out, name):
    with replacing(out) as folder:
        (folder / name).write_text(name)
        write_manifest(folder, {"format_version": 1})


def names(folder):
    return sorted(path.name for path in folder.iterdir())


@pytest.fixture
def out(tmp_path):
    write(tmp_path / "model", "old.json")
    return tmp_path / "model"


@pytest.mark.parametrize("failure", [KeyboardInterrupt(), OSError(errno.ENOSPC, "disk full")])
def test_a_failed_write_leaves_the_earlier_folder_and_nothing_else(out, failure):
    with pytest.raises(type(failure)), replacing(out) as folder:
        (folder / "new.json").write_text("half")
        raise failure
    assert names(out) == ["manifest.json", "old.json"]
    assert names(out.parent) == ["model"]


def test_an_interruption_between_the_two_renames_puts_the_earlier_folder_back(out, monkeypatch):
    rename = Path.rename

    def interrupted(path, target):
        if path.name == "new":
            raise KeyboardInterrupt
        return rename(path, target)

    monkeypatch.setattr(Path, "rename", interrupted)
    with pytest.raises(KeyboardInterrupt):
        write(out, "new.json")
    assert names(out) == ["manifest.json", "old.json"]


def test_replacing_keeps_the_user_s_files_and_drops_ours(out):
    (out / "notes.txt").write_text("mine")
    write(out, "new.json")
    assert names(out) == ["manifest.json", "new.json", "notes.txt"]


def test_a_folder_that_is_not_a_model_is_refused(tmp_path):
    (tmp_path / "thesis.tex").write_text("years of work")
    with pytest.raises(UserError, match="not a plugdx model"):
        write(tmp_path, "new.json")
    with pytest.raises(UserError, match="is a file"):
        write(tmp_path / "thesis.tex", "new.json")
    assert names(tmp_path) == ["thesis.tex"]


def test_an_export_never_replaces_a_trained_model(tmp_path):
    write(tmp_path / "model", "weights.safetensors")
    with pytest.raises(UserError, match="is a trained model"):
        write(tmp_path / "model", "index.html")
    assert names(tmp_path / "model") == ["manifest.json", "weights.safetensors"]


@pytest.mark.parametrize("manifest", [None, '{"format_version": 1, "files": []}'])
def test_someone_elses_weights_are_never_replaced(tmp_path, manifest):
    (tmp_path / "weights.safetensors").write_text("a month of training")
    if manifest:
        (tmp_path / "manifest.json").write_text(manifest)
    with pytest.raises(UserError, match="not a plugdx model"):
        write(tmp_path, "weights.safetensors")
    assert (tmp_path / "weights.safetensors").read_text() == "a month of training"


def test_a_users_file_with_the_name_of_a_new_one_is_kept_under_another(out):
    (out / "README.md").write_text("mine")
    with pytest.warns(DataWarning, match="kept as README.kept-"):
        write(out, "README.md")
    assert sorted(path.read_text() for path in out.glob("README*.md")) == ["README.md", "mine"]
