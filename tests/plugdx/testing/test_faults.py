import importlib.util
import re
import sys
from pathlib import Path
from unittest import SkipTest

import pytest

import plugdx
from plugdx.testing import CheckFailed, checks

HERE = Path(__file__).parent
KINDS = (
    "encoder",
    "decoder",
    "loss",
    "abstention",
    "dataset",
    "exporter",
    "input",
    "outcome",
    "command",
)

_spec = importlib.util.spec_from_file_location("faulty_plugins", HERE / "faulty_plugins.py")
faulty = sys.modules["faulty_plugins"] = importlib.util.module_from_spec(_spec)
_spec.loader.exec_module(faulty)


@pytest.fixture(scope="module")
def checks_of(on_path):
    """Class -> its checks by name. They share one fresh process."""
    with on_path(HERE):
        for plugin in (*faulty.SOUND, *faulty.FAULTS):
            kind = next(c.__name__.lower() for c in plugin.__mro__ if c.__module__[:7] == "plugdx.")
            plugdx.register(next(filter(kind.endswith, KINDS)), plugin.__name__, plugin)
        found = checks("faulty_plugins")
        yield lambda plugin: {c.name: c for c in found if c.plugin == plugin.__name__}


def outcome(check):
    """A skip must not end these tests quietly."""
    try:
        return check()
    except (CheckFailed, SkipTest) as error:
        return error


@pytest.mark.parametrize("plugin", faulty.SOUND)
def test_the_plugins_that_the_faults_start_from_pass(checks_of, plugin):
    assert len(checks_of(plugin)) >= 5
    for check in checks_of(plugin).values():
        assert outcome(check) is None


@pytest.mark.parametrize("plugin", faulty.FAULTS)
def test_a_fault_fails_its_check(checks_of, plugin):
    name, saying = faulty.FAULTS[plugin]
    failure = outcome(checks_of(plugin)[name])
    assert isinstance(failure, CheckFailed), failure
    assert saying in str(failure)


def test_every_check_has_a_fault_and_a_row_in_the_guide(checks_of):
    names = {check.name for check in checks()}
    assert names == {name for name, _ in faulty.FAULTS.values()}
    guide = (HERE.parents[2] / "docs" / "contracts.md").read_text(encoding="utf-8")
    table = guide.partition("## The checks")[2].partition("\n## ")[0]
    assert set(re.findall(r"^\| `(\w+)` \|", table, re.MULTILINE)) == {*names, "registers"}


def test_a_crash_names_the_line_of_the_plugin(checks_of):
    with pytest.raises(CheckFailed, match=r"faulty_plugins\.py:\d+"):
        checks_of(faulty.UnknownRate)["trains"]()


@pytest.mark.parametrize("plugin", [faulty.ForgetsItsBase, faulty.Squeezes, faulty.UnknownRate])
def test_a_basic_failure_is_told_once_and_what_depends_on_it_is_skipped(checks_of, plugin):
    outcomes = {name: outcome(check) for name, check in checks_of(plugin).items()}
    basic = faulty.FAULTS[plugin][0]
    assert [name for name, got in outcomes.items() if isinstance(got, CheckFailed)] == [basic]
    assert str(outcomes["onnx_parity"]) == f"the check '{basic}' must pass first"
