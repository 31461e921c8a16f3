import numpy as np
import pytest

from plugdx_plugins.commands.monitor.sequential import ENOUGH, log_evidence, log_factors


def alarm_at(errors, covered, allowed, most=1):
    """The first batch after which the promise counts as broken, from ``[batch, record]``."""
    factors = [log_factors(*batch, allowed, most) for batch in zip(errors, covered, strict=True)]
    sizes = np.full(len(errors), errors.shape[1])
    reached = log_evidence(np.array(factors), sizes) >= np.log(ENOUGH)
    return int(reached.argmax()) if reached.any() else None


def test_the_evidence_of_one_wrong_and_one_right_record_is_as_worked_by_hand():
    stakes = [0.9 / 2**step for step in range(8)]
    product = np.mean([(1 + 4 * stake) * (1 - stake) for stake in stakes])
    factors = log_factors(np.array([1.0, 0]), np.ones(2), 0.2, 1)
    assert np.exp(log_evidence(factors[None], np.array([2]))) == pytest.approx(product / 2 + 1 / 2)


@pytest.mark.parametrize("most", [1, 6])
def test_a_promise_that_just_holds_is_seldom_called_broken_in_sixty_looks(most):
    """A record's labels are all right or all wrong, which is the hardest case."""
    chance, alarms, naive = np.random.default_rng(0), [], []
    for _ in range(200):
        covered = chance.integers(1, most + 1, (60, 20)).astype(float)
        wrong = chance.random(covered.shape) < 0.1
        alarms.append(alarm_at(wrong * covered, covered, 0.1, most) is not None)
        seen = np.arange(1, 61) * 20
        naive.append((wrong.sum(axis=1).cumsum() > 0.1 * seen + 1.645 * 0.3 * seen**0.5).any())
    assert np.mean(alarms) <= 0.05 < 0.2 < np.mean(naive)


def test_a_long_good_spell_does_not_hide_a_fault():
    chance, rates = np.random.default_rng(0), np.repeat([0.02, 0.3], [100, 6])[:, None]
    for _ in range(10):
        errors = (chance.random((106, 50)) < rates).astype(float)
        assert errors.mean() < 0.1
        assert alarm_at(errors, np.ones_like(errors), 0.1) >= 100
