import base64

import numpy as np
import pytest

from plugdx._statistics.sketch import shared, sketch


def hashes(chance, count):
    return chance.integers(0, 2**64, count, np.uint64)


@pytest.mark.parametrize(
    ("trained", "again", "new"), [(400, 399, 0), (500, 250, 250), (50_000, 1500, 0)]
)
def test_a_large_overlap_is_found_with_about_its_size(trained, again, new):
    chance = np.random.default_rng(0)
    first = hashes(chance, trained)
    found = shared(sketch(first), trained, np.append(first[:again], hashes(chance, new)))
    assert found == pytest.approx(again / (again + new), abs=0.25)


@pytest.mark.parametrize("possible", [30, 400, 2000, 100_000])
def test_new_patients_are_not_taken_for_old_ones_who_gave_the_same_answers(possible):
    chance, alarms = np.random.default_rng(0), 0
    for _ in range(100):
        answers = hashes(chance, possible)
        first, second = chance.choice(answers, 400), chance.choice(answers, 1000)
        alarms += shared(sketch(first), 400, second) is not None
    assert alarms <= 1


def test_the_best_guess_at_whether_one_patient_took_part_is_often_wrong():
    chance, guesses = np.random.default_rng(0), []
    patient = np.array([1], np.uint64)  # adds 1 to the first counter
    for trial in range(2000):
        records = np.append(hashes(chance, 30), patient[: trial % 2])
        guesses.append(np.frombuffer(base64.b64decode(sketch(records)["counters"]), np.int8)[0] > 0)
    without, with_them = np.reshape(guesses, (-1, 2)).mean(axis=0)
    assert with_them < np.e * without * 1.1


def test_the_same_records_give_the_same_noise_so_it_cannot_be_averaged_away():
    records = hashes(np.random.default_rng(0), 100)
    assert sketch(records) == sketch(records[::-1])
