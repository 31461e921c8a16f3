import json

import numpy as np
import pandas as pd
import pytest
import torch
import yaml
from scipy.special import ndtri
from sklearn.metrics import roc_auc_score

import plugdx
import plugdx_runtime
from plugdx import DataWarning, UserError
from plugdx_plugins.inputs.measurements._summaries import Summaries


def fit(train_with, stays, rows, **options):
    return train_with(stays, "died", {"labs": {"type": "measurements", "file": rows, **options}})


@pytest.fixture(scope="module")
def model(train_with, make_stays):
    stays, rows = make_stays(240)
    rows.loc[rows.index[rows.name == "temp"][:3], "value"] = [-17.0, 370.0, 0.0]
    return fit(train_with, stays, rows, at="seen")


@pytest.fixture(scope="module")
def new(make_stays):
    return make_stays(120, seed=1)


def predicted(model, stays, rows):
    return model.predict(stays, files={"labs": rows})


def with_another_future(stays, rows):
    later = rows.time > rows.id.map(stays.set_index("id").seen)
    more = rows[later].assign(name="autopsy", value="done")
    return pd.concat([rows.assign(value=rows.value.mask(later, 55.5)), more], ignore_index=True)


def test_the_summaries_are_those_worked_out_by_hand():
    values = np.linspace(0, 100, 10_001)
    module = Summaries([values, values], np.linspace(0, 10, 101))
    ids, times = torch.tensor([[1, 1, 1, 0]]), torch.tensor([[1.0, 2, 4, 0]])
    features, figures = module(ids, times, torch.tensor([[80.0, 10, 50, 0]]))
    z = ndtri([0.8, 0.1, 0.5])
    weights = np.exp(np.array([-3, -2, 0]) / (0.2 * 9.6))
    recent = weights @ z / weights.sum()
    expected = [z[0], z[2], z[1], z[0], z.mean(), z[2], z.std(), recent, z[2] - z[0], np.log(3), 4]
    assert features[0, 0].tolist() == pytest.approx(expected, abs=1e-3)
    assert features[0, 1].isnan().all() and figures[0].nan_to_num(-1).tolist() == [50, -1]


def test_it_learns_and_slips_do_not_ruin_a_scale(model, new):
    assert roc_auc_score(new[0].died, predicted(model, *new).p_died) > 0.95
    series = {x["name"]: x for x in model.manifest["schema"]["questions"][-1]["coding"]["series"]}
    assert series["temp"]["usual"] == pytest.approx([37, 37], abs=5)


def test_changing_the_future_moves_no_prediction(model, new):
    stays, rows = new
    with pytest.warns(DataWarning, match="has 'autopsy'"):
        changed = predicted(model, stays, with_another_future(stays, rows))
    pd.testing.assert_frame_equal(changed, predicted(model, stays, rows))


def test_changing_the_future_changes_nothing_in_training(train_with, make_stays, new):
    stays, rows = make_stays(60)
    one, other = (
        fit(train_with, stays, each, at="seen") for each in (rows, with_another_future(stays, rows))
    )
    assert one.manifest["files"] == other.manifest["files"]
    assert one.manifest["schema"] == other.manifest["schema"]


def test_a_device_takes_the_raw_rows_and_cuts_them_off_itself(model, new):
    stays, rows = new[0][:8], with_another_future(*new)
    rows = rows.assign(time=rows.time.map(pd.Timestamp.isoformat)).astype(object)
    lists = {id_: own.drop(columns="id").to_dict("records") for id_, own in rows.groupby("id")}
    records = [{"age": x.age, "seen": str(x.seen), "labs": lists[x.id]} for x in stays.itertuples()]
    device = plugdx_runtime.load(model.folder)
    expected = predicted(model, stays, new[1]).p_died.tolist()
    assert [row["p_died"] for row in device.predict(records)] == pytest.approx(expected, abs=1e-5)
    as_cells = model.predict(pd.DataFrame(records))
    assert as_cells.p_died.tolist() == pytest.approx(expected, abs=1e-5)
    with pytest.raises(UserError, match=r"record 1, 'labs'.* needs the time of prediction, 'seen'"):
        device.predict([{"labs": records[0]["labs"]}])


