import numpy as np
import pytest

from plugdx import UserError
from plugdx._records.records import Records
from plugdx_plugins.commands.compare.protocol import (
    Split,
    leaving_out,
    paired_interval,
    repeated_folds,
)

ROWS = np.arange(120)
RECORDS = Records("visits.csv", {}, (ROWS[:, None] % 3 == 0).astype(np.float32), ROWS % 40, {})


@pytest.mark.parametrize(("splits", "count", "repeats"), [("5x2", 10, 5), (4, 4, 1), ("2X3", 6, 2)])
def test_each_repeat_tests_every_record_once_and_no_patient_is_on_both_sides(
    splits, count, repeats
):
    plan = repeated_folds(RECORDS, splits, seed=0)
    assert len({tuple(split.test) for split in plan}) == count
    assert (np.bincount(np.concatenate([split.test for split in plan])) == repeats).all()
    for split in plan:
        assert len(split.train) + len(split.test) == 120
        assert not set(RECORDS.patients[split.train]) & set(RECORDS.patients[split.test])


@pytest.mark.parametrize("splits", ["1", "5x1", "0x2", "five", "5x"])
def test_other_protocols_are_refused(splits):
    with pytest.raises(UserError, match="as 5x2"):
        repeated_folds(RECORDS, splits, seed=0)


def test_leaving_a_site_out_leaves_out_its_patients_visits_elsewhere():
    sites = np.where(RECORDS.patients < 20, 1, 2)
    sites[0], sites[1] = 2, 0  # one visit in the south, and one at no known site
    north, south = leaving_out(RECORDS, "site", ["", "north", "south"], sites)
    assert (north.name, south.name) == ("north", "south")
    assert set(RECORDS.patients[north.train]) == set(range(20, 40))
    assert set(RECORDS.patients[south.train]) == set(range(1, 20))
    assert 1 not in {*north.test, *south.test}


def test_one_site_cannot_be_left_out():
    with pytest.raises(UserError, match="takes two of its values"):
        leaving_out(RECORDS, "site", ["", "north"], np.ones(120, int))


def test_the_paired_interval_is_nadeau_and_bengios():
    plan = [Split("", np.arange(75), np.arange(25))] * 4
    reach = 3.182446 * np.sqrt((1 / 4 + 25 / 75) * 5 / 3)  # t with 3 degrees; the variance is 5/3
    found = paired_interval(np.array([1.0, 2, 3, 4]), plan)
    assert found == pytest.approx([2.5 - reach, 2.5 + reach])
    assert paired_interval(np.array([1, np.nan]), plan) is None
