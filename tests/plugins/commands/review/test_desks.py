"""Several coders who share one day."""

import pandas as pd
import pytest

from plugdx import UserError
from plugdx_plugins.commands.review import desks
from plugdx_plugins.commands.review.decisions import Decisions

NOTES = pd.DataFrame({"id": [*"abc"], "text": "There is lobar pneumonia."})


def test_each_coder_gets_another_note_and_keeps_it(review, finish, reviewed):
    with review(NOTES) as session:
        notes = {name: session.next(name)["note"] for name in ("Ana", "Ben", "Cy")}
        assert sorted(note["id"] for note in notes.values()) == [*"abc"]
        assert session.next("BEN")["note"]["id"] == notes["Ben"]["id"]
        assert "note" not in session.next("Di")
        for name, note in notes.items():
            finish(session, note, coder=name)
    assert dict(reviewed().plugdx_reviewed_by) == {x["id"]: name for name, x in notes.items()}


@pytest.mark.parametrize("how", ["closes the page", "walks away"])
def test_an_abandoned_note_returns_with_its_decisions(review, finish, monkeypatch, how):
    with review(NOTES[:1]) as session:
        note = session.next("Ana")["note"]
        session.decide("Ana", note["key"], note["version"], Decisions(accepted=["otitis"]))
        assert "note" not in session.next("Ben")
        if how == "closes the page":
            session.leave("Ana")
        else:
            later = desks.time.monotonic() + desks.PATIENCE + 1
            monkeypatch.setattr(desks.time, "monotonic", lambda: later)
        taken = session.next("Ben")["note"]
        assert taken["decisions"]["accepted"] == ("otitis",)
        assert taken["cautions"][-1].startswith("Ana began this note")
        assert "taken" in finish(session, taken, coder="Ana")
        assert "version" in finish(session, taken, coder="Ben")


def test_back_opens_only_ones_own_notes_also_after_a_restart(review, finish):
    with review(NOTES) as session:
        finish(session, own := session.next("Ana")["note"])
        finish(session, others := session.next("Ben")["note"], coder="Ben")
        assert session.previous("Ana")["note"]["id"] == own["id"]
    with review(NOTES) as session:
        assert session.previous("Ana")["note"]["id"] == own["id"]
        assert "taken" in finish(session, others, coder="Ana")
        for coder, key in (("Ana", own["key"]), ("Cy", None)):
            with pytest.raises(UserError, match="no earlier note"):
                session.previous(coder, key)


def test_back_undoes_a_skip_unless_another_coder_has_taken_the_note(review, finish):
    with review(NOTES) as session:
        first = session.next("Ana")["note"]
        second = session.skip("Ana", first["key"])["note"]
        assert session.previous("Ana", second["key"])["note"]["id"] == first["id"]
        finish(session, first)
        assert session.next("Ana")["note"]["id"] == second["id"]
        third = session.skip("Ana", second["key"])["note"]
        assert session.next("Ben")["note"]["id"] == second["id"]
        assert session.previous("Ana", third["key"])["note"]["id"] == first["id"]
