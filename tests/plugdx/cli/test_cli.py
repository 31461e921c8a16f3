import json
import shutil
import subprocess
import sys

import pandas as pd
import pytest
import yaml

HEAVY = """
import sys
from plugdx._cli import main
try:
    status = main(sys.argv[1:])
except SystemExit as stop:
    status = stop.code
print(status, [name for name in ("torch", "mlflow", "sklearn") if name in sys.modules])
"""


@pytest.fixture
def visits(make_visits, tmp_path):
    make_visits(30, seed=2).to_csv(tmp_path / "new.csv", index=False)
    return tmp_path / "new.csv"


def test_train_then_predict_with_paths_relative_to_the_config(cli, make_visits, visits, tmp_path):
    make_visits(120).to_csv(tmp_path / "visits.csv", index=False)
    data = {"type": "table", "train": "visits.csv", "id": "child", "targets": "dx_*"}
    (tmp_path / "fever.yaml").write_text(yaml.safe_dump({"pipeline": "modn", "data": data}))
    model, out = tmp_path / "fever", tmp_path / "out.csv"
    status, printed, _ = cli("train", tmp_path / "fever.yaml", "--out", model, "--set", "folds=2")
    assert (status, "mean AUROC" in printed) == (0, True)
    assert cli("predict", model, visits, "--out", out)[0] == 0
    predictions = pd.read_csv(out, dtype=str, keep_default_na=False)
    header = "child,p_dx_malaria,p_dx_pneumonia,labels,risk,abstain,flags"
    assert ",".join(predictions) == header
    assert predictions["child"].tolist() == pd.read_csv(visits, dtype=str)["child"].tolist()
    assert set(predictions["abstain"]) == {"false"}


def test_help_and_predict_import_neither_torch_nor_mlflow(modn_model, visits, tmp_path):
    for arguments in (["--help"], ["predict", modn_model.folder, visits, "--out", "out.csv"]):
        command = [sys.executable, "-c", HEAVY, *arguments]
        result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        assert result.stdout.splitlines()[-1] == "0 []"


def test_an_absent_question_is_a_warning_that_names_it(cli, modn_model, visits, tmp_path):
    pd.read_csv(visits).drop(columns="temp").to_csv(visits, index=False)
    status, _, errors = cli("predict", modn_model.folder, visits, "--out", tmp_path / "out.csv")
    assert status == 0
    assert "warning" in errors and "'temp'" in errors


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ("pipline=modn", "pipline"),
        ("data.train=absent.csv", "absent.csv"),
        ("data.targets=[dx_sepsis]", "dx_sepsis"),
        ("data.trian=x", "trian"),
        ("data.type=tabel", "tabel"),
        ("losses=[bce", "losses=[bce"),
    ],
)
def test_a_bad_config_exits_with_2_and_names_the_cause(cli, modn_config, tmp_path, change, named):
    (tmp_path / "c.yaml").write_text(yaml.safe_dump(modn_config))
    status, _, errors = cli("train", tmp_path / "c.yaml", "--out", tmp_path / "m", "--set", change)
    assert (status, named in errors, "Traceback" in errors) == (2, True, False)
    assert not (tmp_path / "m").exists()


def test_a_failed_prediction_keeps_the_earlier_output(cli, modn_model, visits, tmp_path):
    out = tmp_path / "out.csv"
    out.write_text("earlier")
    damaged = shutil.copytree(modn_model.folder, tmp_path / "damaged")
    (damaged / "model.onnx").write_bytes(b"")
    for model, data, named in [
        (damaged, visits, "model.onnx"),
        (tmp_path / "nowhere", visits, "nowhere"),
        (modn_model.folder, tmp_path / "absent.csv", "absent.csv"),
    ]:
        status, _, errors = cli("predict", model, data, "--out", out)
        assert (status, named in errors, out.read_text()) == (2, True, "earlier")


def test_predict_never_overwrites_its_data(cli, modn_model, visits):
    before = visits.read_bytes()
    assert cli("predict", modn_model.folder, visits, "--out", visits)[0] == 2
    assert visits.read_bytes() == before


def test_predict_can_add_the_evidence_for_each_code(cli, deeptag_model, tmp_path):
    (tmp_path / "notes.csv").write_text("id,text\n1,Seen today. There is lobar pneumonia.\n")
    out = tmp_path / "out.csv"
    assert (
        cli("predict", deeptag_model.folder, tmp_path / "notes.csv", "--out", out, "--evidence")[0]
        == 0
    )
    spans = json.loads(pd.read_csv(out)["evidence"][0])["pneumonia"]
    # The training notes also deny the finding, so "is lobar" tells as much as "pneumonia".
    assert spans
    assert all(span["text"] in "There is lobar pneumonia" for span in spans)
    assert {"lobar", "pneumonia"} & set(spans[0]["text"].split())
