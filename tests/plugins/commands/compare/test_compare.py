import json
import re

import mlflow
import numpy as np
import pandas as pd
import pytest
import yaml

import plugdx
from plugdx.records import read_records
from plugdx_plugins.commands.compare.candidates import read_candidates
from plugdx_plugins.commands.compare.protocol import leaving_out

QUICK = {"decoder": "linear", "folds": 1, "training": {"min_steps": 40}}


@pytest.fixture(scope="module")
def config(modn_config):
    return {**modn_config, **QUICK, "experiment": "comparisons"}


def with_data(config, **keys):
    return {**config, "data": {**config["data"], **keys}}


@pytest.fixture(scope="module")
def compared(config, tmp_path_factory):
    blind = with_data(config, exclude=["site", "cough", "rdt"])
    out = tmp_path_factory.mktemp("compared")
    return plugdx.compare({"full": config, "twin": config, "<blind>": blind}, out, splits=3), out


def test_configs_share_their_splits_so_a_twin_differs_by_nothing(compared):
    table, _ = compared
    assert (table.loc["twin", ["auroc_difference", "auroc_low", "auroc_high"]] == 0).all()
    assert table.loc["<blind>", "auroc_low"] < table.loc["<blind>", "auroc_high"] < 0


def test_the_verdict_claims_no_winner_between_twins(compared):
    table, out = compared
    assert table.attrs["verdict"].startswith("No model clearly wins")
    assert re.search(r"; <blind> \(0\.\d+\) is clearly behind\. Its ", table.attrs["verdict"])
    assert "No model clearly wins" in (out / "report.html").read_text(encoding="utf-8")


def test_the_baselines_are_strong_and_calibrated(compared):
    baselines = compared[0].filter(like="baseline", axis=0)
    assert list(baselines.index) == [
        "logistic regression (baseline)",
        "gradient boosting (baseline)",
    ]
    assert (baselines.auroc > 0.8).all()
    assert (baselines.brier < 0.16).all()


def test_the_files_hold_the_same_table(compared):
    table, out = compared
    pd.testing.assert_frame_equal(pd.read_csv(out / "comparison.csv", index_col="model"), table)
    metrics = json.loads((out / "metrics.json").read_text(), parse_constant=pytest.fail)
    assert np.mean(metrics["models"]["full"]["auroc"]["splits"]) == pytest.approx(
        table.auroc.iloc[0]
    )
    assert "&lt;blind&gt;" in (out / "report.html").read_text(encoding="utf-8")


def test_each_model_is_a_nested_run(compared):
    (table, out), client = compared, mlflow.MlflowClient()
    runs = client.search_runs([client.get_experiment_by_name("comparisons").experiment_id])
    (parent,) = (run.info.run_id for run in runs if run.info.run_name == f"compare {out.name}")
    children = [run for run in runs if run.data.tags.get("mlflow.parentRunId") == parent]
    logged = {run.info.run_name: run.data.metrics["auroc"] for run in children}
    assert logged == pytest.approx(table.auroc.to_dict())
    assert "comparison.csv" in [artifact.path for artifact in client.list_artifacts(parent)]


def test_its_predictions_are_those_of_a_trained_and_exported_model(config, make_visits, tmp_path):
    model, visits = plugdx.train(config, tmp_path / "model"), make_visits(50, seed=1)
    (candidate,) = read_candidates([config], [])
    found = candidate.predict(
        candidate.records, None, read_records(model._stored.read(visits, {}), model._stored.schema)
    )
    exported = model.predict(visits)
    np.testing.assert_allclose(found.probabilities, exported.filter(like="p_dx"), atol=1e-4)
    np.testing.assert_allclose(found.risk, exported.risk, atol=1e-4)


def test_the_command_can_leave_each_site_out(config, tmp_path, cli):
    (path := tmp_path / "fever.yaml").write_text(yaml.safe_dump(config))
    flags = "--leave-out", "site", "--no-baselines", "--set", "seed=1"
    status, output, _ = cli("compare", path, "--out", tmp_path / "out", *flags)
    metrics = json.loads((tmp_path / "out" / "metrics.json").read_text())
    assert status == 0
    assert [split["name"] for split in metrics["splits"]] == ["north", "south"]
    assert f"fever  {metrics['models']['fever']['auroc']['mean']:.3f}" in output


def test_the_left_out_site_leaves_the_validation_file_too(config, make_visits, tmp_path):
    (valid := make_visits(60, seed=1)).to_csv(tmp_path / "valid.csv", index=False)
    (candidate,) = read_candidates([with_data(config, valid=str(tmp_path / "valid.csv"))], [])
    groups = candidate.groups(candidate.data.train, "site")
    north = leaving_out(candidate.records, "site", *groups)[0]
    _, kept, _ = candidate.parts(north, "site")
    np.testing.assert_array_equal(kept.columns["noise"], valid.noise[valid.site == "south"])


def test_notes_are_compared_with_svms(deeptag_config, tmp_path):
    table = plugdx.compare([{**deeptag_config, "encoder": "terms"}], tmp_path, splits=2)
    assert list(table.index) == ["config", "TF-IDF SVM (baseline)", "NB-SVM (baseline)"]
    assert table.micro_f1.iloc[1:].between(0.75, 0.9).all()  # single words cannot see a negation
    assert (table.micro_f1_difference.iloc[1:] < 0).all()


def test_configs_of_other_records_or_labels_are_refused(config, make_visits, tmp_path):
    make_visits(400, seed=1).to_csv(tmp_path / "other.csv", index=False)
    others = {
        "training records": with_data(config, train=str(tmp_path / "other.csv")),
        "labels": with_data(config, targets=["dx_malaria"]),
    }
    for what, other in others.items():
        with pytest.raises(plugdx.UserError, match=f"'config 2' have different {what}"):
            plugdx.compare([config, other], tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_one_diagnosis_is_compared_with_multinomial_baselines(diagnosis_config, tmp_path):
    table = plugdx.compare([diagnosis_config], tmp_path, splits=2)
    assert len(table) == 3 and table.top1.between(0.6, 0.85).all() and (table.top3 == 1).all()
    assert (table.log_loss < 0.85).all()
    assert "Top-1 accuracy on each split" in (tmp_path / "report.html").read_text()
