"""Evaluating a coder on files as hospitals hold them."""

import json

import pytest

import plugdx
from plugdx._records.outcomes import outcome_of
from plugdx.models import open_model, read_labelled
from plugdx_plugins.commands.evaluate.flow import _in_use


@pytest.fixture(scope="module")
def notes(make_notes):
    return make_notes(60, seed=9)


@pytest.fixture(scope="module")
def rows(notes):
    return notes.assign(labels=notes["labels"].str.split("|")).explode("labels")


def test_one_row_for_each_code_gives_the_same_records(deeptag_model, notes, rows):
    def digest(data, assigned=None):
        return read_labelled(open_model(deeptag_model), data, {}, None, assigned)[1].digest

    assert len(rows) > len(notes)
    assert digest(rows) == digest(notes[["id", "text"]], rows[["id", "labels"]]) == digest(notes)


def test_a_folder_and_its_codes_get_map_and_recall_by_frequency(
    cli, deeptag_model, notes, rows, tmp_path
):
    for note in notes.itertuples():
        (tmp_path / f"{note.id}.txt").write_text(note.text, encoding="utf-8")
    codes = rows[["id", "labels"]].to_csv(index=False) + f"{notes.id[0]},gout\n"
    (tmp_path / "codes.csv").write_text(codes)
    flags = "--assigned", tmp_path / "codes.csv", "--resamples", 0, "--out", tmp_path / "report"
    status, output, _ = cli("evaluate", deeptag_model.folder, tmp_path, *flags)
    assert status == 0 and "MAP" in output
    metrics = json.loads((tmp_path / "report" / "metrics.json").read_bytes())
    assert metrics["records"] == 60 and 0.95 < metrics["map"] < 1
    bands = metrics["recall_by_frequency"]
    assert bands["0"] == {"positives": 1, "recall": 0}
    assert bands["50+"]["positives"] == (rows["labels"] != "").sum()
    assert "Precision at 3" in (tmp_path / "report" / "report.html").read_text(encoding="utf-8")
    predicted = plugdx.load(deeptag_model.folder).predict(tmp_path)
    assert sorted(predicted["id"]) == sorted(notes["id"])


def test_a_listed_code_that_nothing_has_or_gets_is_left_out_of_the_labels(deeptag_model, notes):
    model = open_model(deeptag_model.folder)
    _, records = read_labelled(model, notes[:1].assign(labels="gout"), {})
    model.manifest["data"]["train"]["positives"] = {"otitis": 3}
    scored = model.scored(records)
    scored.assigned[:] = [label == "fracture" for label in scored.labels]
    assert _in_use(model, outcome_of(model.schema), scored).labels == ["fracture", "otitis", "gout"]
