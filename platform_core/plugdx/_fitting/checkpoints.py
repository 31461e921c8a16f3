"""Lets a long training that was killed go on from its last saved epoch."""

import hashlib
import json
import shutil
import sys
import time
import warnings
from collections.abc import Callable
from pathlib import Path
from pickle import UnpicklingError
from typing import Any

import torch

from plugdx_runtime import DataWarning

from .distributed import is_leader


class Checkpoints:
    """A hidden folder beside the output, with a file for each copy of each member.

    A short training never writes one. Files are named by a hash of the config and data, so a
    changed training starts afresh.
    """

    def __init__(self, out: Path, identity: Any, every: float | None) -> None:
        self._folder = out.resolve().with_name(f".{out.resolve().name}.checkpoint")
        self._key = hashlib.sha256(json.dumps(identity, sort_keys=True).encode()).hexdigest()[:16]
        self._every, self._saved = every, time.monotonic()
        self._waiting: dict[str, Callable[[], dict[str, Any]]] = {}

    def _path(self, title: str) -> Path:
        return self._folder / f"{self._key}-{title.replace('/', '-')}.pt"

    def restore(self, title: str) -> dict[str, Any] | None:
        if self._every is None or not self._path(title).exists():
            return None
        try:
            state = torch.load(self._path(title), map_location="cpu", weights_only=True)
        except (EOFError, OSError, RuntimeError, UnpicklingError):
            message = f"the checkpoint of {title} in {self._folder} is damaged; starting it afresh"
            warnings.warn(message, DataWarning, stacklevel=2)
            return None
        if is_leader():
            print(f"Resuming {title} from {self._folder}", file=sys.stderr)
        return state

    def offer(self, title: str, state: Callable[[], dict[str, Any]]) -> None:
        """Call after each epoch. When a save is due, it covers the copies finished since."""
        if self._every is None or not is_leader():
            return
        self._waiting[title] = state
        if time.monotonic() - self._saved < self._every:
            return
        self._folder.mkdir(parents=True, exist_ok=True)
        for name, waiting in self._waiting.items():
            unfinished = self._path(name).with_suffix(".part")
            with unfinished.open("wb") as file:
                torch.save(waiting(), file)
            unfinished.replace(self._path(name))
        self._waiting, self._saved = {}, time.monotonic()

    def discard(self) -> None:
        shutil.rmtree(self._folder, ignore_errors=True)
