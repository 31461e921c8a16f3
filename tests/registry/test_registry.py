import sys
import textwrap
from importlib.metadata import distributions

import pytest
from pydantic import BaseModel, ConfigDict

from plugdx_registry._registry import Registry
from plugdx_registry._validation import RegistryError, validate

HOOK = """
from plugdx_registry import hookimpl

@hookimpl
def {hook}(register):
    register("loss", "{name}", "{module}_part:Part")
"""
PART = """
from pydantic import BaseModel

class Part:
    class Options(BaseModel):
        pass
"""


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Lays a package out as pip would, and returns a registry of all laid out so far."""
    monkeypatch.syspath_prepend(tmp_path)
    before = set(sys.modules)

    def add(package, name="focal", hook="plugdx_register", entry=None, part=PART, within=""):
        module = package.replace("-", "_")
        info = tmp_path / f"{module}-1.2.dist-info"
        info.mkdir()
        (info / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {package}\nVersion: 1.2\n")
        (info / "entry_points.txt").write_text(f"[plugdx]\nparts = {module}{within}\n")
        source = entry or HOOK.format(hook=hook, name=name, module=module)
        (tmp_path / f"{module}.py").write_text(textwrap.dedent(source))
        (tmp_path / f"{module}_part.py").write_text(part)
        monkeypatch.syspath_prepend(tmp_path)  # drops the import system's view of the folder
        found = sorted(distributions(path=[str(tmp_path)]), key=lambda dist: dist.name)
        return Registry(point for dist in found for point in dist.entry_points)

    yield add
    for module in set(sys.modules) - before:
        if module.startswith("clinic_"):
            del sys.modules[module]


def test_a_plugin_is_found_with_its_package_and_imported_only_when_used(install):
    entry = install("clinic-a").find("loss", "focal")
    assert (entry.package, entry.version) == ("clinic-a", "1.2")
    assert "clinic_a_part" not in sys.modules
    assert entry.load().__name__ == "Part"


def test_an_unknown_name_lists_the_known_ones(install):
    with pytest.raises(RegistryError, match=r"'focl'\. Did you mean 'focal'\? Known: focal"):
        install("clinic-a").find("loss", "focl")


def test_two_plugins_of_one_name_are_an_error_that_names_both_packages(install):
    install("clinic-a")
    install("clinic-b")
    registry = install("clinic-c", name="other")
    with pytest.raises(RegistryError, match="both clinic-a and clinic-b"):
        registry.find("loss", "focal")
    assert registry.find("loss", "other").package == "clinic-c"


@pytest.mark.parametrize(
    ("fault", "reason"),
    [
        ({"entry": PART, "within": ":Part"}, "Part is a class. Point the entry point at a module"),
        (
            {
                "entry": "from plugdx_registry import hookimpl\nclass Hooks:\n"
                "    @hookimpl\n    def plugdx_register(self, register): ...",
                "within": ":Hooks",
            },
            "Hooks is a class",
        ),
        ({"entry": "import no_such_module"}, "no_such_module"),
        ({"entry": "raise SystemExit('gave up')"}, "gave up"),
        ({"hook": "plugdx_registr"}, "plugdx_registr"),
        ({"entry": "def plugdx_register(register): pass"}, "@hookimpl"),
    ],
)
def test_a_broken_package_is_reported_by_name_and_the_rest_keep_working(install, fault, reason):
    install("clinic-a", name="broken", **fault)
    registry = install("clinic-b")
    assert registry.find("loss", "focal").package == "clinic-b"
    with pytest.raises(RegistryError, match=f"from clinic-a failed to load.*{reason}"):
        registry.find("loss", "broken")


def test_a_part_that_fails_on_import_is_named(install):
    entry = install("clinic-a", part="1 / 0").find("loss", "focal")
    with pytest.raises(RegistryError, match="'focal' from clinic-a failed to load: ZeroDivision"):
        entry.load()


def test_the_built_ins_cover_every_kind_through_entry_points():
    kinds = {entry.kind for entry in Registry().entries if entry.package == "plugdx"}
    assert kinds == {
        "input",
        "outcome",
        "encoder",
        "decoder",
        "estimator",
        "loss",
        "abstention",
        "correction",
        "dataset",
        "exporter",
        "command",
    }


def test_an_unknown_key_lists_the_keys_of_its_own_level():
    class Inner(BaseModel):
        model_config = ConfigDict(extra="forbid")
        epochs: int = 1

    class Outer(BaseModel):
        training: list[Inner] = []

    with pytest.raises(RegistryError, match=r"x.yaml: .*'training.0.epoch'.*Known: epochs$"):
        validate(Outer, {"training": [{"epoch": 2}]}, "x.yaml")