@pytest.mark.parametrize(
    ("time", "at", "seen"),
    [
        ("2026-03-05 10:00", "2026-03-05 10:00", True),
        ("2026-03-05 10:01", "2026-03-05 10:00", False),
        ("2026-03-05", "2026-03-05 10:00", False),
        ("2026-03-04", "2026-03-05 10:00", True),
        ("2026-03-05", "2026-03-05", True),
        ("2026-03-05 08:00", "2026-03-05", False),
        ("2026-03-05T11:30+02:00", "2026-03-05T10:00Z", True),
        ("2026-03-05T09:30-02:00", "2026-03-05T10:00Z", False),
    ],
)
def test_a_row_counts_only_if_it_is_surely_not_later(model, time, at, seen):
    row = {"time": time, "name": "lactate", "value": 4}
    stay = {"id": "a", "age": 50, "seen": at}
    device = plugdx_runtime.load(model.folder)
    without, given = (x["p_died"] for x in device.predict([stay, stay | {"labs": [row]}]))
    from_file = predicted(model, pd.DataFrame([stay]), pd.DataFrame([row | {"id": "a"}])).p_died[0]
    assert (given != without) == seen and from_file == pytest.approx(given, abs=1e-6)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"time": "03/04/2026 10:00"}, "may have the day or the month first"),
        ({"time": "2026-03-02T10:00Z"}, "cannot be compared"),
        ({"time": 3}, "cannot be compared"),
        ({"time": 46086.4}, "serial numbers for dates"),
        ({"time": 20260305}, "dates without hyphens"),
        ({"time": 1772704800}, "Unix time"),
        ({"time": None}, "a measurement needs its time"),
        ({"id": "nobody"}, "has no measurement for any 'id'"),
    ],
)
def test_rows_that_cannot_be_placed_are_refused(model, new, change, message):
    with pytest.raises(UserError, match=message):
        predicted(model, new[0], new[1].assign(**change))


def test_dates_need_a_time_of_prediction(train_with, make_stays):
    stays, rows = make_stays(20)
    with pytest.raises(UserError, match="has dates, so 'labs' needs `at`"):
        fit(train_with, stays.drop(columns="seen"), rows)


def test_a_word_among_numbers_is_named_and_a_marked_number_is_refused(model, new):
    stays, rows = new[0], new[1].copy()
    rows.loc[0, ["time", "value"]] = stays.seen[0] - pd.Timedelta("90min"), "Haemolysed"
    with pytest.warns(DataWarning, match="'lactate = haemolysed'. They are left out"):
        assert "unseen_name:labs" in predicted(model, stays, rows)["flags"][0]
    without = model.predict(stays, files={"labs": rows}, missing=["haemolysed"])
    pd.testing.assert_frame_equal(without, predicted(model, stays, rows[1:]))
    rows.loc[0, "value"] = "3.1 H"
    with pytest.raises(UserError, match=r"'3.1 h' is not a plain number"):
        predicted(model, stays, rows)


def test_an_observation_counts_from_when_it_was_issued(model, tmp_path):
    stay = pd.DataFrame([{"id": "a", "age": 50, "seen": "2026-03-05T10:00Z"}])
    taken = {"resourceType": "Observation", "subject": {"reference": "Patient/a"}}
    taken |= {"code": {"text": "lactate"}, "valueQuantity": {"value": 4}}
    taken["effectiveDateTime"] = "2026-03-05T08:00:00Z"
    found = []
    for issued in ("2026-03-05T09:00:00Z", "2026-03-05T11:00:00Z"):
        (tmp_path / "fhir.ndjson").write_text(json.dumps(taken | {"issued": issued}))
        found.append(predicted(model, stay, tmp_path / "fhir.ndjson").p_died[0])
    (without,) = plugdx_runtime.load(model.folder).predict([{"age": 50}])
    assert found[0] != found[1] == pytest.approx(without["p_died"], abs=1e-6)


