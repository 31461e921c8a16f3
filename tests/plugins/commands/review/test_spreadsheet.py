import shutil

import openpyxl
import pandas as pd
import pytest

import plugdx
from plugdx._model.folder import write_manifest

pytestmark = pytest.mark.filterwarnings("ignore::plugdx.DataWarning")
BOTH = "There is lobar pneumonia. There is pleural effusion."


@pytest.fixture
def read_back(cli, tmp_path):
    """Queue every record in a workbook, type each id's decision there, and read it back."""

    def run(model, records, decisions):
        folder = shutil.copytree(model.folder, tmp_path / "model", dirs_exist_ok=True)
        write_manifest(folder, {**model.manifest, "cutoff": 0.0})
        data, queue, out = (tmp_path / name for name in ("data.csv", "queue.xlsx", "reviewed.csv"))
        records.to_csv(data, index=False)
        assert cli("predict", folder, data, "--out", tmp_path / "p.csv", "--queue", queue)[0] == 0
        book = openpyxl.load_workbook(queue)
        header, *rows = book.active.rows
        for row in rows:
            cell = row[[cell.value for cell in header].index("decision")]
            assert cell.number_format == "@"
            cell.value = decisions.get(row[1].value)
        book.save(queue)
        _, _, errors = cli("review", folder, queue, "--out", out)
        return pd.read_csv(out, dtype=str, na_filter=False) if out.exists() else errors

    return run


def test_each_way_to_write_a_decision_gives_the_labels_and_the_rejected(deeptag_model, read_back):
    typed = {"a": " OK", "b": "none", "c": "Otitis, effusion", "d": "ok; -effusion; +fracture"}
    notes = pd.DataFrame({"id": [*typed, "undecided"], "text": BOTH})
    reviewed = read_back(deeptag_model, notes, typed).set_index("id")
    assert reviewed[["labels", "plugdx_rejected"]].T.to_dict("list") == {
        "a": ["effusion|pneumonia", ""],
        "b": ["", "effusion|pneumonia"],
        "c": ["effusion|otitis", "pneumonia"],
        "d": ["fracture|pneumonia", "effusion"],
    }
    assert set(reviewed.text) == {BOTH}


@pytest.mark.parametrize("cell", ["pnemonia", "ok; otitis", "none; +otitis", "-otitis", ";"])
def test_an_unclear_decision_names_its_cell_and_nothing_is_written(deeptag_model, read_back, cell):
    notes = pd.DataFrame({"id": ["a", "b"], "text": BOTH})
    assert "row 3, column 'decision'" in read_back(deeptag_model, notes, {"a": "ok", "b": cell})


def test_a_note_too_long_for_one_cell_comes_back_whole(deeptag_model, read_back):
    long = " ".join(f"word{number}" for number in range(5000))
    notes = pd.DataFrame({"id": ["a", "b"], "text": [long, BOTH]})
    reviewed = read_back(deeptag_model, notes, {"a": "none", "b": "ok"})
    assert dict(zip(reviewed.id, reviewed.text, strict=True)) == {"a": long, "b": BOTH}


def test_a_questionnaires_decisions_train_and_none_of_our_columns_is_a_question(
    modn_model, modn_config, make_visits, read_back, tmp_path
):
    visits = make_visits(6, seed=3)
    reviewed = read_back(modn_model, visits, dict.fromkeys(visits.child, "dx_malaria"))
    assert reviewed[["dx_malaria", "dx_pneumonia"]].values.tolist() == [["1", "0"]] * 6
    files = [modn_config["data"]["train"], str(tmp_path / "reviewed.csv")]
    quick = {"gaps": "informative", "members": [{"training": {"epochs": 2, "min_steps": 0}}]}
    config = modn_config | quick | {"data": modn_config["data"] | {"train": files}}
    manifest = plugdx.train(config, tmp_path / "again").manifest
    assert [q["name"] for q in manifest["schema"]["questions"]] == [*visits.columns[1:6]]


def test_the_final_file_of_a_questionnaire_has_the_records_that_were_never_queued(
    modn_model, make_visits, read_back, cli, tmp_path
):
    visits = make_visits(3, seed=3)
    read_back(modn_model, visits, {visits.child[1]: "dx_malaria"})
    flags = ("--out", tmp_path / "reviewed.csv", "--final", tmp_path / "final.csv")
    assert cli("review", modn_model.folder, tmp_path / "data.csv", *flags)[0] == 0
    final = pd.read_csv(tmp_path / "final.csv")
    assert final.plugdx_status.tolist() == ["automatic", "reviewed", "automatic"]
    assert final.loc[1, ["dx_malaria", "dx_pneumonia"]].tolist() == [1, 0]


def test_a_queue_holds_sure_notes_unless_the_lead_lets_them_skip(coder, cli, tmp_path):
    notes = pd.DataFrame({"id": ["a", "b"], "text": [BOTH, "There is lobar pneumonia."]})
    notes.to_csv(data := tmp_path / "data.csv", index=False)
    command = ("predict", coder.folder, data, "--out", tmp_path / "p.csv", "--queue")
    assert "--skip-sure would let 1" in cli(*command, every := tmp_path / "every.csv")[1]
    assert "That loses" in cli(*command, some := tmp_path / "some.csv", "--skip-sure")[1]
    assert [sorted(pd.read_csv(path).id) for path in (every, some)] == [["a", "b"], ["a"]]


def test_a_queue_itself_is_never_taken_for_labels(deeptag_model, read_back, cli, tmp_path):
    read_back(deeptag_model, pd.DataFrame({"id": ["a"], "text": BOTH}), {"a": "none"})
    queue, out = tmp_path / "queue.xlsx", tmp_path / "report"
    status, _, errors = cli("evaluate", deeptag_model.folder, queue, "--out", out)
    assert (status, "plugdx review" in errors) == (2, True)
