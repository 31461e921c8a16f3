"""Which notes a coder is given, and which decisions are taken."""

import re

import pandas as pd
import pytest

import plugdx
from plugdx_plugins.commands.review.decisions import Decisions
from plugdx_plugins.commands.review.skipping import Skipping

pytestmark = pytest.mark.filterwarnings("ignore::plugdx.DataWarning")


@pytest.fixture(scope="module")
def notes(make_notes):
    return make_notes(30, seed=7)


@pytest.fixture
def work_through(finish):
    def worked(session, until=None):
        seen = []
        while (note := session.next("Ana").get("note")) and note["key"] != until:
            finish(session, note)
            seen.append(note["id"])
        return seen

    return worked


def test_a_promise_of_precision_lets_no_note_skip_review(coder, review, notes, work_through):
    risks = plugdx.load(coder.folder).predict(notes).set_index("id").risk
    with review(notes) as session:
        promise, seen = session.progress()["promise"], work_through(session)
    assert promise.startswith("At least 90%") and promise.endswith("every note is reviewed.")
    assert sorted(seen) == sorted(notes.id)
    assert (risks[seen].diff().dropna() < 1e-6).all()


def test_sure_notes_skip_review_when_the_lead_asks(coder, review, notes, work_through):
    predicted = plugdx.load(coder.folder).predict(notes).set_index("id")
    open_ = predicted[(predicted.sure != predicted.labels) | (predicted.labels == "")]
    with review(notes, skip_sure=True) as session:
        promise, seen = session.progress()["promise"], work_through(session)
    assert 0 < len(seen) < len(notes) and {*seen} == {*open_.index}
    assert re.search(rf"{len(notes) - len(seen)} notes skip review .* loses .* true code", promise)


def test_the_lead_is_told_of_missed_codes_that_the_model_does_not_know(coder, changed_coder):
    """Half of the true codes were missed in the certificate's notes, so each note lacks one."""
    observed = {"observed_precision": 1.0, "observed_recall": 0.5}
    model = changed_coder(
        sure=0.5, most_sure=1, certificate=coder.manifest["certificate"] | observed
    )
    table = model.read(pd.DataFrame({"text": ["There is lobar pneumonia."] * 20}), {})
    (skipping := Skipping(model)).count(table, model.run(model.inputs(table), 20).columns())
    assert (
        skipping.offer()
        == "--skip-sure would let 20 notes skip review, and lose about 20 true codes."
    )


@pytest.mark.parametrize(("error", "queued"), [("record", 0), ("label", 2)])
def test_only_a_certificate_for_whole_records_lets_notes_skip_review(
    coder, changed_coder, review, error, queued
):
    certificate = coder.manifest["certificate"] | {"cutoff": 1.0, "error": error}
    notes = pd.DataFrame({"id": [*"ab"], "text": "There is lobar pneumonia."})
    with review(notes, model=changed_coder(cutoff=1.0, certificate=certificate)) as session:
        assert (session.progress()["queued"], session.progress()["automatic"]) == (
            queued,
            2 - queued,
        )


def test_drawn_notes_come_with_no_code_accepted_and_measure_the_automatic_ones(
    review, reviewed, finish
):
    notes = pd.DataFrame({"id": [*"abcdefgh"], "text": "There is lobar pneumonia."})
    with review(notes, audit=0.5, skip_sure=True) as session:
        for accepted in (["otitis"], None, None, None):
            note = session.next("Ana")["note"]
            assert note["decisions"]["accepted"] == ()
            finish(session, note, accepted)
        audit = session.next("Ana")["audit"]
    assert "3 of 4 automatic codes" in audit and "found 1 codes that the model missed" in audit
    origins = reviewed()[["plugdx_audit", "plugdx_automatic"]].values.tolist()
    assert origins == [["1", "pneumonia"]] * 4


def test_skipping_a_drawn_note_holds_back_the_later_ones(review, notes):
    with review(notes, audit=1) as session:
        key = session.next("Ana")["note"]["key"]
        assert session.skip("Ana", key)["note"]["key"] == key
        assert session.next("Ben")["note"]["key"] != key


def test_a_larger_draw_is_the_same_whatever_was_reviewed_before(
    review, notes, reviewed, out, work_through
):
    def drawn(*shares):
        for path in out.parent.glob(f"{out.name}*"):
            path.unlink()
        for share in shares:
            with review(notes[:12], audit=share) as session:
                work_through(session)
        return {*reviewed().query("plugdx_audit == '1'").index}

    assert len(at_once := drawn(0.5)) == 6
    assert drawn(0.1, 0.5) == at_once


@pytest.mark.parametrize(
    ("decisions", "cause"),
    [
        ({"accepted": ["mange"]}, "no 'mange'"),
        ({"accepted": ["otitis"], "rejected": ["otitis"]}, "contradict"),
        ({"accepted": ["otitis"], "spans": [("otitis", "is", "text", 0)]}, "words of the note"),
    ],
)
def test_an_impossible_decision_is_refused(review, notes, decisions, cause):
    with review(notes) as session, pytest.raises(plugdx.UserError, match=cause):
        note = session.next("Ana")["note"]
        session.decide("Ana", note["key"], note["version"], Decisions(**decisions))
