"""The database of decisions, and the two files that are written from it."""

import shutil
import sqlite3
from contextlib import closing
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pandas as pd
import pytest

import plugdx
from plugdx.models import open_model
from plugdx_plugins.commands.review import results
from plugdx_plugins.commands.review.decisions import Decisions
from plugdx_plugins.commands.review.file import reviewing

pytestmark = pytest.mark.filterwarnings("ignore::plugdx.DataWarning")

HERE = Path(__file__).parent
ONE, TWO = "There is lobar pneumonia.", "There is lobar pneumonia. There is pleural effusion."
NOTES = pd.DataFrame({"id": [*"abc"], "text": TWO})


def test_the_final_file_has_every_note_and_says_what_became_of_it(review, reviewed, finish):
    texts = [TWO, TWO, TWO, ONE, ""]
    notes = pd.DataFrame({"id": [*"abcde"], "text": texts, "ward": "B", "labels": "old"})
    with review(notes, skip_sure=True) as session:
        finish(session, session.next("Ana")["note"], ["otitis"])
        for decisions in (Decisions(unreadable=True), Decisions(accepted=["effusion"])):
            note = session.next("Ben")["note"]
            session.decide("Ben", note["key"], note["version"], decisions)
    final = reviewed("final.csv")
    assert final[["labels", "plugdx_status", "plugdx_reviewed_by"]].T.to_dict("list") == {
        "a": ["otitis", "reviewed", "Ana"],
        "b": ["", "unreadable", "Ben"],
        "c": ["", "unfinished", ""],
        "d": ["pneumonia", "automatic", ""],
        "e": ["", "unreadable", ""],
    }
    assert (final.text.tolist(), {*final.ward}, [*reviewed().index]) == (texts, {"B"}, ["a"])
    assert datetime.now(UTC) - datetime.fromisoformat(final.plugdx_reviewed_at["a"]) < timedelta(
        0, 600
    )


def test_the_final_file_is_neither_trained_on_nor_overwritten(coder, cli, out, reviewed):
    NOTES.to_csv(data := out.with_name("today.csv"), index=False)
    final, command = out.with_name("final.csv"), ("review", coder.folder, data, "--out", out)
    for _ in range(2):
        assert "3 unfinished" in cli(*command, "--final", final, "--no-page")[1]
    assert "would overwrite" in cli(*command, "--final", data, "--no-page")[2]
    assert "not overwritten" in cli("predict", coder.folder, data, "--out", final)[2]
    assert "final file" in cli("evaluate", coder.folder, final, "--out", out.with_name("report"))[2]


def test_an_amended_note_comes_again_and_keeps_only_its_new_decision(review, reviewed, finish, out):
    with review(NOTES[:1]) as session:
        finish(session, session.next("Ana")["note"], ["otitis"])
    amended = NOTES[:1].assign(text=ONE)
    with pytest.warns(plugdx.DataWarning, match="have changed"), review(amended, skip_sure=True):
        pass
    assert reviewed("final.csv").plugdx_status["a"] == "unfinished"
    with review(amended) as session:
        finish(session, session.next("Ana")["note"], ["fracture"])
    assert reviewed()[["text", "labels"]].values.tolist() == [[ONE, "fracture"]]
    with closing(sqlite3.connect(f"{out}.sqlite")) as database:
        history = database.execute("SELECT json_extract(cells, '$.labels') FROM reviewed")
        assert history.fetchall() == [("otitis",), ("fracture",)]


@pytest.mark.parametrize(
    "columns", [{"text": [ONE] * 2}, {"text": [TWO * 3] * 2}, {"text": [ONE, TWO], "id": "Jo"}]
)
def test_notes_that_no_id_tells_apart_are_each_reviewed_once(review, reviewed, finish, columns):
    notes = pd.DataFrame(columns)
    for label in ("otitis", "fracture"):
        with review(notes) as session:
            finish(session, session.next("Ana")["note"], [label])
    assert (
        sorted(reviewed().labels) == sorted(reviewed("final.csv").labels) == ["fracture", "otitis"]
    )


def test_a_large_days_files_wait_and_a_crash_still_loses_nothing(
    review, reviewed, finish, out, monkeypatch
):
    monkeypatch.setattr(results, "_MOMENT", -1)  # as if every writing were slow
    with pytest.raises(KeyboardInterrupt), review(NOTES) as session:
        for _ in range(2):
            finish(session, session.next("Ana")["note"])
        raise KeyboardInterrupt
    assert len(reviewed()) == 1
    with review(NOTES) as session:
        assert session.progress()["finished"] == 2
    written = out.read_bytes()
    out.unlink()
    with review(NOTES):
        pass
    assert (len(reviewed()), out.read_bytes()) == (2, written)


def test_edits_to_the_reviewed_file_are_kept(review, reviewed, finish, out):
    with review(NOTES) as session:
        for _ in range(2):
            finish(session, session.next("Ana")["note"])
        reviewed()[:1].assign(labels="otitis").to_csv(out, sep=";")
        finish(session, session.next("Ana")["note"], ["fracture"])
    assert dict(reviewed().labels) == {"a": "otitis", "c": "fracture"}
    assert reviewed("final.csv").plugdx_status["b"] == "unfinished"


def test_a_file_that_cannot_be_written_is_reported_and_written_later(review, reviewed, finish, out):
    with review(NOTES) as session:
        (final := out.with_name("final.csv")).mkdir()
        finish(session, session.next("Ana")["note"])
        assert "is a folder" in session.progress()["problem"]
        final.rmdir()
    assert reviewed("final.csv").plugdx_status["a"] == "reviewed"


def test_one_review_at_a_time_writes_a_file_and_no_other_file_is_replaced(coder, review, out):
    with review(NOTES), pytest.raises(plugdx.UserError, match="another"), reviewing(out, coder):
        pass
    NOTES.to_csv(out, index=False)
    with pytest.raises(plugdx.UserError, match="not from a review"), review(NOTES):
        pass


def test_an_unfinished_review_of_the_release_before_the_database_resumes(review, reviewed, out):
    """That release wrote these files for synthetic notes, and was killed within the third."""
    shutil.copytree(HERE / "before_sqlite", out.parent, dirs_exist_ok=True)
    before, model = reviewed(), open_model(HERE.parents[2] / "format_2" / "coder")
    with review(out.with_name("today.csv"), audit=1, model=model):
        pass
    with review(out.with_name("today.csv"), audit=1, model=model) as session:
        note = session.next("Ana")["note"]
        assert (session.progress()["finished"], note["id"]) == (2, "n2")
        assert session.previous("Ana")["note"]["id"] == "n3"
        begun = Decisions(**note["decisions"] | {"finished": True})
        session.decide("Ana", note["key"], note["version"], begun)
    after = reviewed()
    assert after.loc[before.index, before.columns].equals(before)
    assert after.loc["n2", ["labels", "plugdx_rejected", "coded_spans"]].tolist() == [
        "pneumonia",
        "otitis",
        '[{"label": "pneumonia", "text": "pneumonia"}]',
    ]
