"""What a journal asks of the report."""

import json
import shutil
from pathlib import Path

import mlflow
import pytest
from sklearn.metrics import confusion_matrix, precision_score

import plugdx

pytestmark = pytest.mark.filterwarnings("ignore::plugdx.DataWarning")
A4_TEXT_WIDTH = 680  # CSS pixels in 210 mm, less the margins
LONG = "Community-acquired pneumonia of unspecified organism, with_a_very_long_unbroken_name"


@pytest.fixture(scope="module")
def visits(make_visits):
    return make_visits(300, seed=3).assign(ward=lambda x: x.site + LONG)


@pytest.fixture(scope="module")
def notes(make_notes):
    return make_notes(120, seed=3)


@pytest.fixture(scope="module")
def reports(
    modn_model, diagnosis_model, deeptag_model, visits, notes, make_cases, tmp_path_factory
):
    out = tmp_path_factory.mktemp("reports")
    notes.to_csv(out / "journal.csv", index=False)
    plugdx.evaluate(modn_model, visits, out / "labels", by="ward", resamples=100)
    plugdx.evaluate(diagnosis_model, make_cases(200, seed=3), out / "diagnosis", resamples=100)
    plugdx.evaluate(deeptag_model, out / "journal.csv", out / "notes", resamples=100)
    return out


def metrics_of(report):
    return json.loads((report / "metrics.json").read_text(encoding="utf-8"))


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium")
def test_in_print_every_table_is_open_and_fits_an_a4_page(reports):
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": A4_TEXT_WIDTH, "height": 1000})
        page.emulate_media(media="print")
        for name in ("labels", "diagnosis", "notes"):
            page.goto((reports / name / "report.html").as_uri())
            boxes = [table.bounding_box() for table in page.locator("table").all()]
            assert len(boxes) > 5 and all(boxes)
            assert max(box["x"] + box["width"] for box in boxes) <= A4_TEXT_WIDTH + 0.5
            assert not page.locator("summary:visible").count()


def test_predictive_values_are_those_of_the_assigned_labels(reports, modn_model, visits):
    given = modn_model.predict(visits).labels.str.contains("dx_malaria")
    (true_no, false_yes), (false_no, true_yes) = confusion_matrix(visits.dx_malaria, given)
    label = metrics_of(reports / "labels")["labels"]["dx_malaria"]
    assert label["ppv"] == pytest.approx(true_yes / (true_yes + false_yes))
    assert label["npv"] == pytest.approx(true_no / (true_no + false_no))
    for score in ("ppv", "npv"):
        assert label["intervals"][score][0] < label[score] < label["intervals"][score][1]


def test_the_cohort_is_described_beside_the_training_data(reports, visits, make_visits):
    age = metrics_of(reports / "labels")["cohort"]["questions"]["age"]
    for shown, records in ((age["evaluated"], visits), (age["training"], make_visits(400))):
        assert shown["gaps"] == pytest.approx(records.age.isna().mean(), abs=0.01)
        assert shown["quartiles"][1] == pytest.approx(records.age.median(), abs=1)


def test_questions_rank_by_their_real_effect(reports):
    learned = metrics_of(reports / "labels")["learned"]
    assert list(learned["questions"])[-1] == "noise"
    assert {x: own[0] for x, own in learned["leading"].items()} == {
        "dx_malaria": "rdt",
        "dx_pneumonia": "cough",
    }
    answers = learned["questions"]["rdt"]["effect"]["answers"]
    assert answers["pos"]["mean"] > 0.2 > 0 > answers["neg"]["mean"]


def test_notes_get_weighted_scores_and_their_distributions(reports, deeptag_model, notes):
    metrics, codes = metrics_of(reports / "notes"), deeptag_model.labels
    truth = notes.labels.str.get_dummies()[codes]
    given = deeptag_model.predict(notes).labels.str.get_dummies()[codes]
    expected = precision_score(truth, given, average="weighted")
    assert metrics["weighted_precision"] == pytest.approx(expected)
    assert metrics["cohort"]["codes"]["mean"] == pytest.approx(truth.sum(axis=1).mean())
    assert sum(metrics["cohort"]["words"]["text"]["shares"]) == pytest.approx(1)


def test_leading_phrases_are_in_the_report_but_not_in_mlflow(reports, deeptag_model, tmp_path):
    phrases = " ".join(x["text"] for x in metrics_of(reports / "notes")["phrases"]["fracture"])
    assert "femoral" in phrases
    assert "femoral" in (reports / "notes" / "report.html").read_text(encoding="utf-8")
    run = deeptag_model.manifest["run"]
    logged = Path(mlflow.MlflowClient().download_artifacts(run, "evaluation/journal", tmp_path))
    assert {"report.html", "metrics.json"} <= {path.name for path in logged.iterdir()}
    assert not any("femoral" in path.read_text(encoding="utf-8") for path in logged.iterdir())
