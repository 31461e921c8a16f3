import json
import pickle
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from mlflow import MlflowClient

import plugdx
from plugdx.models import open_model
from plugdx_plugins.commands.monitor.expected import expected
from plugdx_plugins.commands.monitor.flow import watched
from plugdx_plugins.commands.monitor.watch import Watch

pytestmark = pytest.mark.filterwarnings("ignore::plugdx.DataWarning")
LABELS = ["dx_malaria", "dx_pneumonia"]
FORMAT_1 = Path(__file__).parents[3] / "format_1"


def check(model, records, by=None, reference=None):
    return watched(open_model(model), records, by, reference, {})


def said(metrics):
    return [f"{x['subject']}: {x['finding']}" for x in metrics["changes"] if x["alarm"]]


@pytest.fixture
def visits(make_visits):
    return make_visits(300, seed=5).drop(columns=LABELS)


@pytest.fixture(scope="module")
def certified(modn_model, make_visits, tmp_path_factory):
    out = tmp_path_factory.mktemp("certified")
    return plugdx.certify(modn_model, make_visits(1500, seed=1), out, precision=0.85)


def test_batches_from_the_training_source_seldom_raise_an_alarm(certified, make_visits):
    alarms = [check(certified, make_visits(200, seed))["alarms"] for seed in range(10, 30)]
    assert sum(map(bool, alarms)) <= 1


def test_a_fall_in_the_share_of_records_with_a_sure_label_is_an_alarm(certified, make_visits):
    visits = make_visits(600, seed=6).drop(columns=LABELS)
    unsure = visits[(certified.predict(visits)["sure"] == "").to_numpy()]
    assert "sure" not in check(certified, visits)["alarms"]
    assert "sure" in check(certified, unsure)["alarms"]


def test_a_changed_unit_is_said_in_a_sentence_and_the_status_is_1(
    modn_model, visits, cli, tmp_path
):
    visits.to_csv(data := tmp_path / "new.csv", index=False)
    assert cli("monitor", modn_model.folder, data, "--out", tmp_path / "out")[0] == 0
    visits.assign(age=visits.age / 2).to_csv(data, index=False)
    status, printed, _ = cli("monitor", modn_model.folder, data, "--out", tmp_path / "out")
    sentence = f"median {visits.age.median() / 2:g}, was "
    assert status == 1
    assert f"age: {sentence}" in printed
    assert sentence in (tmp_path / "out/report.html").read_text(encoding="utf-8")
    assert json.loads((tmp_path / "out/metrics.json").read_bytes())["alarms"][0] == "age"


@pytest.mark.parametrize(
    ("fault", "sentence"),
    [
        (lambda x: x.drop(columns="rdt"), "rdt: the column is missing"),
        (lambda x: x.assign(rdt=None), "rdt: unanswered in 100%"),
        (lambda x: x.replace({"rdt": {"pos": "P"}}), "rdt: an answer that was rare or unknown"),
        (lambda x: x.assign(cough=x.cough.map({"yes": "no", "no": "yes"})), "cough: "),
    ],
)
def test_a_broken_question_is_named_first(modn_model, visits, fault, sentence):
    assert said(check(modn_model, fault(visits)))[0].startswith(sentence)


def test_a_small_change_that_matters_ranks_above_a_large_one_that_does_not(modn_model, visits):
    changed = visits.assign(noise=visits.noise + 1.5, temp=visits.temp + 1)
    first, second, *_ = check(modn_model, changed)["changes"]
    assert (first["names"], second["names"]) == (["temp"], ["noise"])
    assert first["moved"] < second["moved"]


def test_cut_notes_and_another_language_are_told_apart(deeptag_model, make_notes):
    notes = make_notes(200, seed=5).drop(columns="labels")
    assert check(deeptag_model, notes)["alarms"] == []
    cut = check(deeptag_model, notes.assign(text=notes.text.str[:25]))
    assert any(sentence.startswith("text: median 25 characters") for sentence in said(cut))
    foreign = check(deeptag_model, notes.assign(text=notes.text.str[::-1]))
    assert said(foreign)[0].startswith("text: median 0% of the words known")


def test_predict_warns_once_of_a_gross_shift_alone(modn_model, visits, cli, tmp_path):
    for shift, warnings in ((0.3, 0), (60, 1)):
        visits.assign(temp=visits.temp + shift).to_csv(data := tmp_path / "new.csv", index=False)
        errors = cli("predict", modn_model.folder, data, "--out", tmp_path / "out.csv")[2]
        assert errors.count("is far from the records") == errors.count("temp: median") == warnings


