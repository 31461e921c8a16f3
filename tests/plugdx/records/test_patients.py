import numpy as np
import pandas as pd
import pytest

import plugdx
from plugdx._model.labelled import read_splits
from plugdx._plugins.lookup import choose
from plugdx._records.records import read_patients
from plugdx.data import Schema, find_patients, read_table
from plugdx.models import open_model, read_labelled

PEOPLE = np.arange(240) // 4
CODES = [f"P{person:04}" for person in PEOPLE]


def splits(train, **keys):
    data = choose("dataset", {"type": "table", "train": train, "targets": "dx", **keys})
    return read_splits(data.build().load())


def visits(**columns):
    return pd.DataFrame({"temp": 37 + PEOPLE % 7 / 2, "dx": PEOPLE % 2, **columns})


@pytest.mark.parametrize(
    ("name", "cells", "found"),
    [
        ("patient_id", CODES, True),
        ("MRN", PEOPLE * 7919, True),
        ("PatientNumber", PEOPLE, True),
        ("study_id", PEOPLE + 1000, True),
        ("who", CODES, True),
        ("patient_id", np.arange(240), False),
        ("patient_age", PEOPLE, False),
        ("PT", PEOPLE, False),
        ("clinician_id", CODES, False),
        ("diag_1", [f"V{100 + person}" for person in PEOPLE], False),
    ],
)
def test_a_patient_column_identifies_people_and_repeats(name, cells, found):
    assert bool(find_patients(read_table(pd.DataFrame({name: cells})), [name])) == found


@pytest.mark.parametrize("keys", [{}, {"exclude": "patient_id"}, {"id": "patient_id"}])
def test_records_are_split_by_it_unless_the_config_says_null(keys):
    frame = visits(patient_id=CODES)
    with pytest.warns(plugdx.DataWarning, match="'patient_id' repeats.*`patient: null`"):
        train = splits(frame, **keys)["train"]
    assert (len(set(train.patients)), list(train.columns)) == (60, ["temp"])
    assert len(set(splits(frame, patient=None, **keys)["train"].patients)) == 240


@pytest.mark.filterwarnings("ignore:.*repeats")
def test_a_test_file_loses_the_training_patients_and_may_lack_the_column():
    frame = visits(patient_id=CODES)
    tests = {"later": frame[160:], "bare": frame.drop(columns="patient_id")}
    with pytest.warns(plugdx.DataWarning, match="10 patients are in both"):
        found = splits(frame[:200], test=tests)
    assert (len(found["later"]), len(found["bare"])) == (40, 240)


def test_a_later_file_s_own_patient_column_is_found(modn_model, make_visits):
    with pytest.warns(plugdx.DataWarning, match="'mrn' repeats"):
        _, records = read_labelled(
            open_model(modn_model), make_visits(240, 1).assign(mrn=CODES), {}
        )
    assert len(set(records.patients)) == 60


def test_saved_consultations_are_told_apart_by_their_reference():
    schema = Schema(questions=(), patient="mrn")
    saved = visits(plugdx_gaps="ignored")
    assert len(set(read_patients(read_table(saved), schema))) == 240
    assert len(set(read_patients(read_table(saved.assign(plugdx_reference=CODES)), schema))) == 60
    with pytest.raises(plugdx.UserError, match="no column 'mrn'"):
        read_patients(read_table(visits()), schema)
