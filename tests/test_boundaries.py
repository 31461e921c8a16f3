"""The built-in plugins use only what another package could, and the core knows none of them."""

import ast
import importlib
from pathlib import Path

ROOT = Path(__file__).parents[1]
CORE = ("plugdx", "plugdx_registry", "plugdx_runtime")
OF_TUPLES = {"_asdict", "_replace"}


def nodes(folder):
    for path in (ROOT / folder).rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            yield path.relative_to(ROOT).as_posix(), node


def is_public(module, name):
    hidden = any(part.startswith("_") or part == "internal" for part in module.split("."))
    return not hidden and name in importlib.import_module(module).__all__


def test_plugins_import_only_public_names():
    imported = [
        (file, node.module, alias.name)
        for file, node in nodes("plugins")
        if isinstance(node, ast.ImportFrom) and not node.level
        if node.module.partition(".")[0] in CORE
        for alias in node.names
    ]
    assert len(imported) > 100
    assert [each for each in imported if not is_public(*each[1:])] == []


def test_plugins_read_no_private_attribute_of_the_cores_objects():
    private = {
        node.attr if isinstance(node, ast.Attribute) else node.name
        for _, node in nodes("platform_core")
        if isinstance(node, ast.Attribute | ast.FunctionDef)
    }
    private = {name for name in private if name[0] == "_" and not name.endswith("__")} - OF_TUPLES
    assert "_engine" in private
    assert [
        (file, node.lineno, node.attr)
        for file, node in nodes("plugins")
        if isinstance(node, ast.Attribute) and node.attr in private
        if ast.unparse(node.value) not in ("self", "cls", "super()")
    ] == []
