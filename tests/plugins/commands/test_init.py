import re
from string import ascii_lowercase

import numpy as np
import pandas as pd
import pytest

import plugdx
from plugdx._config.file import read_config
from plugdx._plugins.lookup import registry
from plugdx.data import Dataset, Draft


@pytest.fixture
def init(cli, tmp_path):
    def init(frame, *arguments, **saving):
        frame.to_csv(tmp_path / "export.csv", index=False, **saving)
        config = tmp_path / "configs" / "fever.yaml"
        status, out, err = cli("init", tmp_path / "export.csv", *arguments, "--out", config)
        return status, out + err, read_config(config).values["data"] if config.exists() else None

    return init


@pytest.fixture
def export(make_visits):
    rows = np.arange(200)
    return make_visits(200).assign(
        patient_no=rows // 2 + 500,
        seen=pd.date_range("2024-01-01", periods=200),
        form="v2",
        comment=[f"came back on day {row} with a cough" for row in rows],
        vaccinated=np.where(rows % 10, rows % 2, 9),
        weight=np.where(rows % 50, 5 + rows % 17, -999),
    )


def test_an_excel_export_trains_in_two_commands(export, cli, tmp_path):
    export.to_excel(tmp_path / "export.xlsx", index=False, startrow=2)
    config = tmp_path / "fever.yaml"
    assert cli("init", tmp_path / "export.xlsx", "--targets", "dx_*", "--out", config)[0] == 0
    assert cli("train", config, "--out", tmp_path / "model", "--set", "folds=1")[0] == 0
    predictions = plugdx.load(tmp_path / "model").predict(tmp_path / "export.xlsx")
    assert list(predictions["child"]) == list(export["child"])
    ill = export["dx_malaria"] == 1
    assert predictions["p_dx_malaria"][ill].mean() > predictions["p_dx_malaria"][~ill].mean() + 0.2


def test_what_is_no_question_is_set_aside_with_its_reason(init, export):
    _, printed, data = init(export, "--targets", "dx_*")
    assert (data["train"], data["id"]) == ("../export.csv", "child")
    reasons = {"seen": "dates", "form": "constant", "comment": "free"}
    assert data["exclude"] == list(reasons)
    lines = {line.split()[0]: line for line in printed.splitlines()[: export.shape[1] + 1]}
    assert set(export) <= set(lines)
    assert all(reason in lines[column] for column, reason in reasons.items())


def test_patients_and_sure_missing_codes_are_live_keys(init, export):
    _, printed, data = init(export, "--targets", "dx_*")
    assert all(x in printed for x in ("'vaccinated': 9", "'weight': -999", "'patient_no' repeats"))
    assert data["patient"] == "patient_no"
    assert data["missing"] == {"vaccinated": ["9"], "weight": ["-999"]}


def test_a_doubtful_missing_code_waits_to_be_uncommented(init, export, tmp_path):
    assert (
        "days"
        not in init(export.assign(days=export.index % 9 - 1), "--targets", "dx_*")[2]["missing"]
    )
    config = tmp_path / "configs" / "fever.yaml"
    config.write_text(config.read_text().replace("  #   days", "    days"))
    assert read_config(config).values["data"]["missing"]["days"] == ["-1"]


def test_a_column_that_gives_a_target_away_is_pointed_out(init, export):
    export["treated"] = export["dx_malaria"].map({0: "none", 1: "ACT"})
    assert "'treated' by itself predicts 'dx_malaria'" in init(export, "--targets", "dx_*")[1]


def test_an_unreadable_cell_is_shown_and_its_column_stays_a_question(init, export):
    export["temp"] = export["temp"].astype(object).mask(export.index == 3, "1.2.3")
    _, printed, data = init(export, "--targets", "dx_*")
    assert "row 5, column 'temp': '1.2.3'" in printed
    assert "temp" not in data["exclude"]


def test_notes_get_their_id_and_separator(init, make_notes):
    notes = make_notes(60)
    notes["labels"] = notes["labels"].str.replace("|", ";")
    _, _, data = init(notes, "--text", "text", "--labels", "labels")
    assert data == {
        **{"type": "notes", "train": "../export.csv", "id": "id"},
        **{"text": ["text"], "labels": "labels", "separator": ";"},
    }


def test_odd_names_and_reading_options_survive_in_the_config(init):
    names = ["no", "042", "a: b #c", "x\ny", *(f"long, long name {n}" for n in range(9))]
    frame = pd.DataFrame(1, range(4), names).assign(é=[3, 5, 6, 4], dx=[0, 1, 0, 1])
    options = ("--columns", *frame, "--encoding", "cp1252", "--missing", "-9")
    _, _, data = init(frame, "--targets", "dx", *options, header=False, encoding="cp1252")
    assert (data["columns"], data["exclude"]) == (list(frame), names)
    assert (data["encoding"], data["missing"]) == ("cp1252", ["-9"])


def test_an_edited_config_is_not_replaced_unasked(init, export):
    init(export, "--targets", "dx_*")
    status, printed, data = init(export, "--targets", "dx_malaria")
    assert (status, data["targets"]) == (2, ["dx_*"])
    assert "--force" in printed
    assert init(export, "--targets", "dx_malaria", "--force")[2]["targets"] == ["dx_malaria"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--targets", "diag*"], "no column 'diag*'"),
        (["--targets", "age"], "column 'age'"),
        (["--text", "comment"], "--labels"),
    ],
)
def test_a_wrong_request_writes_nothing(init, export, arguments, message):
    status, printed, data = init(export, *arguments)
    assert (status, data) == (2, None)
    assert message in printed


