import json
from pathlib import Path

import mlflow
import pytest

import plugdx


@pytest.mark.filterwarnings("ignore::plugdx.DataWarning")
def test_files_of_one_name_each_keep_their_results(modn_model, make_visits, tmp_path):
    def evaluate(seed):
        make_visits(40, seed).to_csv(tmp_path / "export.csv", index=False)
        return plugdx.evaluate(modn_model, tmp_path / "export.csv", tmp_path, resamples=0)["auroc"]

    first, second, _ = evaluate(1), evaluate(2), evaluate(1)
    client, run = mlflow.MlflowClient(), modn_model.manifest["run"]
    logged = client.get_run(run).data.metrics
    assert first != second and "evaluation/export-3/auroc" not in logged
    for folder, auroc in {"evaluation/export": first, "evaluation/export-2": second}.items():
        stored = Path(client.download_artifacts(run, f"{folder}/metrics.json", str(tmp_path)))
        assert logged[f"{folder}/auroc"] == json.loads(stored.read_bytes())["auroc"] == auroc
