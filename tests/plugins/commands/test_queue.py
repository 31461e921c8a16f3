import re
import shutil

import pandas as pd
import pytest

from plugdx._model.folder import write_manifest


@pytest.fixture
def queued(cli, tmp_path):
    """Predictions and their queue, from a copy of a model with a cut-off."""

    def run(model, records, cutoff):
        folder = shutil.copytree(model.folder, tmp_path / "model")
        write_manifest(folder, {**model.manifest, "cutoff": cutoff})
        data, out, queue = (tmp_path / f"{name}.csv" for name in ("data", "out", "queue"))
        records.to_csv(data, index=False)
        status, _, errors = cli("predict", folder, data, "--out", out, "--queue", queue)
        assert status == 0
        return *(pd.read_csv(path, keep_default_na=False) for path in (out, queue)), errors

    return run


def test_the_queue_holds_the_abstained_records_riskiest_first(modn_model, make_visits, queued):
    predictions, queue, _ = queued(modn_model, make_visits(80, seed=1), 0.2)
    expected = predictions[predictions.abstain].sort_values("risk", ascending=False)
    assert 0 < len(queue) < 80
    assert queue.child.tolist() == expected.child.tolist()
    assert queue.row.tolist() == (expected.index + 2).tolist()
    assert f"dx_malaria {expected.p_dx_malaria.iloc[0]:.0%}" in queue.suggestions[0]


def test_a_visits_evidence_is_the_answers_that_raised_its_label(modn_model, queued):
    visit = {"child": "c", "temp": 38, "age": 30, "cough": "no", "rdt": "pos", "noise": 0}
    _, queue, _ = queued(modn_model, pd.DataFrame([visit]), 0.0)
    assert queue.evidence[0].startswith("dx_malaria: rdt = pos")
    assert "dx_pneumonia" not in queue.evidence[0]


def test_a_notes_evidence_is_quoted_and_an_empty_note_comes_first(deeptag_model, queued):
    notes = pd.DataFrame({"id": ["a", "b"], "text": ["Seen today. There is lobar pneumonia.", ""]})
    _, queue, _ = queued(deeptag_model, notes, 0.0)
    assert queue.id.tolist() == ["b", "a"]
    assert queue["flags"][0] == "no_input"
    assert queue.evidence[1].startswith("pneumonia: “")
    assert "lobar" in queue.evidence[1]


def test_a_code_that_rests_on_a_denial_says_so_and_quotes_the_denial(literal_coder, queued):
    notes = pd.DataFrame({"id": ["a"], "text": ["Seen today. There is no lobar pneumonia."]})
    _, queue, _ = queued(literal_coder, notes, 0.0)
    assert re.match(r"pneumonia \d+% \(only denied\) \|", queue.suggestions[0])
    assert queue.evidence[0] == "pneumonia: “There is no [lobar pneumonia].” (denied)"


def test_without_a_cutoff_the_queue_is_empty_and_says_why(modn_model, make_visits, queued):
    _, queue, errors = queued(modn_model, make_visits(10, seed=1), None)
    assert queue.empty
    own = ["row", "child", "risk", "labels", "suggestions", "evidence", "flags", "decision"]
    assert list(queue) == [*own, "temp", "age", "cough", "rdt", "noise"]
    assert "plugdx certify" in errors


def test_a_file_of_no_records_gives_an_empty_queue(modn_model, make_visits, queued):
    assert queued(modn_model, make_visits(10)[:0], 0.2)[1].empty


@pytest.mark.parametrize("name", ["data.csv", "out.csv", "queue.pdf"])
def test_a_bad_name_for_the_queue_writes_nothing(modn_model, make_visits, tmp_path, cli, name):
    make_visits(10).to_csv(data := tmp_path / "data.csv", index=False)
    before, flags = data.read_bytes(), ("--out", tmp_path / "out.csv", "--queue", tmp_path / name)
    status, _, error = cli("predict", modn_model.folder, data, *flags)
    assert (status, list(tmp_path.iterdir()), data.read_bytes()) == (2, [data], before)
    assert name in error
