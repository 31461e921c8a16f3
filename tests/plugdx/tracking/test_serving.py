"""``mlflow models serve`` on a registered model, against the command line."""

import json

import pandas as pd
import pytest
import requests

import plugdx
from plugdx._cli import main

RECORDS = [
    {"child": "007", "temp": 39.5, "age": 14, "cough": "false", "rdt": "042"},
    {"child": "008", "temp": "37.5", "cough": True, "rdt": "42"},
    {"child": "009", "age": 1.7, "cough": False, "rdt": "None"},
    {"child": "010", "temp": None, "cough": "no", "rdt": "0042"},
    {"child": "011"},
]
TABLE = pd.DataFrame(RECORDS, dtype=object)
COLUMNS = TABLE.where(TABLE.notna(), None)


@pytest.fixture(scope="module")
def model(make_visits, modn_config, tmp_path_factory):
    folder, visits = tmp_path_factory.mktemp("serving"), make_visits(400)
    visits["rdt"] = visits.rdt.replace({"pos": "42", "neg": "None"})
    visits.to_csv(folder / "visits.csv", index=False)
    data = {**modn_config["data"], "train": str(folder / "visits.csv"), "categorical": ["rdt"]}
    return plugdx.train(modn_config | {"data": data}, folder / "model", register="served@champion")


@pytest.fixture(scope="module")
def expected(model):
    data, out = model.folder.parent / "new.csv", model.folder.parent / "predictions.csv"
    TABLE.to_csv(data, index=False)
    assert main(["predict", str(model.folder), str(data), "--out", str(out)]) == 0
    return pd.read_csv(out, dtype={"child": str}, keep_default_na=False)


@pytest.fixture(scope="module")
def post(model, serving, tracking_uri):
    command = "mlflow models serve --env-manager local -m models:/served@champion"
    with serving(command, model.folder.parent, MLFLOW_TRACKING_URI=tracking_uri) as (url, _):

        def send(body):
            kind = "text/csv" if isinstance(body, str) else "application/json"
            data = body if isinstance(body, str) else json.dumps(body)
            headers = {"Content-Type": kind}
            return requests.post(f"{url}/invocations", data.encode(), headers=headers, timeout=60)

        yield send


@pytest.mark.parametrize(
    "body",
    [
        {"dataframe_records": RECORDS},
        {"dataframe_split": COLUMNS.to_dict("split")},
        {"instances": RECORDS},
        {"inputs": RECORDS},
        {"inputs": COLUMNS.to_dict("list")},
        "\ufeff" + TABLE.to_csv(index=False),
    ],
    ids=["records", "split", "instances", "inputs", "columns", "csv"],
)
def test_every_form_of_request_gives_the_command_lines_predictions(post, expected, body):
    assert list(expected["flags"]) == ["", "", "", "unseen_category:rdt", "no_input"]
    reply = post(body)
    assert reply.status_code == 200, reply.text
    pd.testing.assert_frame_equal(pd.DataFrame(reply.json()["predictions"]), expected, atol=1e-6)


@pytest.mark.parametrize(
    ("body", "named"),
    [
        ({"dataframe_records": [{"child": "Amina", "temp": 38, "tmep": 39}]}, "'tmep'"),
        ({"dataframe_records": [{"child": "Amina", "temp": 38, "tmep": None}]}, "'tmep'"),
        ({"dataframe_records": [{"child": "Amina"}, {"temp": "hot"}]}, "record 2, 'temp'"),
        ({"dataframe_records": [{"child": "Amina", "temp": True}]}, "'temp'"),
        ({"instances": [{"child": "Amina", "age": [1, 2]}]}, "'age'"),
        ({"inputs": {"child": ["Amina"], "age": [1, 2]}}, "one length"),
        ({"dataframe_split": {"data": [["Amina", 38]]}}, "no question named"),
        ("child,tmep,age\nAmina,38,3\n", "'tmep'"),
        ("child,temp,temp\nAmina,38,39\n", "'temp' is given twice"),
        ("child,temp\nAmina,38,5\n", "line 2"),
        ("child,temp,age\nAmina,38\n", "record 1 has 2 values for 3 fields"),
        ({"dataframe_split": {"columns": ["temp", "age"], "data": [[38, 3], [3]]}}, "record 2"),
    ],
)
def test_a_bad_request_is_refused_by_name_without_quoting_the_record(post, body, named):
    reply = post(body)
    assert reply.status_code == 400
    assert named in reply.json()["message"]
    assert "Amina" not in reply.text
