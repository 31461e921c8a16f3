"""Consultations at the demo's synthetic clinic, where tests are ordered on suspicion."""

import warnings

import numpy as np
import pandas as pd
import pytest

import plugdx
import plugdx_runtime
from plugdx._model.replay import Replay
from plugdx.models import open_model
from plugdx.records import read_records
from plugdx_plugins.datasets._examples.clinic import CONFIG, synthetic_visits
from plugdx_runtime import DataWarning, UserError

CHILD = {"convulsions": "no", "age": 14, "diarrhoea": "no"}
QUICK = ["folds=2", "training.min_steps=80", "answer_decoder=null"]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder, visits = tmp_path_factory.mktemp("clinic"), synthetic_visits(1800)
    visits[:1200].to_csv(folder / "clinic.csv", index=False)
    visits[1200:].to_csv(folder / "clinic_test.csv", index=False)
    (folder / "clinic.yaml").write_text(CONFIG, encoding="utf-8")
    return folder


@pytest.fixture(scope="module")
def clinic(folder):
    return plugdx.train(folder / "clinic.yaml", folder / "model")


def consulted(model, answers, **keys):
    visit = model.consult(**keys)
    for question, value in answers.items():
        visit.answer(question, value)
    return visit


def rise(model, gaps):
    """In the mean chance of dehydration, if the untested get a glucose that says nothing."""
    visits = synthetic_visits(600).query("glucose != glucose")
    before, after = (model.predict(v, gaps=gaps) for v in (visits, visits.assign(glucose=5.0)))
    return after["p_dehydration"].mean() - before["p_dehydration"].mean()


def test_a_normal_result_moves_only_the_reading_that_learns_from_the_asking(clinic):
    assert rise(clinic, "informative") > 0.07
    assert abs(rise(clinic, "ignored")) < 0.025


def test_a_consultation_ignores_gaps_unless_told_otherwise(clinic):
    edge, record = plugdx_runtime.load(clinic.folder), {**CHILD, "glucose": 5}
    assert consulted(clinic, record).prediction == edge.predict([record], gaps="ignored")[0]
    assert consulted(edge, record, gaps="informative").prediction == edge.predict([record])[0]
    with pytest.raises(UserError, match="'informative' or 'ignored'"):
        edge.consult(gaps="both")


@pytest.mark.parametrize(
    ("answers", "label", "truth"),
    [  # by Bayes' rule, from the rates of the simulation
        ({}, "dehydration", 0.12),
        ({"diarrhoea": "yes"}, "dehydration", 0.102 / (0.102 + 0.132)),
        ({"diarrhoea": "yes", "glucose": 5}, "dehydration", 0.102 / (0.102 + 0.132)),
        ({"malaria_test": "negative"}, "malaria", 0.0148 / (0.0148 + 0.7565)),
        ({"malaria_test": "positive"}, "malaria", 0.1972 / (0.1972 + 0.0315)),
    ],
)
def test_probabilities_are_true_part_of_the_way(clinic, answers, label, truth):
    assert consulted(clinic, answers).probabilities[label] == pytest.approx(truth, abs=0.08)


def test_a_gain_is_the_mutual_information_and_none_comes_from_the_asking(clinic):
    joint = np.array([[0.12 * 0.85, 0.12 * 0.15], [0.88 * 0.15, 0.88 * 0.85]])
    truth = (joint * np.log(joint / np.outer(joint.sum(axis=1), joint.sum(axis=0)))).sum()
    gains = clinic.consult().gains()
    assert gains["diarrhoea"] == pytest.approx(truth, rel=0.25)
    assert gains["glucose"] < 0.005


def test_required_questions_come_first_and_hold_a_consultation_open(clinic):
    visit = clinic.consult()
    assert visit.suggest()[:2] == ["convulsions", "age"]
    for question in visit.suggest()[1:]:
        visit.skip(question)
    assert (visit.suggest(), visit.done) == (["convulsions"], False)
    visit.answer("convulsions", "no")
    assert visit.done


def test_a_clear_case_is_done_before_the_questions_run_out(clinic):
    child = CHILD | {"malaria_test": "positive", "temperature": 39.6, "cough": "no"}
    child |= {"breathing_rate": 35, "sunken_eyes": "no", "chest_indrawing": "no", "oxygen": 97}
    visit = clinic.consult()
    while not visit.done:
        visit.answer(question := visit.suggest()[0], child[question])
    assert "glucose" in visit.suggest()
    assert visit.prediction["labels"] == "malaria"


def test_a_danger_answer_that_training_never_saw_is_taken_and_raises_an_alert(clinic):
    with warnings.catch_warnings(action="error"):
        visit = consulted(clinic, {**CHILD, "convulsions": "yes", "oxygen": 89})
    assert visit.alerts == ["convulsions", "oxygen"]
    assert "convulsions" not in visit.suggest()
    visit.answer("convulsions", "no")
    assert visit.alerts == ["oxygen"]


