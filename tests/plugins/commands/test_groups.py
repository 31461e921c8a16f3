import numpy as np
import pandas as pd
import pytest

from plugdx import UserError
from plugdx._tables import read_table
from plugdx_plugins.commands._groups import groups_by


def sizes(values, patients=None, missing=()):
    table = read_table(pd.DataFrame({"Site": values, "row": range(len(values))}))
    patients = np.arange(len(values)) if patients is None else patients
    return {k: rows.sum() for k, rows in groups_by(table, "site", patients, list(missing)).items()}


def test_spellings_of_one_category_are_one_group_and_gaps_are_another():
    values = ["North"] * 6 + ["north "] * 6 + ["South"] * 10 + [None] * 5 + ["999"] * 5
    assert sizes(values, missing=["999"]) == {"North": 12, "South": 10, "(empty)": 10}


def test_many_numbers_become_quarters():
    assert sizes([*range(101)]) == {
        "up to 25": 26,
        "over 25, up to 50": 25,
        "over 50, up to 75": 25,
        "over 75": 25,
    }


def test_no_group_is_named_after_a_few_patients():
    assert sizes([f"name {i}" for i in range(50)]) == {"(other)": 50}
    assert sizes(["a"] * 20 + ["b"] * 3) == {"a": 20}
    assert sizes(["one patient"] * 20, patients=np.zeros(20)) == {}


def test_a_misspelt_column_is_named():
    with pytest.raises(UserError, match=r"'sight'.*site"):
        groups_by(read_table(pd.DataFrame({"site": ["a"]})), "sight", np.arange(1), [])
