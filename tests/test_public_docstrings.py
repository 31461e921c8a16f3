"""Every public function and method lists its parameters, and has an example that is run here."""

import doctest
import importlib
import inspect
import re
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
import yaml

import plugdx
import plugdx_runtime
from plugdx._plugins.lookup import registry
from plugdx.parts import Answers, Batch

MODULES = (
    "plugdx plugdx_runtime plugdx.data plugdx.exporting plugdx.parts plugdx.sklearn plugdx.testing"
    " plugdx.drawing plugdx.outcomes plugdx.inputs plugdx.commands plugdx.models"
    " plugdx.records plugdx.drift plugdx.tracking plugdx.training"
)


def public():
    """Each public function, method and class, with the classes that define and offer it."""
    found = {}
    for module in map(importlib.import_module, MODULES.split()):
        for value in (getattr(module, name) for name in module.__all__):
            if inspect.isfunction(value):
                found[value] = ()
            for base in value.__mro__ if inspect.isclass(value) else ():
                if base.__module__.startswith("plugdx"):
                    found[base] = ()
                    for name, member in vars(base).items():
                        method = getattr(member, "__func__", member)
                        overrides = not method.__doc__ and any(
                            name in vars(x) for x in base.__mro__[1:]
                        )
                        private = name.startswith(("_", "set_fit"))
                        if inspect.isfunction(method) and not (private or overrides):
                            found[method] = base, value
    return found


def title(value):
    return f"{value.__module__.partition('.')[0]}.{value.__qualname__}"


def examples(value):
    return doctest.DocTestParser().get_examples(value.__doc__ or "")


def faults(function, owners):
    section = re.search(r"^Args:\n((?: .*\n?)+)", inspect.cleandoc(function.__doc__ or ""), re.M)
    listed = set(re.findall(r"^    \**(\w+): \S", section[1] if section else "", re.M))
    parameters = inspect.signature(function).parameters.keys() - {"self", "cls"}
    yield from (f"'{name}' is missing under Args:" for name in parameters - listed)
    yield from (f"'{name}' under Args: is no parameter" for name in listed - parameters)
    shown = "".join(example.source for each in (function, *owners) for example in examples(each))
    if not re.search(rf"\b{function.__name__}\b", shown):
        yield "no >>> example uses it, in its docstring or its class's"


PUBLIC = public()


def test_every_public_function_lists_its_parameters_and_has_an_example():
    functions = list(filter(inspect.isfunction, PUBLIC))
    assert {plugdx.train, plugdx.Model.predict, plugdx.parts.AnswerDecoder.places} < set(functions)
    found = [f"{title(f)}: {fault}" for f in functions for fault in faults(f, PUBLIC[f])]
    assert not found, "\n".join(found)


def test_a_function_without_them_is_found_out():
    def triage(visit, urgent):
        """Sort a visit.

        Args:
            visit: A record.
            quick: Renamed since.
        """

    assert [fault.split()[0] for fault in faults(triage, ())] == ["'urgent'", "'quick'", "no"]


class Runner(doctest.DocTestRunner):
    def report_unexpected_exception(self, out, test, example, raised):
        raise raised[1]  # with its traceback; and a skip stays a skip


@pytest.fixture
def project(modn_config, modn_model, deeptag_model, make_visits, make_notes, tmp_path, monkeypatch):
    """The working folder of an example."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(registry(), "entries", list(registry().entries))
    for model in (modn_model, deeptag_model):
        shutil.copytree(model.folder, model.folder.name)
    make_visits(200, seed=5).to_csv("visits.csv", index=False)
    make_notes(200, seed=5).to_csv("notes.csv", index=False)
    data = modn_config["data"] | {"train": "visits.csv"}
    briefly = {"folds": 1, "training": {"epochs": 2, "min_steps": 0}}
    Path("fever.yaml").write_text(yaml.safe_dump(modn_config | briefly | {"data": data}))


@pytest.mark.filterwarnings("ignore::plugdx.DataWarning")
@pytest.mark.parametrize("value", list(filter(examples, PUBLIC)), ids=title)
def test_an_example_gives_what_it_shows(value, project):
    answers = Answers(torch.zeros(2, 1), torch.ones(2, 1, dtype=torch.bool))
    batch = Batch(torch.tensor([[1.0], [0.0]]), torch.ones(2, 1, dtype=torch.bool), answers)
    names = {"__name__": "example", "Path": Path, "batch": batch, "np": np, "pd": pd}
    names |= {module.__name__: module for module in (plugdx, plugdx_runtime, torch)}
    names |= {each.__qualname__: each for each in PUBLIC if each.__module__ == value.__module__}
    test, report = doctest.DocTest(examples(value), names, title(value), None, 0, None), []
    Runner(verbose=False).run(test, out=report.append)
    assert not report, "".join(report)