def test_an_impossible_number_is_refused(clinic):
    visit = consulted(clinic, CHILD)
    with pytest.raises(UserError, match="'temperature': the value must be at least 30 and at most"):
        visit.answer("temperature", 375)
    assert visit.answers == CHILD


def test_a_model_without_the_reading_warns_of_its_selective_questions(folder, tmp_path):
    overrides = [*QUICK[:2], "gaps=informative"]
    model = plugdx.train(folder / "clinic.yaml", tmp_path / "model", overrides=overrides)
    with pytest.warns(DataWarning, match="who was asked 'malaria_test', 'oxygen', 'glucose'"):
        model.consult()
    with pytest.raises(UserError, match="cannot ignore gaps"):
        model.predict(synthetic_visits(5), gaps="ignored")


def test_with_random_gaps_the_readings_agree_on_usual_records(modn_config, make_visits, tmp_path):
    make_visits(300, seed=2).to_csv(path := tmp_path / "visits.csv", index=False)
    model = plugdx.train(modn_config, tmp_path / "model", overrides=[*QUICK, f"data.train={path}"])
    visits = make_visits(100, seed=3).dropna()
    one, other = (model.predict(visits, gaps=gaps) for gaps in ("informative", "ignored"))
    assert other["p_dx_malaria"].tolist() == pytest.approx(one["p_dx_malaria"].tolist(), abs=1e-5)


def test_the_reading_survives_an_export_in_8_bits(clinic, cli, tmp_path):
    assert (
        cli("export", clinic.folder, "--format", "onnx", "--int8", "--out", tmp_path / "e")[0] == 0
    )
    exported = plugdx.load(tmp_path / "e")
    ours, theirs = (consulted(model, {**CHILD, "glucose": 5}) for model in (clinic, exported))
    assert theirs.probabilities == pytest.approx(ours.probabilities, abs=0.01)
    assert theirs.gains() == pytest.approx(ours.gains(), abs=0.01)


def test_a_replay_asks_what_a_consultation_asks_and_stops_where_it_does(clinic):
    stored, visits = open_model(clinic).reading_gaps("ignored"), synthetic_visits(12)
    replayed = Replay(stored, read_records(stored.read(visits, {}), stored.schema)).until_done()
    for child, mask in zip(visits.to_dict("records"), replayed, strict=True):
        visit, asked = clinic.consult(), set()
        while not visit.done:
            asked.add(question := visit.suggest()[0])
            visit.answer(question, child[question])
            if question not in visit.answers:
                visit.skip(question)
        assert asked == set(np.array(stored._engine.coder.order)[mask])


def test_a_certificate_for_consultations_is_earned_and_checked_by_replaying(
    clinic, folder, tmp_path
):
    test = folder / "clinic_test.csv"
    whole, led = (
        plugdx.certify(clinic, test, tmp_path / str(on), risk=0.3, consultations=on)
        for on in (False, True)
    )
    certificate = led.manifest["certificate"]
    assert (certificate["consultations"], certificate["gaps"]) == (True, "ignored")
    assert "a replay cannot show" in certificate["assumption"]
    assert certificate["observed_error"] > whole.manifest["certificate"]["observed_error"]
    with pytest.warns(DataWarning):
        metrics = plugdx.evaluate(led, test, tmp_path / "report", resamples=0)
    assert metrics["certificate"]["observed_error"] == certificate["observed_error"]
    replay = metrics["questions_asked"]
    assert (metrics["gaps"], replay["gaps"]) == ("informative", "ignored")
    midway = replay["asked"].index(7)  # both orders open with the required and danger questions
    assert replay["suggested"]["brier"][midway] < replay["random"]["brier"][midway] - 0.01
    assert replay["done"]["mean_asked"] < 11
    assert replay["done"]["auroc"] > replay["suggested"]["auroc"][-1] - 0.015


@pytest.mark.filterwarnings("ignore::plugdx.DataWarning")
def test_the_reading_survives_a_site_that_never_tests_and_has_news(clinic, tmp_path):
    site = synthetic_visits(300).drop(columns="glucose").rename(columns={"malaria": "mal"})
    site["rash"] = site["measles"] = (site.index % 5 == 0).astype(int)
    site.to_csv(tmp_path / "site.csv", index=False)
    targets = ["mal", "pneumonia", "dehydration", "measles"]
    data = {"type": "table", "train": str(tmp_path / "site.csv"), "id": "visit", "targets": targets}
    config = {"data": data, "mapping": {"mal": "malaria"}, "folds": 2, "answer_decoder": None}
    plugdx.adapt(clinic.folder, {**config, "training": {"min_steps": 40}}, tmp_path / "adapted")
    adapted = plugdx.load(tmp_path / "adapted")
    assert adapted.manifest["schema"]["names"]["mal"] == "Malaria"
    assert consulted(adapted, {"convulsions": "yes"}).alerts == ["convulsions"]
    before, after = (consulted(adapted, {"diarrhoea": "yes", **x}) for x in ({}, {"glucose": 5}))
    assert after.probabilities == pytest.approx(before.probabilities, abs=0.1)
    assert adapted.consult().gains()["rash"] > 0.3


