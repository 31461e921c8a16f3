from datetime import date, timedelta

import pandas as pd
import pytest

from plugdx import DataWarning, UserError
from plugdx._model.replay import Replay
from plugdx.models import open_model
from plugdx.records import read_records


def test_no_consultation_asks_what_does_not_apply_and_each_asks_all_that_does(
    odk_model, submissions
):
    for record in submissions(25, seed=2).to_dict("records"):
        visit, asked = odk_model.consult(), set()
        while open_ := visit.suggest():
            assert not any(pd.isna(record[name]) for name in open_)
            visit.answer(open_[0], record[open_[0]])
            asked.add(open_[0])
        unasked = {"surname", "years", "initial", "bmi", "dx_malaria", "instanceID"}
        assert asked == {name for name, cell in record.items() if not pd.isna(cell)} - unasked


def test_an_opener_gets_credit_for_what_lies_behind_it(odk_model):
    visit = odk_model.consult()
    visit.answer("fever", "yes")
    assert visit.suggest()[0] == "days"
    visit.answer("days", 8)
    assert visit.suggest()[0] == "chills"


def test_a_correction_sets_aside_the_answers_that_depended_on_it(odk_model):
    visit, fresh = odk_model.consult(), odk_model.consult()
    for name, value in {"fever": "yes", "days": 8, "chills": "yes", "signs": ["rash"]}.items():
        visit.answer(name, value)
    assert visit.answers["signs/pale"] == "0"
    before = visit.probabilities
    visit.answer("fever", "no")
    fresh.answer("fever", "no")
    assert (visit.answers, visit.flags) == ({"fever": "no"}, [])
    assert visit.probabilities == fresh.probabilities
    assert {"days", "chills"} <= visit.set_aside.keys()
    with pytest.warns(DataWarning, match=r"'days' does not apply.*'fever'"):
        fresh.answer("days", 3)
    visit.answer("fever", "yes")
    assert visit.probabilities == before


def test_a_calculation_is_worked_out_or_given_directly(odk_model):
    worked, given = odk_model.consult(), odk_model.consult()
    worked.answer("weight", 81)
    assert not {"bmi", "snores"} & set(worked.suggest())
    worked.answer("height", 160)
    given.answer("bmi", 31.6)
    assert "snores" in worked.suggest() and "snores" in given.suggest()
    given.answer("weight", 81)
    given.answer("height", 160)
    assert worked.probabilities == given.probabilities


def test_a_date_is_asked_for_in_place_of_the_age_that_is_worked_out_from_it(odk_model):
    worked, given = odk_model.consult(), odk_model.consult()
    assert "born" in worked.suggest() and "years" not in worked.suggest()
    worked.answer("born", f"{date.today() - timedelta(20 * 365 + 50)}")
    given.answer("years", 20)
    assert worked.probabilities == given.probabilities
    assert worked.suggest() == given.suggest()
    with pytest.raises(UserError, match="2026-01-31"):
        worked.answer("born", "03/04/2005")
    with pytest.raises(UserError, match="whole number"):
        worked.answer("days", 2.5)


def test_a_skipped_question_is_a_blank_to_those_behind_it(odk_model):
    visit = odk_model.consult()
    visit.answer("years", 20)
    assert "pregnant" not in visit.suggest()
    visit.skip("sex")
    visit.skip("fever")
    assert "pregnant" in visit.suggest() and "days" not in visit.suggest()


def test_a_choice_that_training_never_saw_can_be_given(odk_model):
    visit = odk_model.consult()
    visit.answer("years", 20)
    visit.answer("sex", "Non dit")
    assert visit.answers["sex"] == "10"
    assert "pregnant" in visit.suggest()
    with pytest.raises(UserError, match="'signs' has no choice 'rsah'"):
        visit.answer("signs", "rsah")


def test_a_multiple_choice_is_asked_as_one_and_may_have_no_tick(odk_model):
    visit = odk_model.consult()
    visit.answer("fever", "yes")
    assert [name for name in visit.suggest() if "signs" in name] == ["signs"]
    assert "signs" in visit.gains()
    visit.answer("signs", [])
    assert not {"signs", "itch"} & set(visit.suggest())
    visit.answer("signs", "Skin rash")
    assert "itch" in visit.suggest()
    visit.retract("signs")
    assert visit.answers == {"fever": "yes"}


def test_a_replay_asks_what_the_record_answers_and_nothing_else(odk_model, submissions):
    stored = open_model(odk_model)
    replay = Replay(stored, read_records(stored.read(submissions(30, seed=3), {}), stored.schema))
    *_, asked = replay.steps("random")
    assert replay.unanswered(asked) == 0
    expected = submissions(30, seed=3).loc[:, "years":"card"].drop(columns="bmi").notna()
    assert asked.sum(axis=1).tolist() == expected.sum(axis=1).tolist()


def test_a_replay_works_an_age_out_from_the_record_s_dates(odk_model, submissions):
    stored, frame = open_model(odk_model), submissions(10, seed=4)
    dated = frame.drop(columns="years").assign(plugdx_today=f"{date.today()}")
    replay = Replay(stored, read_records(stored.read(dated, {}), stored.schema))
    *_, asked = replay.steps("random")
    coded = stored._engine.code(replay.answering(asked).columns, len(frame))
    assert coded.answers[:, 0].tolist() == frame["years"].tolist()
