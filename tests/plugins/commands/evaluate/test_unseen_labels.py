import pytest

import plugdx


def test_a_remark_in_a_label_cell_reaches_neither_the_model_nor_mlflow(
    deeptag_config, make_notes, tmp_path, monkeypatch
):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{tmp_path / 'store' / 'mlflow.db'}")
    (tmp_path / "store").mkdir()
    notes = make_notes(60, seed=3).assign(ward="east")
    notes.loc[0, "labels"] = "ask Zqsurname about her result"
    notes.to_csv(test := tmp_path / "test.csv", index=False)
    data = deeptag_config["data"] | {"test": str(test)}
    model = plugdx.train(deeptag_config | {"data": data, "encoder": "terms"}, tmp_path / "model")
    with pytest.warns(plugdx.DataWarning, match="Zqsurname"):
        metrics = plugdx.evaluate(model, test, tmp_path / "report", by="ward", resamples=5)
    assert "ask Zqsurname about her result" in metrics["labels"]
    assert model.manifest["scores"]["test"]["micro_recall"] == metrics["micro_recall"] < 1
    kept = [path for name in ("store", "model") for path in (tmp_path / name).rglob("*.*")]
    assert "report.html" in [path.name for path in kept]
    assert not [
        path for path in kept if path.is_file() and b"zqsurname" in path.read_bytes().lower()
    ]