def test_an_adapted_model_cuts_off_the_future_by_the_sites_column(model, new, tmp_path):
    def adapted(**options):
        labs = {"type": "measurements", "file": new[1], "at": "triaged", **options}
        data = {"type": "table", "train": new[0].rename(columns={"seen": "triaged"}), "id": "id"}
        data |= {"targets": ["died"], "inputs": {"labs": labs}}
        config = {"pipeline": "modn", "data": data, "folds": 2, "training": {"min_steps": 20}}
        return plugdx.adapt(model, config, tmp_path / "adapted")

    with pytest.raises(UserError, match="reads 'labs' with an `at` and `until: 0`"):
        adapted(until=-6)
    stay = {"age": 50, "triaged": "2026-03-05T10:00", "seen": "2026-03-09T10:00"}
    later = [{"time": "2026-03-05T11:00", "name": "lactate", "value": 4}]
    without, given = plugdx_runtime.load(adapted().folder).predict([stay, stay | {"labs": later}])
    assert given["p_died"] == without["p_died"]


def test_an_unknown_name_or_unit_is_flagged_and_a_known_unit_is_converted(model, new):
    stays, rows = new
    usual, temp = predicted(model, stays, rows), rows.name == "temp"
    fahrenheit = rows.copy()
    fahrenheit.loc[temp, ["value", "unit"]] = np.c_[
        rows.value[temp] * 1.8 + 32, ["°F"] * temp.sum()
    ]
    assert predicted(model, stays, fahrenheit).p_died.tolist() == pytest.approx(usual.p_died, 1e-4)
    other = predicted(model, stays, rows.replace({"unit": {"mmol/L": "mg/dL"}}))
    assert other["flags"].str.contains("other_unit:labs").mean() > 0.95
    with pytest.warns(DataWarning, match="has 'lactat', which the model does not know"):
        renamed = predicted(model, stays, rows.replace({"name": {"lactate": "lactat"}}))
    assert renamed["flags"].str.contains("unseen_name:labs").mean() > 0.95


def test_times_in_another_unit_are_flagged(model):
    def flags(hours_ago, per_hour):
        row = {"time": (500_000 - hours_ago) * per_hour, "name": "lactate", "value": 2}
        record = {"age": 50, "labs": {"at": 500_000 * per_hour, "rows": [row]}}
        return plugdx_runtime.load(model.folder).predict([record])[0]["flags"]

    assert flags(12, per_hour=1) == ""
    assert flags(12, per_hour=60) == flags(0.5, per_hour=3_600_000) == "unusual_time:labs"


def test_omop_and_fhir_give_what_the_plain_rows_give(model, new, tmp_path):
    stays, rows = new[0], new[1][new[1].name != "pupils"]
    omop = rows.set_axis(
        ["person_id", "measurement_datetime", "measurement_source_value", "value_as_number", "u"],
        axis=1,
    ).assign(measurement_concept_id=0, unit_concept_id=rows.unit.map({"Cel": 586323}))
    omop.rename(columns={"u": "unit_source_value"}).to_csv(tmp_path / "omop.csv", index=False)

    def observation(row, **more):
        part = {"code": {"coding": [{"code": row.name}]}}
        part["valueQuantity"] = {"value": row.value, "code": row.unit}
        about = {"subject": {"reference": f"Patient/{row.id}"}, "resourceType": "Observation"}
        about["effectiveDateTime"] = row.time.isoformat()
        return about | ({"component": [part]} if row.Index % 2 else part) | more

    resources = [observation(row) for row in rows.itertuples()]
    wrong = rows.assign(value=99).itertuples()
    resources += [observation(row, status="entered-in-error") for row in wrong]
    (tmp_path / "fhir.ndjson").write_text("\n".join(map(json.dumps, resources)))
    bundle = {"resourceType": "Bundle", "entry": [{"resource": each} for each in resources]}
    (tmp_path / "bundle.json").write_text(json.dumps(bundle, indent=1))
    expected = predicted(model, stays, rows)
    for name in ("omop.csv", "fhir.ndjson", "bundle.json"):
        pd.testing.assert_frame_equal(predicted(model, stays, tmp_path / name), expected)


