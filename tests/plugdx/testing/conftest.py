import importlib
import os
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest

from plugdx._plugins.lookup import _shared_registry


@contextmanager
def _on_path(folder):
    _shared_registry.cache_clear()
    try:
        with pytest.MonkeyPatch.context() as patch:
            patch.syspath_prepend(folder)
            patch.setenv("PYTHONPATH", str(folder), prepend=os.pathsep)
            yield
    finally:
        _shared_registry.cache_clear()
        for name, module in list(sys.modules.items()):
            file = vars(module).get("__file__") if module else None
            if file and name.startswith("plugdx_") and Path(file).is_relative_to(folder):
                del sys.modules[name]


def _pip_install(target, *packages):
    command = [sys.executable, "-m", "pip", "install", "--quiet", "--disable-pip-version-check"]
    flags = ["--no-index", "--no-build-isolation", "--upgrade", "--target", target]
    subprocess.run([*command, *flags, *packages], check=True)
    importlib.invalidate_caches()
    _shared_registry.cache_clear()


@pytest.fixture(scope="session")
def on_path():
    """``with on_path(folder)``: its packages are installed, and afterwards gone again."""
    return _on_path


@pytest.fixture(scope="session")
def pip_install():
    """``pip_install(target, *packages)``, with no index and outside the environment."""
    return _pip_install


@pytest.fixture
def site(tmp_path):
    """An empty folder on the path. Whatever a test registers or installs there goes with it."""
    (folder := tmp_path / "site").mkdir()
    with _on_path(folder):
        yield folder


@pytest.fixture
def add_package(site):
    """``add_package(name, source)`` installs one module that has a ``plugdx`` entry point."""

    def add(name, source):
        (site / f"plugdx_{name}.py").write_text(source)
        (info := site / f"plugdx_{name}-1.2.dist-info").mkdir()
        (info / "METADATA").write_text(f"Name: plugdx-{name}\nVersion: 1.2\n")
        (info / "entry_points.txt").write_text(f"[plugdx]\n{name} = plugdx_{name}\n")
        importlib.invalidate_caches()
        _shared_registry.cache_clear()

    return add
