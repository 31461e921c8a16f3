"""A second Python process, which has never seen a plugin train. One serves many plugins."""

import json
import os
import pkgutil
import subprocess
import sys
import weakref
from collections.abc import Callable
from pathlib import Path
from typing import Any
from unittest import SkipTest

from plugdx_registry.internal import Entry, RegistryError

from .._plugins.lookup import registry
from ._invariant import CheckFailed


class FreshProcess:
    """Starts on first use, in the given folder."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._process: subprocess.Popen[str] | None = None

    def call(self, entry: Entry, function: Callable[..., Any], *arguments: Any) -> Any:
        """Call a function there, with the plugin registered. What goes to and fro is JSON."""
        plugin = [entry.kind, entry.name, _address(entry.target), entry.package]
        process = self._running()
        assert process.stdin and process.stdout
        print(json.dumps([plugin, _address(function), arguments]), file=process.stdin, flush=True)
        if not (line := process.stdout.readline()):
            raise CheckFailed(f"a fresh process died with status {process.wait()}")
        outcome, value = json.loads(line)
        if outcome == "unloadable" and not isinstance(entry.target, str):
            raise SkipTest("it holds in this process, but a fresh one cannot import the class")
        if outcome != "result":
            raise CheckFailed(f"in a fresh process, {value}")
        return value

    def _running(self) -> "subprocess.Popen[str]":
        if self._process is None or self._process.poll() is not None:
            path = os.pathsep.join(str(Path(place).resolve()) for place in sys.path)
            self._process = subprocess.Popen(
                [sys.executable, "-c", f"import {__name__} as fresh; fresh.serve()"],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                cwd=self._folder,
                env={**os.environ, "PYTHONPATH": path, "PYTHONHASHSEED": "random"},
                text=True,
            )
            weakref.finalize(self, _stop, self._process)
        return self._process


def _address(target: Any) -> str:
    return target if isinstance(target, str) else f"{target.__module__}:{target.__qualname__}"


def _stop(process: "subprocess.Popen[str]") -> None:
    with process:
        process.kill()


def serve() -> None:
    """Answer each line of standard input with one of standard output."""
    answers = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # what a plugin prints must not be taken for an answer
    for line in sys.stdin:
        print(json.dumps(_answer(*json.loads(line))), file=answers, flush=True)


def _answer(plugin: list[Any], function: str, arguments: list[Any]) -> tuple[str, Any]:
    kind, name, target, package = plugin
    try:
        registry().register(kind, name, target, package=package, version="")
        registry().find(kind, name).load()
    except RegistryError as error:
        return "unloadable", str(error)
    try:
        return "result", pkgutil.resolve_name(function)(*arguments)
    except Exception as error:
        return "error", f"{type(error).__name__}: {error}"
