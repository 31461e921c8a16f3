import numpy as np
import pandas as pd
import pytest

import plugdx

pytestmark = pytest.mark.filterwarnings("ignore::plugdx.DataWarning")


def test_a_diagnosis_never_found_and_a_group_at_chance_are_named(
    diagnosis_model, make_cases, tmp_path
):
    cases = make_cases(400, seed=3).assign(ward=np.repeat(["east", "west"], [300, 100]))
    cases.loc[300:, "cause"] = np.tile(["malaria", "Fever, other"], 50)
    said = diagnosis_model.predict(cases).labels
    cases = cases[(cases.cause != "pneumonia") | (said != "pneumonia")]
    named = plugdx.amend(
        diagnosis_model, {"diagnoses": {"pneumonia": {"name": "ALRI"}}}, tmp_path / "m"
    )
    metrics = plugdx.evaluate(named, cases, tmp_path / "out", by="ward", resamples=0)
    warnings = " ".join(metrics["warnings"])
    assert "never finds 'ALRI (pneumonia)'" in warnings
    assert "Where ward is west (" in warnings
    assert "east" not in warnings
    east, west = (metrics["csmf"][f"ward: {name}"] for name in ("east", "west"))
    assert east["resampled"] > max(east["resampled_baseline"], west["resampled"])
    assert "Top-1 accuracy" in (tmp_path / "out/report.html").read_text("utf-8").split("By ward")[1]


def test_a_code_outside_the_list_keeps_its_training_count(make_notes, tmp_path):
    notes, listed = make_notes(150), ["effusion", "fracture", "pneumonia", *map(str, range(300))]
    codes = pd.DataFrame({"label": listed, "name": [f"=Name {x}" for x in listed], "valid": 1})
    codes.to_csv(tmp_path / "codes.csv", index=False)
    data = {"type": "notes", "train": notes, "id": "id", "codes": str(tmp_path / "codes.csv")}
    model = plugdx.train({"pipeline": "deeptag", "data": data, "folds": 2}, tmp_path / "model")
    metrics = plugdx.evaluate(model, make_notes(60, seed=2), tmp_path / "out", resamples=0)
    assert "otitis" not in model.labels
    table = pd.read_csv(tmp_path / "out/labels.csv").set_index("label")
    assert table.training_positives["otitis"] == notes.labels.str.contains("otitis").sum()
    assert table.name["effusion"] == "'=Name effusion"
    in_figure = metrics["risk_coverage"]["label_error"][-1]
    assert (metrics["coverage"], metrics["accepted_label_error"]) == (1, pytest.approx(in_figure))
