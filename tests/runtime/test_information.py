import math

import numpy as np
import pytest

from plugdx_runtime._information import likely_answers
from plugdx_runtime._outcome import Decision


def information_gain(chances, after, now):
    return chances @ Decision().divergence(after, now)


def test_an_answer_that_settles_an_even_label_is_worth_one_bit_and_a_useless_one_nothing():
    chances = np.array([0.5, 0.5])
    assert information_gain(chances, np.array([[0.0], [1.0]]), np.array([0.5])) == pytest.approx(
        math.log(2)
    )
    assert information_gain(chances, np.array([[0.3], [0.3]]), np.array([0.3])) == pytest.approx(0)


def test_information_is_summed_over_labels():
    # The joint table is [[0.2, 0.05], [0.15, 0.6]], with margins [0.25, 0.75] and [0.35, 0.65].
    cells = [(0.2, 0.25 * 0.35), (0.05, 0.25 * 0.65), (0.15, 0.75 * 0.35), (0.6, 0.75 * 0.65)]
    one = sum(joint * math.log(joint / apart) for joint, apart in cells)
    after, now = np.array([[0.8, 0.2], [0.2, 0.8]]), np.array([0.35, 0.65])
    both = information_gain(np.array([0.25, 0.75]), after, now)
    assert both == pytest.approx(2 * one)


def test_having_an_answer_at_all_can_be_information():
    gain = information_gain(np.array([0.5, 0.5]), np.array([[0.5], [0.5]]), np.array([0.1]))
    assert gain == pytest.approx(math.log(5 / 3))


def test_a_number_is_tried_at_points_that_keep_its_mean_and_most_of_its_spread():
    values, chances = likely_answers({"kind": "numeric"}, np.array([38.0, 2.0]))
    assert chances @ values == pytest.approx(38)
    assert 1.8 < math.sqrt(chances @ (values - 38) ** 2) < 2


def test_of_many_categories_only_the_likeliest_are_tried():
    values, chances = likely_answers({"kind": "categorical"}, np.arange(100) / 4950)
    assert values.tolist() == list(range(99, 87, -1))
    assert chances == pytest.approx(values / values.sum())
