import pandas as pd
import pytest

import plugdx
from plugdx._workflows.review.file import Decisions, reviewing

pytestmark = pytest.mark.filterwarnings("ignore::plugdx.DataWarning")


@pytest.fixture(scope="module")
def notes(make_notes):
    return make_notes(30, seed=7)


def finish(session, note, accepted=None):
    given = [x["label"] for x in note["suggestions"] if x["assigned"]]
    accepted = given if accepted is None else accepted
    decisions = Decisions(accepted=accepted, rejected={*given} - {*accepted}, finished=True)
    session.decide(note["key"], note["version"], decisions)


def work_through(session, skipped=()):
    seen = []
    while (note := session.next(skipped).get("note")) and note["key"] not in skipped:
        finish(session, note)
        seen.append(note)
    return seen


def test_the_riskiest_come_first_and_wholly_sure_notes_never(coder, review, notes):
    predicted = plugdx.load(coder.folder).predict(notes).set_index("id")
    open_ = predicted[(predicted.sure != predicted.labels) | (predicted.labels == "")]
    with review(notes) as session:
        seen = [note["id"] for note in work_through(session)]
    assert 0 < len(seen) < len(notes) and {*seen} == {*open_.index}
    assert (predicted.risk[seen].diff().dropna() < 1e-6).all()


def test_drawn_notes_come_with_no_code_accepted_and_measure_the_automatic_ones(review, reviewed):
    notes = pd.DataFrame({"id": [*"abcdefgh"], "text": "There is lobar pneumonia."})
    with review(notes, audit=0.5) as session:
        for accepted in ([], None, None, None):
            note = session.next()["note"]
            assert note["decisions"]["accepted"] == ()
            finish(session, note, accepted)
        assert "3 of 4 automatic codes" in session.next()["audit"]
    assert (
        reviewed()[["plugdx_audit", "plugdx_automatic"]].values.tolist() == [["1", "pneumonia"]] * 4
    )


def test_skipping_a_drawn_note_holds_back_the_later_ones(review, notes, reviewed):
    with review(notes, audit=1) as session:
        finish(session, session.next()["note"])
        assert work_through(session, skipped=(session.next()["note"]["key"],)) == []
    assert len(reviewed()) == 1


def test_a_larger_draw_is_the_same_whatever_was_reviewed_before(review, notes, reviewed, out):
    def drawn(*shares):
        out.unlink(missing_ok=True)
        for share in shares:
            with review(notes, audit=share) as session:
                work_through(session)
        return {*reviewed().query("plugdx_audit == '1'").index}

    assert len(at_once := drawn(0.5)) == 15
    assert drawn(0.1, 0.5) == at_once


def test_one_review_at_a_time_writes_a_file_and_no_other_file_is_replaced(
    coder, review, notes, out
):
    with (
        review(notes),
        pytest.raises(plugdx.UserError, match="another review"),
        reviewing(out, coder),
    ):
        pass
    notes.to_csv(out, index=False)
    with pytest.raises(plugdx.UserError, match="not from a review"), review(notes) as session:
        session.next()


@pytest.mark.parametrize(
    ("decisions", "cause"),
    [
        ({"accepted": ["mange"]}, "no 'mange'"),
        ({"accepted": ["otitis"], "rejected": ["otitis"]}, "contradict"),
        ({"accepted": ["otitis"], "spans": [("otitis", "not in the note")]}, "words of the note"),
    ],
)
def test_an_impossible_decision_is_refused(review, notes, decisions, cause):
    with review(notes) as session, pytest.raises(plugdx.UserError, match=cause):
        note = session.next()["note"]
        session.decide(note["key"], note["version"], Decisions(**decisions))
