"""What the checks of one run share, and one plugin as they see it."""

import shutil
import tempfile
import weakref
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any
from unittest import SkipTest

from plugdx_registry.internal import Entry
from plugdx_runtime import UserError
from plugdx_runtime.internal import Keys

from .._plugins.lookup import Configured, choose
from ._fresh import FreshProcess
from ._host import Host
from ._samples import write_samples

_HOSTS: dict[str, Keys] = {
    "dense": {"pipeline": "modn", "encoder": "additive", "answer_decoder": None},
    "sparse": {"pipeline": "deeptag", "encoder": "terms"},
    "tokens": {"pipeline": "deeptag", "encoder": {"type": "lstm", "dimension": 6, "hidden": 8}},
}
"""Small models of built-in parts, one for each kind of state, in which a plugin takes a place."""


class Bench:
    """Scratch folders, sample files and a fresh process. They go when the last check does."""

    @cached_property
    def _root(self) -> Path:
        root = Path(tempfile.mkdtemp(prefix="plugdx-check-"))
        weakref.finalize(self, shutil.rmtree, root, ignore_errors=True)
        return root

    def empty_folder(self) -> Path:
        return Path(tempfile.mkdtemp(dir=self._root))

    def sample_folder(self) -> Path:
        write_samples(folder := self.empty_folder())
        return folder

    @cached_property
    def _samples(self) -> Path:
        return self.sample_folder()

    @cached_property
    def fresh(self) -> FreshProcess:
        return FreshProcess(self.empty_folder())

    def host(
        self,
        state: str,
        keys: Keys,
        folder: Path = Path(),
        outcome: Keys | None = None,
        more: Keys | None = None,
    ) -> Host:
        """A model with this kind of state and these config keys, whose paths start at a folder."""
        return Host({**_HOSTS[state], **keys}, folder, self._samples, outcome, more)

    @cached_property
    def models(self) -> list[Path]:
        """A model folder of each pipeline."""
        hosts = self.host("dense", {"answer_decoder": "answers"}), self.host("sparse", {})
        return [host.write(self.empty_folder()) for host in hosts]


@dataclass(frozen=True)
class Specimen:
    """A plugin with one set of options, whose paths start at ``folder``."""

    entry: Entry
    options: Keys
    folder: Path
    bench: Bench

    @property
    def part(self) -> Keys:
        """The plugin with its options, as a config would name it."""
        return {**self.options, "type": self.entry.name}

    @cached_property
    def configured(self) -> Configured[Any]:
        try:
            return choose(self.entry.kind, self.part, self.folder)
        except UserError:
            raise SkipTest("the check 'options' must pass first") from None
