import numpy as np
import pytest

from plugdx._workflows.adapt.verdict import _mean_auroc, judge


def column(*values):
    return np.array(values, float)[:, None]


def test_influences_are_delongs_placements():
    # The positives beat 2 and 1 of the 2 negatives, and the negatives lose to 1 and 2 positives.
    value, influence = _mean_auroc(column(1, 1, 0, 0, np.nan), column(0.9, 0.4, 0.5, 0.1, 0.7))
    assert value == 0.75
    np.testing.assert_allclose(influence, [0.125, -0.125, -0.125, 0.125, 0])


def outputs(strength, shift=0.0):
    truth = np.arange(400)[:, None] % 2.0
    logits = strength * (2 * truth - 1) + np.random.default_rng(0).normal(size=truth.shape)
    return truth, 1 / (1 + np.exp(-(logits + shift)))


@pytest.mark.parametrize(
    ("before", "after", "helped", "words"),
    [
        ((0.3,), (1.0,), True, "Adapting helped: mean AUROC went from"),
        ((1.0, 3.0), (1.0,), True, "the Brier score fell"),
        ((1.0,), (1.0,), False, "did not help"),
        ((1.0, 3.0), (0.5,), False, "did not help"),
    ],
)
def test_the_verdict_tells_help_from_chance_and_harm(before, after, helped, words):
    (truth, received), (_, adapted) = outputs(*before), outputs(*after)
    verdict = judge(truth, received, adapted)
    assert verdict[0] == helped
    assert words in verdict[1]


def test_one_patient_moving_up_is_put_down_to_chance():
    truth, negatives = column(1, 1, 1, 0, 0, 0), (0.5, 0.3, 0.2)
    verdict = judge(truth, column(0.9, 0.8, 0.4, *negatives), column(0.9, 0.8, 0.6, *negatives))
    assert "from 0.889 to 1.000, which chance could also explain" in verdict[1]
