import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from plugdx import UserError
from plugdx._records.records import Records
from plugdx._records.splits import folds, holdout


def records(patients, targets=None):
    targets = np.zeros((len(patients), 1)) if targets is None else targets
    return Records("visits.csv", {}, targets, np.array(patients), {})


@given(st.lists(st.integers(0, 30), max_size=60), st.integers(2, 5), st.integers(0, 9))
def test_folds_hold_every_row_once_and_keep_a_patient_together(extra, count, seed):
    patients = np.array([*range(5), *extra])
    split = folds(records(patients), count, seed)
    assert sorted(np.concatenate(split)) == list(range(len(patients)))
    assert sum(len(set(patients[rows])) for rows in split) == len(set(patients))


def test_a_rare_label_is_spread_over_the_folds():
    targets = np.zeros((500, 2))
    targets[::2, 0] = targets[:10, 1] = 1
    assert [targets[rows, 1].sum() for rows in folds(records(range(500), targets), 5, 0)] == [2] * 5


def test_a_holdout_is_the_share_asked_for_and_follows_the_seed():
    first, second = (holdout(records(range(200)), 0.15, seed) for seed in (0, 1))
    assert len(first) == len(second) == 30
    assert set(first) != set(second)


def test_too_few_patients_are_refused():
    with pytest.raises(UserError, match=r"visits\.csv has 2 usable patients, too few for 5"):
        folds(records([1, 1, 2]), 5, 0)
