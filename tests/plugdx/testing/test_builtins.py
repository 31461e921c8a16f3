from unittest import SkipTest

import pytest

from plugdx.testing import checks

CHECKS = checks("plugdx")


@pytest.mark.parametrize("check", CHECKS, ids=str)
def test_every_built_in_passes_the_kit(check):
    try:
        check()
    except SkipTest as skip:
        if "needs an extra" not in str(skip):  # only an extra that is not installed excuses one
            pytest.fail(f"a built-in was not checked: {skip}")
        raise


def test_built_ins_of_every_kind_are_checked():
    kinds = {
        "encoder",
        "decoder",
        "estimator",
        "loss",
        "abstention",
        "correction",
        "dataset",
        "input",
        "outcome",
        "exporter",
        "command",
    }
    assert {check.kind for check in CHECKS} == kinds
