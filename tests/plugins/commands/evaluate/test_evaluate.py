import base64
import json
import re
import shutil
import warnings
from pathlib import Path
from types import SimpleNamespace
from xml.etree import ElementTree

import mlflow
import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

import plugdx
from plugdx._records.records import read_records
from plugdx._records.splits import folds
from plugdx.data import Question, Schema
from plugdx_plugins.outcomes._classification.audit import audit

pytestmark = pytest.mark.filterwarnings("ignore::plugdx.DataWarning")
ODD = '<b>$x^{$ & "肺炎"</b>'
SECRET = 38.7654


def strictly(path):
    return json.loads(path.read_text(encoding="utf-8"), parse_constant=pytest.fail)


def pictures(page):
    return [base64.b64decode(found).decode() for found in re.findall(r'base64,([^"]+)', page)]


@pytest.fixture(scope="module")
def visits(make_visits):
    visits = make_visits(400, seed=1)
    visits.loc[3, "temp"] = SECRET
    return visits


@pytest.fixture(scope="module")
def report(modn_model, visits, tmp_path_factory):
    out = tmp_path_factory.mktemp("report")
    visits.to_csv(out / "clinic.csv", index=False)
    plugdx.evaluate(modn_model, out / "clinic.csv", out, by="site", consultation=visits.child[3])
    return out


def test_the_metrics_are_those_of_the_models_predictions(report, modn_model, visits):
    metrics, p = strictly(report / "metrics.json"), modn_model.predict(visits).p_dx_malaria
    label, north = metrics["labels"]["dx_malaria"], visits.site == "north"
    assert label["auroc"] == pytest.approx(roc_auc_score(visits.dx_malaria, p))
    for score in ("auroc", "average_precision", "f1", "sensitivity", "specificity", "brier"):
        assert label["intervals"][score][0] < label[score] < label["intervals"][score][1]
    site = metrics["by"]["site"]["north"]["labels"]["dx_malaria"]
    assert site["auroc"] == pytest.approx(roc_auc_score(visits.dx_malaria[north], p[north]))
    assert metrics["risk_coverage"]["area"] < metrics["risk_coverage"]["area_at_random"]
    assert metrics["warnings"] == []


def test_scores_rise_from_chance_to_the_full_ones_as_questions_are_asked(
    report, modn_model, visits
):
    metrics = strictly(report / "metrics.json")
    telling, random = (metrics["questions_asked"][o]["auroc"] for o in ("telling_first", "random"))
    assert telling[0] == random[0] == 0.5
    whole = modn_model.predict(visits, gaps="ignored").filter(regex="^p_")
    full = roc_auc_score(visits[modn_model.labels], whole)
    assert [telling[-1], random[-1]] == pytest.approx([full] * 2, abs=1e-4)
    assert telling[2] > random[2] + 0.03


def test_the_run_gets_metrics_and_plots_but_no_consultation(report, modn_model, tmp_path):
    assert str(SECRET) in pictures((report / "report.html").read_text(encoding="utf-8"))[-1]
    assert str(SECRET) not in (report / "metrics.json").read_text(encoding="utf-8")
    client, run = mlflow.MlflowClient(), modn_model.manifest["run"]
    logged = client.get_run(run).data.metrics["evaluation/clinic/auroc"]
    assert logged == pytest.approx(strictly(report / "metrics.json")["auroc"])
    folder = Path(client.download_artifacts(run, "evaluation/clinic", str(tmp_path)))
    files = {path.name: path.read_text(encoding="utf-8") for path in folder.iterdir()}
    assert files.keys() >= {"metrics.json", "report.html", "calibration.svg", "risk_coverage.svg"}
    assert str(SECRET) not in "".join([*files.values(), *pictures(files["report.html"])])


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium")
def test_a_browser_shows_every_figure_and_fetches_nothing(report):
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        seen = []
        page.on("request", lambda request: seen.append(request.url))
        page.on("console", lambda message: seen.append(message.text))
        page.goto(address := (report / "report.html").as_uri())
        assert seen == [address]
        assert page.evaluate("[...document.images].map(i => i.naturalWidth > 0)") == [True] * 7
        card = page.locator("dl").inner_text()
        for words in ("not an approved medical device", "Intended use", "400 records", "additive"):
            assert words in card