def test_a_lone_target_never_turns_unknown_into_no(init, export):
    outcome = export.dx_malaria.map({0: "negative", 1: "positive"}).mask(export.index % 3 == 0)
    status, printed, _ = init(export.assign(outcome=outcome), "--targets", "outcome")
    assert status == 2 and "67 empty cells" in printed
    outcome = export.dx_malaria.map({0: "no", 1: "yes"}).mask(export.index == 5, "maybe")
    status, printed, _ = init(export.assign(outcome=outcome), "--targets", "outcome")
    assert status == 2 and "'maybe'" in printed


def test_numbers_are_told_from_dates_and_identifiers_by_their_names(init, export):
    rows = np.arange(200)
    more = {"PT": 10 + rows % 15, "visit_date": 20240101 + rows % 28, "study_code": rows * 77 % 991}
    _, _, data = init(export.assign(**more), "--targets", "dx_*")
    assert set(more) & set(data["exclude"]) == {"visit_date", "study_code"}


def test_a_named_id_that_repeats_is_pointed_out(init, export):
    _, printed, _ = init(
        export.assign(child=export.index // 4), "--targets", "dx_*", "--id", "child"
    )
    assert "'child' repeats" in printed


def test_a_stray_number_is_named(init, export):
    export.loc[3, "temp"] = 20240115
    assert "row 5, column 'temp': 20240115 lies far" in init(export, "--targets", "dx_*")[1]


def test_surnames_are_set_aside(init, export):
    export["surname"] = np.resize(["Okello", "Banda", "Mwangi", "Kimaro", "Phiri", "Moyo"], 200)
    assert "surname" in init(export, "--targets", "dx_*")[2]["exclude"]


@pytest.fixture
def deaths(make_visits):
    causes = np.random.default_rng(0).choice([f"cause {letter}" for letter in ascii_lowercase], 200)
    return make_visits(200).drop(columns=["dx_malaria", "dx_pneumonia"]).assign(cause=causes)


@pytest.mark.parametrize("flag", ["--diagnosis", "--targets"])
def test_one_word_in_every_row_is_a_diagnosis(init, deaths, flag):
    _, printed, data = init(deaths, flag, "cause")
    assert data["diagnosis"] == "cause" and not {"labels", "targets"} & set(data)
    assert "by itself predicts" not in printed


def test_labels_stay_labels_with_a_diagnosis_proposed(init, deaths, tmp_path):
    _, printed, data = init(deaths, "--labels", "cause")
    assert data["labels"] == "cause" and "one code in every row" in printed
    assert "# diagnosis: cause" in (tmp_path / "configs" / "fever.yaml").read_text()


def test_a_diagnosis_may_be_a_number_or_unknown_but_never_two(init, deaths):
    triage = (deaths.index % 5).astype(str).where(deaths.index % 7 > 0, "")
    assert "--diagnosis" in init(deaths.assign(triage=triage), "--targets", "triage")[1]
    assert init(deaths.assign(triage=triage), "--diagnosis", "triage")[2]["diagnosis"] == "triage"
    deaths.loc[3, "cause"] = "cause a|cause b"
    status, printed, _ = init(deaths, "--diagnosis", "cause")
    assert status == 2 and "row 5, column 'cause'" in printed


def test_a_copy_of_a_diagnosis_is_pointed_out_even_with_gaps(init, deaths):
    deaths["certified"] = deaths["cause"].str.upper().mask(deaths.index % 3 == 0)
    assert "'certified' by itself predicts 'cause'" in init(deaths, "--diagnosis", "cause")[1]


def test_blank_and_dont_know_are_proposed_once_for_all_their_columns(init, make_visits, tmp_path):
    chance, visits = np.random.default_rng(0), make_visits(200)
    for n in range(9):
        visits[f"sym_{n}"] = chance.choice(["yes", ""], 200)
    for n in range(5):
        visits[f"past_{n}"] = chance.choice(["Yes", "No", "Don't Know"], 200)
    data = init(visits, "--targets", "dx_*")[2]
    assert "blank" not in data
    assert data["missing"] == {"*": ["Don't Know"]}
    config = tmp_path / "configs" / "fever.yaml"
    config.write_text(re.sub("  # (blank:|  )", r"  \1", config.read_text()))
    data = read_config(config).values["data"]
    assert (data["blank"], data["missing"]) == ({"sym_*": "no"}, {"*": ["Don't Know"]})


@pytest.mark.parametrize("flag", ["--labels", "--targets"])
def test_one_row_for_each_code_is_not_taken_for_one_diagnosis(init, make_notes, flag):
    notes = make_notes(120).query("labels != ''")
    rows = notes.assign(labels=notes["labels"].str.split("|")).explode("labels")
    status, said, data = init(rows, "--text", "text", flag, "labels")
    assert (status, data["type"], data["id"], data["labels"]) == (0, "notes", "id", "labels")
    assert f"for {len(notes)} records" in said and "`diagnosis`" not in said


def test_another_package_s_dataset_drafts_the_config_for_its_own_files(init, export, monkeypatch):
    class Long(Dataset):
        @classmethod
        def draft_config(cls, request):
            rows = pd.read_csv(request.data)
            if "answer" not in rows:
                return None
            return Draft(request, len(rows), keys={"targets": request.targets})

    monkeypatch.setattr(registry(), "entries", list(registry().entries))
    plugdx.register("dataset", "very_long", Long)
    data = init(export.assign(answer=1), "--targets", "dx_*")[2]
    assert data == {"type": "very_long", "train": "../export.csv", "targets": ["dx_*"]}
    assert init(export, "--targets", "dx_*", "--force")[2]["type"] == "table"
