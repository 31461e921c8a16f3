import numpy as np
import pytest
from scipy.stats import binomtest

from plugdx._statistics.risk_control import Promise

LEVELS = np.linspace(0.0025, 0.9975, 200, dtype=np.float32)  # equally likely risks
#: The chance of an error at each level.
WORLDS = {
    "rising": LEVELS * 0.4,
    "just too high everywhere": np.full(200, 0.1001),
    "a cliff": np.where(LEVELS < 0.3, 0.0, 0.9),
    "overconfident": np.where(LEVELS < 0.05, 0.5, 0.0802),
    "reversed": 0.2004 * (1 - LEVELS),
    "a long plateau": np.where(LEVELS < 0.02, 0.1, 0.1005),
}
DRAWS = 500


@pytest.mark.parametrize("error", ["record", "label"])
@pytest.mark.parametrize("world", WORLDS)
def test_the_promise_is_broken_no_more_often_than_allowed(world, error):
    """By label, all of a record's labels fail together: the worst case for the bound."""
    chance, promise, broken = np.random.default_rng(0), Promise(0.1, 0.9, error), 0
    for _ in range(DRAWS):
        drawn = chance.integers(len(LEVELS), size=chance.choice([40, 200, 1000]))
        errors = (chance.random(len(drawn)) < WORLDS[world][drawn]).astype(float)
        accepted = (promise.cutoff(LEVELS[drawn], errors) or 0) >= LEVELS
        broken += accepted.any() and WORLDS[world][accepted].mean() > 0.1
    assert broken <= 0.1 * DRAWS


def test_with_many_records_it_nearly_reaches_the_best_coverage():
    chance = np.random.default_rng(0)
    risks = chance.random(500_000).astype(np.float32)
    cutoff = Promise(0.1, 0.95).cutoff(risks, (chance.random(500_000) < risks) * 1.0)
    assert 0.19 < cutoff <= 0.2  # the error among those under 0.2 is 0.1


def test_the_p_value_is_the_exact_binomial_test():
    risks, errors = np.arange(1, 101) / 100, (np.arange(100) % 20 == 0) * 1.0
    found = Promise(0.1, 0.95)._p_values(risks, errors, np.array([0, 0.5, 1]))
    tests = [binomtest(*seen, 0.1, alternative="less").pvalue for seen in ((3, 50), (5, 100))]
    assert found == pytest.approx([1, *tests])


def test_by_label_it_is_the_inverse_of_the_bettors_capital():
    errors = np.array([0] * 80 + [0.25] * 4 + [1])
    capital = sum(
        np.prod(1 + (0.1 - errors) / 0.9 / 2**bettor) / 2 ** (bettor + 1) for bettor in range(8)
    )
    found = Promise(0.1, 0.95, "label")._p_values(np.full(85, 0.5), errors, np.array([0, 1]))
    assert found == pytest.approx([1, 1 / capital])


def test_by_label_small_steady_errors_are_proved_sooner_than_all_or_nothing_ones():
    promise, risks = Promise(0.05, 0.95, "label"), np.full(800, 0.5)
    assert promise.cutoff(risks, np.full(800, 0.04)) == 1
    assert promise.cutoff(risks, (np.arange(800) % 25 == 0) * 1.0) is None


def test_29_right_records_prove_one_in_ten_and_28_do_not():
    promise = Promise(0.1, 0.95)  # 0.9 ** 29 = 0.047, and 0.9 ** 28 = 0.052
    assert promise.fewest() == 29
    assert promise.cutoff(np.full(29, 0.5), np.zeros(29)) == 1
    assert promise.cutoff(np.full(28, 0.5), np.zeros(28)) is None


@pytest.mark.parametrize("risk", [0.01, 0.1, 0.5, 0.95])
def test_more_right_records_never_lose_the_certificate(risk):
    promise, chance = Promise(risk, 0.95), np.random.default_rng(0)
    for count in range(promise.fewest(), 5 * promise.fewest(), 1 + promise.fewest() // 20):
        assert promise.cutoff(chance.random(count), np.zeros(count)) == 1


def test_it_says_how_many_records_would_do_or_that_none_would():
    promise, risks = Promise(0.1, 0.95), np.full(40, 0.5)
    errors = (np.arange(40) % 20 == 19) * 1.0
    assert promise.cutoff(risks, errors) is None
    needed = promise.records_needed(risks, errors)
    assert 70 < needed < 300
    assert promise.cutoff(np.resize(risks, needed), np.resize(errors, needed)) == 1
    assert promise.records_needed(risks, 1 - errors) is None