def test_a_model_of_format_1_takes_a_reference(make_visits, visits, cli, tmp_path):
    make_visits(400).to_csv(reference := tmp_path / "train.csv", index=False)
    visits.assign(age=visits.age / 2).to_csv(data := tmp_path / "new.csv", index=False)
    command = "monitor", FORMAT_1 / "modn", data, "--out", tmp_path / "out"
    status, _, errors = cli(*command)
    assert (status, "Give --reference" in errors) == (2, True)
    status, printed, _ = cli(*command, "--reference", reference)
    assert (status, "age: median" in printed) == (1, True)
    assert check(FORMAT_1 / "modn", visits, reference=reference)["alarms"] == []


def test_an_older_coder_takes_a_reference_too(make_notes):
    notes, reference = make_notes(200, seed=5), make_notes(200, seed=6)
    assert check(FORMAT_1 / "deeptag", notes, reference=reference)["alarms"] == []
    cut = notes.assign(text=notes.text.str[:25])
    assert check(FORMAT_1 / "deeptag", cut, reference=reference)["alarms"][0] == "text"


def test_a_reference_file_makes_a_known_change_the_new_normal(modn_model, make_visits):
    before, now = (make_visits(300, seed).eval("age = age / 2") for seed in (5, 6))
    assert check(modn_model, now.drop(columns=LABELS), reference=before)["alarms"] == []


def test_the_certificate_s_error_is_that_of_predict(certified, make_visits):
    visits = make_visits(1000, seed=5)
    sure = certified.predict(visits).sure.str.get_dummies()[LABELS].to_numpy() == 1
    followed = check(certified, visits)["certificate"]
    assert (followed["covered"], followed["broken"]) == (sure.sum(), False)
    assert followed["observed_error"] == pytest.approx(1 - visits[LABELS].to_numpy()[sure].mean())


def test_labels_alone_break_the_certificate_and_the_dates_say_when(
    certified, make_visits, tmp_path
):
    visits = make_visits(1200, seed=5)
    visits["seen"] = pd.date_range("2026-01-01", "2026-06-30", len(visits))
    visits.loc[visits.seen >= "2026-05-01", "dx_malaria"] = 0
    shuffled = visits.sample(frac=1, random_state=0)
    metrics = plugdx.monitor(certified, shuffled, tmp_path, by="seen")
    assert metrics["alarms"] == ["precision", "certificate/precision"]
    assert "beyond chance by 2026-05-" in metrics["certificate"]["verdict"]
    assert "certify again" in metrics["certificate"]["verdict"]
    assert [x["name"] for x in metrics["periods"] if x["alarms"]] == ["2026-05", "2026-06"]
    assert "<img" in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_one_patient_s_many_records_cannot_break_the_certificate(certified, make_visits):
    visits = make_visits(300, seed=5)
    wrong = visits[certified.predict(visits).sure != ""][:1].assign(dx_malaria=0, dx_pneumonia=0)
    followed = check(certified, pd.concat([visits, *[wrong] * 100]))["certificate"]
    assert (followed["records"], followed["broken"]) == (300, False)


def test_a_fault_in_one_month_is_found_by_period(modn_model, make_visits):
    visits = make_visits(2400, seed=5).drop(columns=LABELS)
    visits["seen"] = pd.date_range("2025-01-01", "2026-12-31", len(visits)).strftime("%d/%m/%Y")
    visits.loc[visits.seen.str.endswith("03/2026"), "temp"] += 1.5
    assert check(modn_model, visits)["alarms"] == []
    found = check(modn_model, visits, "seen")["changes"][0]
    assert (found["names"], found["periods"]) == (["temp"], ["2026-03"])
    assert days_apart(found["since"], "2026-03-01") <= 3 >= days_apart(found["until"], "2026-03-31")
    assert f"from about {found['since']} to {found['until']}; it has ended" in found["finding"]


def days_apart(first, second):
    return abs((pd.Timestamp(first) - pd.Timestamp(second)).days)


def dated(make_visits, count, last):
    visits = make_visits(count, seed=5).drop(columns=LABELS)
    return visits.assign(seen=pd.date_range("2026-01-01", last, count).normalize())