def test_explain_and_the_report_say_which_measurement_mattered(model, new, tmp_path):
    stays, files = new[0], {"labs": new[1]}
    whole, parts = (model.explain(stays[:20], "died", parts=x, files=files) for x in (False, True))
    assert list(whole) == ["age", "labs"] and parts.abs().mean().idxmax() == "labs: lactate"
    assert parts.sum(axis=1).tolist() == pytest.approx(whole.sum(axis=1).tolist(), abs=1e-5)
    metrics = plugdx.evaluate(model, stays, tmp_path, resamples=0, files=files)
    assert next(iter(metrics["learned"]["parts"])) == "labs: lactate"
    assert "labs: lactate" in (tmp_path / "report.html").read_text("utf-8")


def test_monitor_names_a_measurement_that_changed_or_stopped(model, new, tmp_path):
    stays, rows = new[0].drop(columns="died"), new[1].drop(columns="unit")

    def alarms(rows):
        return plugdx.monitor(model, stays, tmp_path, files={"labs": rows})["alarms"]

    temp = rows.name == "temp"
    assert alarms(rows) == []
    assert alarms(rows[~temp]) == ["labs: temp"]
    assert alarms(rows.assign(value=rows.value.mask(temp, rows.value[temp] * 1.8 + 32))) == [
        "labs: temp"
    ]


def test_monitor_expects_as_many_records_without_measurements_as_training_had(
    train_with, make_stays, tmp_path
):
    stays, rows = make_stays(240)
    some = rows[rows.id.isin(stays.id[60:])]
    model = fit(train_with, stays, some, at="seen")
    records = stays.drop(columns="died")
    assert plugdx.monitor(model, records, tmp_path, files={"labs": some})["alarms"] == []
    assert "labs" in plugdx.monitor(model, records, tmp_path, files={"labs": rows})["alarms"]


def test_a_model_with_measurements_can_replace_one_without(
    model, new, train_with, make_stays, tmp_path
):
    stays = make_stays(100, seed=2)[0].drop(columns="seen")
    bare = train_with(stays.assign(age=stays.age // 2 + 40 * stays.died), "died", {})
    plugdx.publish(bare, "ward@champion")
    with pytest.raises(UserError, match="question that takes a file 'lab'"):
        plugdx.promote(model, "ward@champion", new[0], tmp_path, files={"lab": new[1]})
    metrics = plugdx.promote(model, "ward@champion", new[0], tmp_path, files={"labs": new[1]})
    assert metrics["promoted"]


def test_the_command_takes_the_file_with_a_flag(model, new, cli, tmp_path):
    for name, frame in zip(("stays.csv", "labs.csv"), new, strict=True):
        frame.to_csv(tmp_path / name, index=False)
    command = "predict", model.folder, tmp_path / "stays.csv", "--out", tmp_path / "out.csv"
    assert cli(*command, "--with", f"labs={tmp_path / 'labs.csv'}")[0] == 0
    written = pd.read_csv(tmp_path / "out.csv").p_died.tolist()
    assert written == pytest.approx(predicted(model, *new).p_died.tolist(), abs=1e-5)
    assert "Did you mean 'labs'?" in cli(*command, "--with", "lab=labs.csv")[2]
    assert "--with labs=FILE" in cli(*command)[2]


def test_init_writes_the_file_of_that_flag_into_the_config(new, cli, tmp_path):
    for name, frame in zip(("stays.csv", "labs.csv"), new, strict=True):
        frame.to_csv(tmp_path / name, index=False)
    command = "init", tmp_path / "stays.csv", "--targets", "died", "--out", tmp_path / "c.yaml"
    command += "--with", f"labs={tmp_path / 'labs.csv'}"
    assert "--id COLUMN" in cli(*command)[2]
    assert cli(*command, "--id", "id")[0] == 0
    inputs = yaml.safe_load((tmp_path / "c.yaml").read_text("utf-8"))["data"]["inputs"]
    assert inputs == {"labs": {"type": "measurements", "file": "labs.csv"}}
