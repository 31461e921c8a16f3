"""Commands from other packages: how they run, and what a faulty one can and cannot break."""

import inspect
import subprocess
import sys
from pathlib import Path

import pytest

import plugdx

_PACKAGE = '''
from plugdx import UserError, commands
from plugdx_registry import hookimpl

def count_labels(model):
    import plugdx
    return len(plugdx.load(model).labels)

class Count(commands.Command):
    """Count 100% of a model's labels."""

    function = __name__ + ":count_labels"

    def add_arguments(self, parser):
        {declaring}

    def run(self, arguments):
        if arguments.model == "nothing":
            raise UserError("name a model")
        return len(arguments.load_model().labels)

@hookimpl
def plugdx_register(register):
    register("command", "{name}", __name__ + ":{target}")
'''


def package(name, declaring="parser.add_model()", target="Count"):
    return _PACKAGE.format(name=name, declaring=declaring, target=target)


def shown_help(cli, capsys):
    with pytest.raises(SystemExit, match="0"):
        cli("--help")
    return " ".join(capsys.readouterr().out.split())


def test_a_packages_command_is_listed_and_runs_with_its_status(
    cli, capsys, add_package, modn_model
):
    add_package("counting", package("count-labels"))
    assert "count-labels Count 100% of a model's labels." in shown_help(cli, capsys)
    assert cli("count-labels", modn_model.folder)[0] == 2 == len(modn_model.labels)
    assert cli("count-labels", "nothing") == (2, "", "plugdx: error: name a model\n")
    assert cli("plugins", "check", "count-labels")[0] == 0


def test_its_function_is_offered_by_plugdx_while_it_is_installed(add_package, modn_model):
    assert not hasattr(plugdx, "count_labels")
    add_package("counting", package("count-labels"))
    assert plugdx.count_labels(modn_model.folder) == 2
    assert {"count_labels", "evaluate", "train"} <= set(dir(plugdx))


@pytest.mark.parametrize("first", ["plugdx", "plugdx_counting"])
def test_a_package_that_uses_the_registry_as_it_is_imported_keeps_its_plugins(
    add_package, site, first
):
    add_package("counting", f"from plugdx import evaluate\n{package('count-labels')}")
    script = (
        f"import sys; sys.path.append({str(site)!r}); import {first}, plugdx; plugdx.count_labels"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


@pytest.mark.parametrize(
    ("fault", "saying"),
    [
        ({"target": "Absent"}, "failed to load"),
        ({"declaring": "1 / 0"}, "division by zero"),
        ({"declaring": "parser.add_argument('-h')"}, "conflicting option"),
        ({"declaring": "raise SystemExit"}, "SystemExit"),
    ],
)
def test_a_broken_command_breaks_no_other(cli, capsys, add_package, fault, saying):
    add_package("counting", package("count", **fault))
    listed = shown_help(cli, capsys)
    assert "count Unusable: " in listed and saying in listed and "evaluate Write" in listed
    status, printed, _ = cli("plugins", "check", "count")
    assert (status, saying in " ".join(printed.split())) == (1, True)


@pytest.mark.parametrize(
    ("name", "saying"),
    [("export", "never runs"), ("predict", "offered by both"), ("--help", "cannot name a command")],
)
def test_a_package_cannot_replace_a_command(cli, capsys, add_package, name, saying):
    before = shown_help(cli, capsys)
    add_package("counting", package(name))
    assert shown_help(cli, capsys) == before
    status, printed, _ = cli("plugins", "check", "plugdx-counting")
    assert (status, saying in " ".join(printed.split())) == (1, True)


def test_a_name_that_two_packages_offer_is_refused(cli, add_package):
    add_package("one", package("count"))
    add_package("two", package("count"))
    status, _, errors = cli("count", "fever")
    assert (status, "offered by both plugdx-one and plugdx-two" in errors) == (2, True)


def test_a_function_that_cannot_be_imported_breaks_no_other_name(cli, add_package):
    add_package(
        "counting", package("count").replace('__name__ + ":count_labels"', '"absent:count"')
    )
    assert "count" not in plugdx.__all__
    assert {"evaluate", "train"} <= dict(inspect.getmembers(plugdx)).keys()
    with pytest.raises(AttributeError, match="No module named 'absent'"):
        _ = plugdx.count
    assert "has_function" in cli("plugins", "check", "count")[1].partition("FAILED")[2]


def test_a_function_whose_module_crashes_is_only_a_missing_name(add_package, site):
    (site / "plugdx_crashing.py").write_text("1 / 0")
    add_package(
        "counting", package("count").replace('__name__ + ":count_labels', '"plugdx_crashing:count')
    )
    with pytest.raises(AttributeError, match="division by zero"):
        _ = plugdx.count


def test_the_guides_example_runs(cli, site, modn_model, make_visits, tmp_path):
    guide = (Path(__file__).parents[3] / "docs" / "command-plugins.md").read_text("utf-8")
    exec(guide.split("```python\n")[1].split("```")[0], names := {"__name__": "guide"})
    plugdx.register("command", "decisive", names["Decisive"])
    (visits := make_visits(100, seed=4)).to_csv(tmp_path / "visits.csv", index=False)
    counts = dict(
        map(str.split, cli("decisive", modn_model.folder, tmp_path / "visits.csv")[1].splitlines())
    )
    labels = [
        modn_model.predict(x, gaps="informative")["labels"]
        for x in (visits, visits.assign(temp=None))
    ]
    assert int(counts["temp"]) == (labels[0] != labels[1]).sum() > 0