def saved(record):
    return {**record, "plugdx_gaps": "ignored", "plugdx_time": "2026-03-01T10:00"}


def test_a_saved_consultation_keeps_its_reading_among_other_records(clinic):
    edge, record = plugdx_runtime.load(clinic.folder), {**CHILD, "glucose": 5}
    informative, ignored = (edge.predict([record], gaps=x)[0] for x in ("informative", "ignored"))
    assert informative["p_dehydration"] > ignored["p_dehydration"] + 0.02
    assert edge.predict([record, saved(record)], strict=True) == [informative, ignored]
    assert edge.predict([saved(record)], gaps="informative") == [informative]
    table = clinic.predict(pd.DataFrame([record, saved(record)]))
    assert table.p_dehydration.tolist() == [informative["p_dehydration"], ignored["p_dehydration"]]


def test_a_response_is_marked_as_saved_by_its_tag(clinic):
    edge, tag = plugdx_runtime.load(clinic.folder), {"system": "urn:plugdx:gaps", "code": "ignored"}
    items = [{"linkId": "glucose", "answer": [{"valueDecimal": 5}]}]
    response = {"resourceType": "QuestionnaireResponse", "meta": {"tag": [tag]}, "item": items}
    with warnings.catch_warnings(action="ignore"):
        (found,) = edge.predict([response])
    expected = edge.predict([{"glucose": 5}], gaps="ignored")[0]
    assert found["p_dehydration"] == expected["p_dehydration"]


@pytest.mark.filterwarnings("ignore::plugdx.DataWarning")
def test_a_file_of_saved_consultations_is_certified_and_monitored_as_such(clinic, tmp_path, cli):
    visits = pd.DataFrame(map(saved, synthetic_visits(1800)[1200:].to_dict("records")))
    certified = plugdx.certify(clinic, visits, tmp_path / "certified", risk=0.35)
    assert certified.manifest["certificate"]["gaps"] == "ignored"
    visits.assign(glucose=visits.glucose.fillna(5.0)).to_csv(tmp_path / "v.csv", index=False)
    assert (
        "unanswered"
        not in cli("monitor", clinic.folder, tmp_path / "v.csv", "--out", tmp_path / "w")[1]
    )


@pytest.mark.filterwarnings("ignore::plugdx.DataWarning")
@pytest.mark.parametrize("glucose", [5.0, np.nan])
def test_other_habits_of_testing_stop_predict_until_a_reading_is_chosen(
    clinic, cli, tmp_path, glucose
):
    visits = synthetic_visits(300).assign(glucose=glucose)
    visits.to_csv(path := tmp_path / "visits.csv", index=False)
    status, _, errors = cli("predict", clinic.folder, path, "--out", out := tmp_path / "out.csv")
    assert (status, out.exists()) == (2, False)
    assert all(x in errors for x in ("'glucose'", "--gaps ignored", "--gaps informative"))
    assert cli("predict", clinic.folder, path, "--out", out, "--gaps", "informative")[0] == 0
    with pytest.raises(UserError, match='gaps="ignored"'):
        plugdx_runtime.load(clinic.folder).predict(visits.to_dict("records"))
    assert len(clinic.predict(visits.assign(plugdx_gaps="ignored"))) == 300


@pytest.mark.filterwarnings("ignore::plugdx.DataWarning")
def test_a_fine_tuned_model_expects_the_habits_of_its_new_site(clinic, tmp_path):
    visits = synthetic_visits(900)
    visits["glucose"] = visits["glucose"].fillna(5.0)
    targets = ["malaria", "pneumonia", "dehydration"]
    data = {"type": "table", "train": visits[:600], "id": "visit", "targets": targets}
    config = {"data": data, "folds": 2, "gaps": "informative", "answer_decoder": None}
    adapted = plugdx.adapt(clinic, config, tmp_path / "adapted")
    rates = {q["name"]: q["answer_rate"] for q in adapted.manifest["schema"]["questions"]}
    assert rates["glucose"] == 1
    found = adapted.predict(visits[600:])["p_dehydration"].mean()
    assert found == pytest.approx(visits["dehydration"][600:].mean(), abs=0.05)


def test_the_usual_habits_and_a_few_records_never_stop_predict(clinic):
    visits = synthetic_visits(1800)[1200:]
    assert all(len(clinic.predict(visits[start : start + 20])) for start in range(0, 600, 20))
    assert len(clinic.predict(visits[:5].assign(glucose=5.0))) == 5


@pytest.mark.filterwarnings("ignore::plugdx.DataWarning")
def test_the_shares_of_a_saved_consultation_sum_to_its_own_probability(clinic):
    visit = pd.DataFrame([saved({**CHILD, "glucose": 5})])
    shares = clinic.explain(visit, "dehydration")
    total = shares.attrs["baseline"] + shares.sum(axis=1)[0]
    assert total == pytest.approx(clinic.predict(visit).p_dehydration[0], abs=1e-5)
