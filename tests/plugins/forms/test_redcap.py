import csv
import io

import numpy as np
import pandas as pd
import pytest

import plugdx
import plugdx_runtime
from plugdx import DataWarning, UserError

DICTIONARY = """\
Variable / Field Name,Form Name,Field Type,Field Label,"Choices, Calculations, OR Slider Labels",\
Text Validation Type OR Show Slider Number,Text Validation Min,Identifier?,\
Branching Logic (Show field only if...)
record_id,intake,text,Record ID,,,,,
village,intake,radio,Village,"1, Secretville | 2, Hiddenham",,,y,
sex,intake,radio,Sex,"1, Male | 2, Female",,,,
births,intake,dropdown,Births,"1, 0 | 2, 1 | 3, 2",,,,[sex] = '2'
weight0,intake,text,<b>Weight</b> (kg),,number,2,,
weight,dx,text,Weight (kg),,number,2,,
fever,dx,yesno,Fever?,,,,,
signs,dx,checkbox,Signs,"1, Rash | -2, Pale, or grey",,,,[fever] = '1'
itch,dx,yesno,Itching?,,,,,[signs(1)] = '1' and [intake_arm_1][sex] <> ''
dx_malaria,dx,radio,Malaria?,"1, No | 2, Yes",,,,
"""
RAW = """\
record_id,redcap_repeat_instrument,redcap_repeat_instance,village,sex,births,weight0,intake_complete,\
weight,fever,signs___1,signs____2,itch,dx_malaria,dx_complete
a,,,1,2,2,50,2,,,,,,,
a,dx,1,,,,,,51,1,1,0,1,2,2
a,dx,2,,,,,,52,0,0,0,,1,2
b,,,2,1,,70,2,,,,,,,
b,dx,1,,,,,,,,0,0,,,0
"""
LABELLED = """\
Record ID,Repeat Instrument,Repeat Instance,Village,Sex,Births,Weight (kg),Complete?,Weight (kg),\
Fever?,Signs (choice=Rash),"Signs (choice=Pale, or grey)",Itching?,Malaria?,Complete?
a,,,Secretville,Female,1,50,Complete,,,,,,,
a,Dx,1,,,,,,51,Yes,Checked,Unchecked,Yes,Yes,Complete
a,Dx,2,,,,,,52,No,Unchecked,Unchecked,,No,Complete
b,,,Hiddenham,Male,,70,Complete,,,,,,,
b,Dx,1,,,,,,,,Unchecked,Unchecked,,,Incomplete
"""


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    folder, chance = tmp_path_factory.mktemp("redcap"), np.random.default_rng(0)
    lines = RAW.splitlines()[:1]
    for patient in range(80):
        sex = chance.integers(1, 3)
        births = chance.integers(1, 4) if sex == 2 else ""
        lines.append(f"{patient},,,1,{sex},{births},{chance.integers(45, 80)},2,,,,,,,")
        for visit in (1, 2):
            fever, rash, pale, itch = chance.integers(0, 2, 4)
            rash, pale, ill = rash * fever, pale * fever, 1 + (chance.random() < 0.8 * sex - 0.7)
            answers = f"{chance.integers(45, 80)},{fever},{rash},{pale},{itch if rash else ''}"
            lines.append(f"{patient},dx,{visit},,,,,,{answers},{ill},2")
    (folder / "d.csv").write_text(DICTIONARY)
    (folder / "t.csv").write_text("\n".join(lines))
    files = {"form": str(folder / "d.csv"), "train": str(folder / "t.csv")}
    data = {"type": "redcap", "targets": "dx_*", **files}
    return plugdx.train({"pipeline": "modn", "data": data, "folds": 2}, folder / "model")


@pytest.mark.parametrize("export", [RAW, LABELLED], ids=["raw", "labelled"])
def test_answers_given_once_join_each_visit(export, load, tmp_path):
    (tmp_path / "d.csv").write_text(DICTIONARY)
    (tmp_path / "t.csv").write_text(export)
    data = load("redcap", "d.csv", "t.csv", targets="dx_*")
    cells = {column: list(data.train.texts(column)) for column in data.train.columns}
    assert (data.schema.patient, data.schema.labels) == ("record_id", ("dx_malaria",))
    assert cells["sex"] == ["2", "2", "2", "1", "1"]
    assert cells["births"] == ["2", "2", "2", None, None]
    assert cells["weight0"] == ["50", "50", "50", "70", "70"]
    assert cells["weight"] == [None, "51", "52", None, None]
    assert cells["dx_malaria"] == [None, "yes", "no", None, None]
    assert cells["signs___1"] == [None, "1", "0", None, None]  # the last was never opened
    assert data.left_out["village"] == "an identifier"


def test_an_event_s_answers_join_its_own_repeats_only(load, tmp_path):
    (tmp_path / "d.csv").write_text(DICTIONARY)
    (tmp_path / "t.csv").write_text(
        "record_id,redcap_event_name,redcap_repeat_instance,weight0,weight,dx_malaria\n"
        "a,one,,50,,\na,one,1,,1,1\na,two,,60,,\na,two,1,,2,2\na,three,1,,3,2\n"
    )
    with pytest.warns(DataWarning, match="no column for 'sex'"):
        data = load("redcap", "d.csv", "t.csv", targets="dx_malaria")
    assert list(data.train.texts("weight0")) == ["50", "50", "60", "60", None]


def test_later_exports_read_alike_on_the_device(model, tmp_path):
    device = plugdx_runtime.load(model.folder)
    visit = {"sex": 2, "births": 2, "weight0": 50, "weight": 52, "fever": 0}  # with no ticks
    expected = device.predict([visit])[0]["p_dx_malaria"]
    assert expected > 0.7
    assert device.predict(csv.DictReader(io.StringIO(RAW)), strict=True)[2]["p_dx_malaria"] == (
        pytest.approx(expected)
    )
    for export in (RAW, LABELLED):
        (tmp_path / "later.csv").write_text(export)
        for data in (tmp_path / "later.csv", pd.read_csv(tmp_path / "later.csv")):
            found = model.predict(data).iloc[2]
            assert found["p_dx_malaria"] == pytest.approx(expected)
            assert (found["record_id"], found["flags"]) == ("a", "")


def test_a_wording_that_two_questions_share_is_never_guessed(model):
    with pytest.raises(UserError, match=r"wording of 2 questions \(weight0, weight\)"):
        model.predict(pd.DataFrame({"Sex": ["Male"], "Weight (kg)": [50]}))
    with pytest.raises(UserError, match="not in the form's order"):
        model.predict(pd.read_csv(io.StringIO(LABELLED)).iloc[:, ::-1])


def test_an_identifier_s_choices_stay_out_of_the_model(model):
    assert not any(b"Secretville" in path.read_bytes() for path in model.folder.iterdir())


def test_a_labelled_export_is_read_without_its_dictionary(tmp_path):
    (tmp_path / "t.csv").write_text("Dx (choice=A),Complete?,Complete?\nChecked,2,2\nUnchecked,2,0")
    table = plugdx.data.read_table(tmp_path / "t.csv")
    assert table.columns == ["Dx (choice=A)", "Complete?", "Complete?.1"]
    assert list(table.booleans("Dx (choice=A)")) == [1, 0]