def test_the_day_of_a_change_is_estimated_from_few_records_a_month(modn_model, make_visits):
    visits = dated(make_visits, 480, "2026-06-30")
    visits.loc[visits.seen >= "2026-03-10", "age"] /= 12
    found = check(modn_model, visits, "seen")["changes"][0]
    assert (found["names"], found["until"]) == (["age"], None)
    assert days_apart(found["since"], "2026-03-10") <= 2
    assert f"(since about {found['since']}). That looks like years for months" in found["finding"]


def test_a_fault_that_came_back_is_not_said_to_have_ended(modn_model, make_visits):
    visits = dated(make_visits, 900, "2026-06-30")
    visits.loc[visits.seen.dt.month.isin([2, 3, 6]), "rdt"] = None
    found = check(modn_model, visits, "seen")["changes"][0]
    assert found["until"] is None
    assert re.search(r"from about 2026-0[12]-.. to 2026-0[34]-.., since about", found["finding"])


def test_a_last_month_of_nine_wrong_records_raises_an_alarm(modn_model, make_visits):
    visits = dated(make_visits, 489, "2026-06-30").fillna({"temp": 38})
    visits.loc[480:, "seen"] = pd.date_range("2026-07-01", periods=9)
    assert "not checked by themselves: 2026-07" in check(modn_model, visits, "seen")["warnings"][0]
    visits.loc[480:, "temp"] = visits.temp * 1.8 + 32
    found = check(modn_model, visits, "seen")["changes"][0]
    assert (found["alarm"], found["names"], found["since"]) == (True, ["temp"], "2026-07-01")
    assert "median" not in found["finding"]


def test_sound_batches_with_dates_seldom_raise_an_alarm(modn_model, make_visits):
    days = pd.date_range("2026-01-01", "2026-03-31", 240)
    batches = (make_visits(240, seed).assign(seen=days) for seed in range(30, 50))
    assert sum(bool(check(modn_model, batch, "seen")["alarms"]) for batch in batches) <= 1


def test_a_share_in_another_unit_is_counted(modn_model, visits):
    visits = visits.fillna({"temp": 38})
    visits.loc[:113, "temp"] = visits.temp * 1.8 + 32
    (sentence,) = (
        x for x in said(check(modn_model, visits)) if "unanswered" not in x and x[:4] == "temp"
    )
    assert re.match(r"temp: 38% are over 4\d.*median is 100.*Fahrenheit for Celsius", sentence)


def test_impossible_answers_are_told_from_an_empty_column(modn_model, visits, tmp_path):
    bounded = plugdx.amend(modn_model, {"questions": {"temp": {"max": 45}}}, tmp_path / "bounded")
    found = said(check(bounded, visits.assign(temp=visits.temp * 10)))
    assert re.match(
        r"temp: 100% are over 45, which is impossible; their median is 3[78]\d", found[0]
    )
    assert "divided by 10" in found[0]
    assert not any("unanswered" in sentence for sentence in found)
    assert said(check(bounded, visits.assign(temp=None)))[0].startswith("temp: unanswered in 100%")


@pytest.mark.parametrize(
    ("dates", "cause"),
    [
        (["01/02/2026", "03/02/2026"], "the day or the month first"),
        (["2026-01-02", "soon"], "'soon' is no date"),
        ([None, None], "holds no date"),
    ],
)
def test_dates_are_never_guessed(modn_model, visits, dates, cause):
    with pytest.raises(plugdx.UserError, match=cause):
        check(modn_model, visits.assign(seen=dates * 150), "seen")


def test_only_the_random_audit_of_a_review_counts(deeptag_model, make_notes):
    reviewed = make_notes(200, seed=5).assign(plugdx_audit=np.arange(200) < 60)
    reviewed.loc[~reviewed.plugdx_audit, "text"] = "Illegible."
    metrics = check(deeptag_model, reviewed)
    assert (metrics["labelled"], metrics["alarms"]) == (60, [])
    assert metrics["warnings"][0].startswith("140 reviewed records were left out")


def test_notes_that_await_their_codes_are_suspected(deeptag_model, make_notes):
    notes = make_notes(200, seed=5)
    assert check(deeptag_model, notes.assign(labels=""))["alarms"] == []
    notes.loc[100:, "labels"] = ""
    assert "not yet coded" in check(deeptag_model, notes)["warnings"][0]