def test_it_warns_of_telling_gaps_and_of_a_question_that_gives_the_label_away(
    modn_model, visits, tmp_path
):
    leaky = visits.assign(noise=visits.dx_malaria * 9 + visits.noise)
    leaky["age"] = leaky.age.fillna(30).mask(leaky.dx_pneumonia == 0)
    with pytest.warns(plugdx.DataWarning) as caught:
        metrics = plugdx.evaluate(modn_model, leaky, tmp_path, resamples=0)
    gaps = {name: found["missingness_auroc"] for name, found in metrics["audit"]["labels"].items()}
    assert gaps == pytest.approx({"dx_malaria": 0.5, "dx_pneumonia": 1}, abs=0.08)
    said = " ".join(str(warning.message) for warning in caught)
    assert "'noise' alone predicts 'dx_malaria' almost perfectly" in said
    assert "may not carry to another" in said


@pytest.mark.parametrize("error", ["record", "label"])
def test_it_says_when_records_contradict_the_certificate(
    modn_model, visits, make_visits, tmp_path, error
):
    model = plugdx.certify(
        modn_model, make_visits(800, seed=2), tmp_path / "m", risk=0.3, error=error
    )
    elsewhere = visits.assign(dx_malaria=1 - visits.dx_malaria)
    broken, chance = plugdx.evaluate(model, elsewhere, tmp_path, resamples=50)["warnings"]
    assert broken.startswith("The certificate does not hold for these records")
    assert "better than chance for 'dx_malaria' (AUROC 0." in chance
    assert "At most 30%" in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_notes_get_a_report_in_which_odd_labels_stay_text(make_notes, tmp_path):
    def renamed(notes):
        return notes.assign(labels=notes.labels.str.replace("otitis", ODD), ward=ODD)

    renamed(make_notes(150)).to_csv(tmp_path / "train.csv", index=False)
    data = {"type": "notes", "train": str(tmp_path / "train.csv")}
    config = {"pipeline": "deeptag", "data": data, "encoder": "terms", "intended_use": ODD}
    model = plugdx.train(config | {"folds": 2}, tmp_path / "model")
    notes = renamed(make_notes(120, seed=2))
    notes = notes[~notes.labels.str.contains("fracture")].reset_index(drop=True)
    notes.loc[0, "labels"] = "gout"
    metrics = plugdx.evaluate(model, notes, tmp_path / "out", by=["ward"], resamples=20)
    page = (tmp_path / "out" / "report.html").read_text(encoding="utf-8")
    assert metrics == strictly(tmp_path / "out" / "metrics.json")
    assert "<b>$" not in page
    assert ODD in "".join(ElementTree.fromstring(pictures(page)[1]).itertext())
    assert "no positives" in page
    assert metrics["labels"]["fracture"]["auroc"] is None
    assert metrics["labels"]["gout"]["sensitivity"] == 0
    assert any("does not know the labels 'gout'" in warning for warning in metrics["warnings"])


def test_it_works_without_the_models_run_and_says_when_it_scores_training_data(
    modn_model, modn_config, tmp_path, monkeypatch, cli
):
    monkeypatch.delenv("MLFLOW_TRACKING_URI")
    monkeypatch.chdir(tmp_path)
    data = modn_config["data"]["train"]
    status, _, errors = cli("evaluate", modn_model.folder, data, "--out", "out", "--resamples", 0)
    assert status == 0
    assert "nothing was logged" in errors
    assert "the model's 'train' data" in errors
    written = sorted(p.name for p in tmp_path.rglob("*"))
    assert written == ["labels.csv", "metrics.json", "out", "report.html"]


