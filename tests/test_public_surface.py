"""What a program written against a release can use is still there, and takes the same arguments.

``public_surface.json`` is the record. At a release, ``python tests/test_public_surface.py`` renews
it; between releases it is not edited.
"""

import argparse
import importlib
import inspect
import json
import subprocess
import sys
from pathlib import Path

import pytest
from pydantic import BaseModel

import plugdx
from plugdx._cli._dispatch import whole_parser

HERE = Path(__file__).parent
RECORD = HERE / "public_surface.json"
MODULES = ("", ".data", ".exporting", ".parts", ".sklearn", ".testing", "_registry", "_runtime")


def _parameters(function):
    return [
        [p.name, p.kind.name, "required" if p.default is p.empty else repr(p.default)]
        for p in inspect.signature(function).parameters.values()
    ]


def _described(name, thing):
    """Each name under this one, with its parameters if it has any."""
    if not inspect.isclass(thing):
        yield name, _parameters(thing) if inspect.isfunction(thing) else []
        return
    yield name, []
    if issubclass(thing, BaseModel):
        yield from ((f"{name}.{field}", []) for field in thing.model_fields)
    for base in (base for base in thing.__mro__[::-1] if base.__module__.startswith("plugdx")):
        for key in (*vars(base).get("__annotations__", ()), *vars(base)):
            built_by_users = key == "__init__" and name.startswith(("plugdx.parts", "plugdx.data"))
            if not key.startswith(("_", "model_")) or (built_by_users and "Table" not in name):
                yield from _described(f"{name}.{key}", getattr(thing, key, None))


def names():
    modules = [importlib.import_module(f"plugdx{suffix}") for suffix in MODULES]
    return {
        key: parameters
        for module in modules
        for name in module.__all__
        for key, parameters in _described(f"{module.__name__}.{name}", getattr(module, name))
    }


def flags(parser=None, command="plugdx"):
    found = {}
    for action in (parser or whole_parser())._actions:
        if isinstance(action, argparse._SubParsersAction):
            for name, subcommand in action.choices.items():
                found |= flags(subcommand, f"{command} {name}")
        else:
            for flag in action.option_strings or [action.dest]:
                found[f"{command} {flag}"] = [action.required, sorted(action.choices or ())]
    return found


def config_keys():
    command = [sys.executable, "-m", "plugdx", "plugins", "schema"]
    schema = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    models = {"config": schema, **schema["$defs"]}
    return sorted(f"{name}.{key}" for name, m in models.items() for key in m.get("properties", ()))


def columns():
    found = {}
    for pipeline in ("modn", "deeptag"):
        case = json.loads((HERE / "format_1" / f"{pipeline}.json").read_bytes())[1]
        frame = importlib.import_module("pandas").DataFrame([case["record"]])
        found[pipeline] = list(plugdx.load(HERE / "format_1" / pipeline).predict(frame))
    return found


@pytest.fixture(scope="module")
def released():
    return json.loads(RECORD.read_bytes())


def test_every_name_is_there_and_takes_the_same_arguments(released):
    now = names()
    assert released["names"].keys() <= now.keys()
    for name, parameters in released["names"].items():
        own = {parameter[0]: parameter for parameter in now[name]}
        for place, (parameter, kind, default) in enumerate(parameters):
            assert own[parameter][1] == kind, name
            now_default = own.pop(parameter)[2]  # a set of options may have gained more
            grown = default.endswith(")") and now_default.startswith(f"{default[:-1]}, ")
            assert grown or default in ("required", now_default), (name, parameter)
            assert kind != "POSITIONAL_OR_KEYWORD" or now[name][place][0] == parameter, name
        assert all(d != "required" or "VAR_" in kind for _, kind, d in own.values()), name


def test_every_flag_is_there_and_no_new_one_is_required(released):
    now, commands = flags(), {flag.rpartition(" ")[0] for flag in released["flags"]}
    for flag, (_, choices) in released["flags"].items():
        assert not now[flag][1] or set(choices) <= set(now[flag][1]), flag
    for flag, (required, _) in now.items():
        if required and flag.rpartition(" ")[0] in commands:
            assert released["flags"].get(flag, [False])[0], flag


def test_every_config_key_and_plugin_option_is_there(released):
    assert set(released["config_keys"]) <= set(config_keys())


@pytest.mark.filterwarnings("ignore::plugdx.DataWarning")
def test_a_prediction_has_the_same_columns(released):
    assert columns() == released["columns"]


if __name__ == "__main__":
    sections = [
        f'"{part.__name__}": ' + json.dumps(part()).replace(', "plugdx', ',\n"plugdx')
        for part in (names, flags, config_keys, columns)
    ]
    RECORD.write_text("{\n" + ",\n".join(sections) + "\n}\n")
