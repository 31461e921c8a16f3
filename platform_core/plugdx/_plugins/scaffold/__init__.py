"""Writes a small installable package that holds one working plugin and its test."""

import re
import shutil
from importlib.resources import files
from importlib.util import find_spec
from pathlib import Path
from string import Template

from plugdx_registry.internal import Kind
from plugdx_runtime import UserError

from ..catalogue import select
from ..commands import CORE_COMMANDS

_NAME = re.compile(r"[A-Za-z][A-Za-z0-9]*([_-][A-Za-z0-9]+)*")
_USAGE = {
    "encoder": "encoder: {}",
    "decoder": "decoder: {}",
    "estimator": "estimator: {}",
    "loss": "losses: [{}]",
    "abstention": "abstention: {}",
    "correction": "correction: {}",
    "dataset": "data: {}",
    "input": "data: {{inputs: {{COLUMN: {}}}}}",
    "outcome": "data: {{outcome: {{type: {}, column: grade}}}}",
    "exporter": "plugdx export MODEL --format {} --out DIR",
    "command": "plugdx {} MODEL DATA --out FILE",
}


def scaffold(name: str, kind: Kind, out: Path, text: bool = False) -> Path:
    """Make ``out`` the root of the package. Returns the plugin's source file."""
    if text and kind != "encoder":
        raise UserError("--text is for --kind encoder")
    if not _NAME.fullmatch(name):
        raise UserError(f"'{name}' cannot name a plugin: use letters and digits, as in my_{kind}2")
    words = re.split("[_-]", name.lower())
    module = "_".join(["plugdx", *words])
    for entry in select(kind=kind)[0]:
        if entry.name == name:
            raise UserError(f"{entry.package} already has the {kind} '{name}'; choose another name")
    if kind == "command" and name in CORE_COMMANDS:
        raise UserError(f"plugdx already has the command '{name}'; choose another name")
    if find_spec(module):
        raise UserError(f"a package named {module} is already installed; choose another name")
    # Hidden entries, such as .git and .venv, are welcome, and none is ever written.
    if out.exists() and (out.is_file() or any(p.name[0] != "." for p in out.iterdir())):
        raise UserError(f"{out} exists; name a new or empty folder")

    usage = _USAGE[kind].format(name)
    values = {
        "name": name,
        "kind": kind,
        "module": module,
        "package": module.replace("_", "-"),
        "Class": "".join(map(str.capitalize, words if words[-1] == kind else [*words, kind])),
        "usage": usage,
    }
    source = f"src/{module}/{kind}.py"
    templates = {
        "pyproject.toml": "pyproject.toml",
        "README.md": "README.md",
        f"src/{module}/__init__.py": "register.py",
        source: "text_encoder.py" if text else f"{kind}.py",
        f"tests/test_{'_'.join(words)}.py": "test.py",
    }
    _write(out, {path: _filled(template, values) for path, template in templates.items()})
    return out / source


def _filled(template: str, values: dict[str, str]) -> str:
    text = (files(__name__) / "templates" / f"{template}.tmpl").read_text(encoding="utf-8")
    return Template(text).substitute(values)


def _write(out: Path, contents: dict[str, str]) -> None:
    """Write all the files or, if that fails, none of them."""
    try:
        for name, content in contents.items():
            (out / name).parent.mkdir(parents=True, exist_ok=True)
            (out / name).write_text(content, encoding="utf-8")
    except BaseException:
        for top in (out / Path(name).parts[0] for name in contents):
            if top.is_dir():
                shutil.rmtree(top)
            elif top.exists():
                top.unlink()
        raise