def test_a_questionnaire_with_free_text_is_evaluated_and_compared(
    modn_config, make_visits, tmp_path
):
    def with_story(visits):
        return visits.assign(
            story=visits.pop("cough").map({"yes": "coughs a lot", "no": "is calm"})
        )

    with_story(make_visits(200)).to_csv(path := tmp_path / "train.csv", index=False)
    data = {**modn_config["data"], "train": str(path), "text": ["story"]}
    quick = {"decoder": "linear", "answer_decoder": None, "training": {"min_steps": 30}}
    config = {**modn_config, **quick, "data": data, "folds": 1}
    model, visits = plugdx.train(config, tmp_path / "model"), with_story(make_visits(100, seed=1))
    metrics = plugdx.evaluate(model, visits, tmp_path, consultation=visits.child[0], resamples=0)
    curve = metrics["questions_asked"]["random"]["auroc"]
    assert [curve[0], curve[-1]] == pytest.approx([0.5, metrics["auroc"]], abs=0.02)
    compared = plugdx.compare([config], tmp_path / "compared", splits=2).auroc
    assert compared.notna().all()
    assert (compared.filter(like="baseline") > 0.8).all()  # only the story tells of a cough


def test_one_record_with_an_unknown_label_is_enough(modn_model, visits, tmp_path):
    one = pd.concat([visits[:1].assign(dx_malaria=np.nan), visits[1:2].filter(regex="^(?!dx)")])
    with warnings.catch_warnings():
        warnings.simplefilter("error", RuntimeWarning)
        metrics = plugdx.evaluate(modn_model, one, tmp_path, by="site", resamples=10)
    assert (metrics["records"], metrics["unlabelled"], metrics["auroc"]) == (1, 1, None)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--by", "sight"], "'sight'"),
        (["--consultation", "nobody"], "no record whose 'child' is 'nobody'"),
        (["--patient", "person"], "'person'"),
        (["--resamples", "-1"], "resamples is -1"),
    ],
)
def test_a_mistake_is_named_and_leaves_nothing(modn_model, report, tmp_path, cli, flags, message):
    out = tmp_path / "out"
    status, _, error = cli(
        "evaluate", modn_model.folder, report / "clinic.csv", "--out", out, *flags
    )
    assert status == 2
    assert message in error
    assert not out.exists()


def test_the_gaps_of_epoct_predict_its_diagnoses(real_data):

    frame = pd.read_csv(real_data / "epoct" / "epoct.csv", index_col="child")
    labels = tuple(frame.filter(like="dxfinal_"))
    questions = tuple(Question(name=c, kind="categorical") for c in frame if c not in labels)
    schema = Schema(questions=questions, labels=labels)
    records = read_records(frame, schema)
    gaps = SimpleNamespace(
        folds=folds(records, 5, 0),
        answers=frame[[]],
        answered=frame.drop(columns=[*labels]).notna().to_numpy(),
    )
    found = audit(gaps, schema, dict(zip(labels, records.targets.T, strict=True)))
    assert found["missingness_auroc"] == pytest.approx(0.82, abs=0.02)


def test_without_ids_a_consultation_is_found_by_its_row(modn_model, visits, tmp_path):
    visits[:20].drop(columns="child").to_csv(path := tmp_path / "visits.csv", index=False)
    plugdx.evaluate(modn_model, path, tmp_path, consultation=5, resamples=0)  # 1 is the header
    assert str(SECRET) in pictures((tmp_path / "report.html").read_text(encoding="utf-8"))[-1]


def test_the_commonest_unknown_labels_are_named_first_and_never_logged(
    deeptag_model, make_notes, tracking_uri, tmp_path
):
    notes = make_notes(60, seed=2)
    notes.loc[:14, "labels"] = [f"rare{row}" for row in range(10)] + ["gout"] * 5
    metrics = plugdx.evaluate(deeptag_model, notes, tmp_path / "out", resamples=20)
    assert any("does not know the labels 'gout', 'rare0'" in x for x in metrics["warnings"])
    page = (tmp_path / "out/report.html").read_text(encoding="utf-8")
    assert "Macro average precision" in page and "Mean average precision" not in page
    client = mlflow.MlflowClient(tracking_uri)
    logged = client.download_artifacts(deeptag_model.manifest["run"], "evaluation", str(tmp_path))
    texts = [x.read_text(encoding="utf-8") for x in Path(logged).rglob("metrics.json")]
    assert any("this copy leaves out" in x for x in texts) and not any("rare0" in x for x in texts)
