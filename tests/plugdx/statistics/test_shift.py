import numpy as np
import pytest
from scipy.stats import chi2_contingency

from plugdx._statistics.shift import SMALL, compare, design_effect, suppressed


def test_two_bins_get_the_p_value_of_the_g_test():
    counts = np.array([[300.0, 100], [110, 90]])
    expected = chi2_contingency(counts, correction=False, lambda_="log-likelihood").pvalue
    shift = compare(*counts, ordered=False, least=SMALL)
    assert (shift.p_value, shift.moved) == pytest.approx((expected, 0.2))


def test_a_trifling_difference_is_none_however_many_records_show_it():
    assert compare(np.array([5e6, 5e6]), np.array([5.2e6, 4.8e6]), False, SMALL).p_value == 1


def test_small_counts_are_hidden_and_no_total_gives_them_away():
    assert suppressed(np.array([0.0, 9, 10, 13, 368])) == [None, None, 10, 15, 370]


def test_a_patient_s_further_records_add_no_evidence():
    assert (design_effect(np.arange(6)), design_effect(np.arange(6) // 3)) == (1, 3)