def test_mlflow_gets_the_figures_and_no_cell(certified, visits, tmp_path):
    marked = visits.assign(child="secret-" + visits.child, rdt="secret answer")
    plugdx.monitor(certified, marked, tmp_path / "out")
    client, run = MlflowClient(), certified.manifest["run"]
    logged = client.get_run(run).data
    assert logged.metrics["monitoring/records"] == 300
    assert logged.tags["monitoring.alarms"].startswith("rdt")
    files = [*Path(client.download_artifacts(run, "monitoring", tmp_path)).rglob("*.*")]
    assert {file.name for file in files} == {"metrics.json", "report.html"}
    assert "secret" not in str(logged) + "".join(f.read_text(encoding="utf-8") for f in files)


def test_what_is_kept_does_not_grow_with_the_records(certified, make_visits):
    model = open_model(certified)
    watch, kept = Watch(model, expected(model, None, {}), None), []
    for seed in range(10, 20):
        watch.add(model.read(make_visits(600, seed), {}))
        followed = {name: x for name, x in vars(watch.follower).items() if name != "_model"}
        kept.append(len(pickle.dumps([*watch.tallies.values(), followed | {"totals": None}])))
    assert watch.counts["labelled"] == 6000
    assert kept[-1] - kept[2] < 4200  # less than a byte for each further record


def consulted(model, visits, most):
    """The records of consultations of at most ``most`` questions, with their labels."""
    records = []
    for answers in visits.astype(object).where(visits.notna(), None).to_dict("records"):
        visit = model.consult()
        for _ in range(most):
            if visit.done:
                break
            if (answer := answers[question := visit.suggest()[0]]) is None:
                visit.skip(question)
            else:
                visit.answer(question, answer)
        records.append(visit.record | {label: answers[label] for label in LABELS})
    return pd.DataFrame(records)


@pytest.fixture(scope="module")
def short(modn_model, make_visits):
    return consulted(modn_model, make_visits(600, seed=5), most=2)


def test_short_saved_consultations_raise_no_alarm(certified, short):
    metrics = check(certified, short)
    assert (metrics["alarms"], metrics["certificate"]) == ([], None)
    assert "600 records are saved consultations" in metrics["warnings"][0]


def test_a_wrong_unit_shows_in_saved_consultations(modn_model, make_visits):
    """Everybody is asked for their age, though some skip it, and half for their temperature."""
    saved = make_visits(300, seed=5).assign(plugdx_gaps="ignored")
    saved["plugdx_skipped"] = np.where(saved.age.isna(), "age", "")
    saved["temp"] = (saved.temp * 1.8 + 32).where(saved.index % 2 == 0)
    assert set(check(modn_model, saved.assign(age=saved.age / 2))["alarms"]) == {"age", "temp"}


def test_saved_consultations_are_compared_in_full_with_earlier_ones(modn_model, short):
    earlier, later = short[:300], short[300:].drop(columns=LABELS)
    assert check(modn_model, later, reference=earlier)["alarms"] == []
    ill = later[modn_model.predict(later).p_dx_malaria.to_numpy() > 0.5]
    assert "p_dx_malaria" in check(modn_model, ill, reference=earlier)["alarms"]


def test_a_trend_draws_no_share_of_which_both_counts_are_hidden(modn_model, make_visits):
    visits = make_visits(480, seed=5).drop(columns=LABELS)
    visits["day"] = [f"2026-{1 + row // 80:02}-{1 + row % 28:02}" for row in range(480)]
    visits["cough"] = ["yes"] * 9 + ["no"] * 3 + [None] * 68 + ["yes"] * 400
    metrics = check(modn_model, visits, by="day")
    (trend,) = (x for x in metrics["trends"] if x["measure"] == "'yes'" and x["subject"] == "cough")
    assert (trend["days"][0], set(trend["values"])) == ("2026-02-01", {1.0})


def test_a_certificate_for_consultations_is_not_tested_on_those_that_were_cut_short(
    modn_model, make_visits, tmp_path
):
    model = plugdx.certify(
        modn_model, make_visits(150, seed=1), tmp_path / "m", risk=0.5, consultations=True
    )
    visits = make_visits(100, seed=5)
    whole, cut = consulted(model, visits[:60], most=9), consulted(model, visits[60:], most=1)
    metrics = check(model, pd.concat([whole, cut], ignore_index=True))
    assert (whole.plugdx_skipped != "").any() and metrics["certificate"]["records"] == 60
    assert any("leaves out 40 saved consultations" in x for x in metrics["warnings"])
