"""Which checks a plugin gets, and the running of one."""

import inspect
import traceback
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from unittest import SkipTest

from plugdx_registry.internal import Entry, Failure, Kind, RegistryError
from plugdx_runtime import DataWarning, UserError

from .._fitting.copies import seeded
from .._plugins.catalogue import select
from .._plugins.lookup import choose
from ..commands import Command
from ..data import Dataset
from ..exporting import Exporter
from ..inputs import Input
from ..outcomes import Outcome
from ..parts import (
    Abstention,
    AnswerDecoder,
    ArrayEncoder,
    Decoder,
    Encoder,
    Estimator,
    GapCorrection,
    Loss,
    Part,
    TextEncoder,
)
from . import (
    _abstention,
    _commands,
    _corrections,
    _datasets,
    _exporters,
    _inputs,
    _losses,
    _outcomes,
)
from ._bench import Bench, Specimen
from ._declarations import base_of, contract, options
from ._fast_path import fast_path, is_offered
from ._independence import batch_mates, missing_slots, padding
from ._invariant import CheckFailed, Invariant, invariant
from ._learning import finite_gradients, responds, same_seed, trains
from ._shapes import builds, shapes, total
from ._shipping import onnx_parity, reloads
from ._trial import Trial

_TRAINED = (trains, same_seed, responds, batch_mates)
_SHIPPED = (reloads, onnx_parity)
_INVARIANTS: dict[type, tuple[Invariant, ...]] = {
    Encoder: (shapes, finite_gradients, *_TRAINED, missing_slots, total, fast_path, *_SHIPPED),
    ArrayEncoder: (shapes, finite_gradients, *_TRAINED, *_SHIPPED),
    TextEncoder: (shapes, finite_gradients, *_TRAINED, padding, *_SHIPPED),
    Decoder: (shapes, finite_gradients, *_TRAINED, padding, fast_path, *_SHIPPED),
    AnswerDecoder: (shapes, finite_gradients, *_TRAINED, fast_path, *_SHIPPED),
    Estimator: (*_TRAINED, *_SHIPPED),
    Loss: (
        _losses.shapes,
        _losses.finite_gradients,
        trains,
        same_seed,
        _losses.responds,
        _losses.missing_slots,
        _losses.one_step,
        _losses.unknown_labels,
        _losses.extreme_logits,
        fast_path,
    ),
    Abstention: (_abstention.shapes, *_TRAINED, _abstention.risk_direction, *_SHIPPED),
    GapCorrection: (_corrections.shapes, _corrections.onnx_parity),
    Outcome: (_outcomes.shapes, _outcomes.merges, _outcomes.trains_and_ships),
    Input: (_inputs.shapes, _inputs.merges, _inputs.ships),
    Dataset: (_datasets.shapes, _datasets.stable_ids, _datasets.no_label_among_inputs),
    Exporter: (_exporters.writes, _exporters.leaves_model, _exporters.stands_alone),
    Command: (_commands.named, _commands.declares, _commands.has_function),
}


@dataclass(frozen=True)
class Check:
    """One invariant of one plugin. Calling it raises ``CheckFailed`` or ``unittest.SkipTest``."""

    kind: str
    """The plugin's kind, or ``package`` for a package that could not register."""
    plugin: str
    """The name of that plugin or package."""
    name: str
    """The invariant's name."""
    _subject: "_Subject | Failure" = field(repr=False)
    _invariant: Invariant = field(repr=False)

    def __str__(self) -> str:
        return f"{self.kind}-{self.plugin}-{self.name}"

    def __call__(self) -> None:
        with _explained(self._invariant), warnings.catch_warnings(), seeded(0):
            warnings.simplefilter("ignore", DataWarning)  # they would be about synthetic records
            if isinstance(self._subject, Failure):
                self._invariant.verify(self._subject)
            else:
                self._subject.verify(self._invariant)


def checks(
    name: str | None = None,
    *,
    kind: Kind | None = None,
    options: Mapping[str, object] | None = None,
) -> list[Check]:
    """The checks of a plugin, each of which is a function to call.

    Args:
        name: A plugin or a package; by default, every plugin.
        kind: Only plugins of this kind.
        options: They replace those that the plugin's own ``check_options`` gives.

    >>> first = plugdx.testing.checks("bce", kind="loss")[0]
    >>> first()
    >>> str(first)
    'loss-bce-contract'
    """
    (entries, failures), bench = select(name, kind), Bench()
    found = [Check("package", f.package, registers.name, f, registers) for f in failures]
    for entry in entries:
        if options is not None:  # a mistake in these is the caller's, not the plugin's
            choose(entry.kind, {**options, "type": entry.name})
        subject = _Subject(entry, options, bench)
        found += [Check(entry.kind, entry.name, i.name, subject, i) for i in subject.invariants]
    return found


@invariant("Point the entry point at a module that has a plugdx_register marked with @hookimpl.")
def registers(failure: Failure) -> None:
    raise CheckFailed(f"its entry point '{failure.name}' failed to load: {failure.reason}")


@dataclass(frozen=True)
class _Subject:
    """A plugin under test. Its checks share what has been built and trained."""

    entry: Entry
    given: Mapping[str, object] | None
    bench: Bench

    @cached_property
    def invariants(self) -> list[Invariant]:
        try:
            contract.verify(self.entry)
        except Exception:  # that check will say why; the others have nothing to stand on
            return [contract]
        base, plugin = base_of(self.entry), self.entry.load()
        idle = {
            builds: not issubclass(base, Part) or base in (GapCorrection, Estimator),
            fast_path: not is_offered(plugin),
            total: base is Encoder and plugin.total is Encoder.total,
            padding: base is Decoder and plugin.needs == {"dense"},
        }
        return [
            each for each in (contract, options, builds, *_INVARIANTS[base]) if not idle.get(each)
        ]

    @cached_property
    def _specimens(self) -> list[Specimen]:
        if self.given is not None:
            return [Specimen(self.entry, self.given, Path.cwd(), self.bench)]
        plugin, folder = self.entry.load(), self.bench.sample_folder()
        sets = list(plugin.check_options(folder)) or [{}]
        required = [
            key for key, field in plugin.Options.model_fields.items() if field.is_required()
        ]
        if required and sets == [{}]:
            raise SkipTest(
                f"it needs a value for '{required[0]}': give the class a check_options(), "
                f"or add --set {required[0]}=VALUE"
            )
        return [Specimen(self.entry, options, folder, self.bench) for options in sets]

    @cached_property
    def _trials(self) -> list[Trial]:
        return [trial for specimen in self._specimens for trial in Trial.all_of(specimen)]

    def _cases(self, rule: Invariant) -> list[tuple[Specimen | Trial, Specimen]]:
        if rule is options or not issubclass(self.entry.load(), Part):
            return [(specimen, specimen) for specimen in self._specimens]
        return [(t, t.specimen) for t in self._trials if rule is not padding or t.state != "dense"]

    @cached_property
    def _first_obstacle(self) -> Invariant | None:
        """Past a failure this basic, other checks would only crash and give the wrong advice."""
        for rule in (each for each in self.invariants if each.name in ("builds", "shapes")):
            try:
                with seeded(0):
                    self._verify_each(rule)
            except CheckFailed:
                return rule
        return None

    def verify(self, rule: Invariant) -> None:
        if rule is contract:
            rule.verify(self.entry)
            return
        obstacle = None if rule is options else self._first_obstacle
        if obstacle and self.invariants.index(obstacle) < self.invariants.index(rule):
            raise SkipTest(f"the check '{obstacle.name}' must pass first")
        self._verify_each(rule)

    def _verify_each(self, rule: Invariant) -> None:
        """A failure with any set of options outranks a skip with another."""
        skipped = None
        for case, specimen in self._cases(rule):
            try:
                rule.verify(case)
            except SkipTest as skip:
                skipped = skip
            except (Exception, SystemExit) as error:
                used = f"with the options {dict(specimen.options)}, " if specimen.options else ""
                raise CheckFailed(used + _problem(error, self.entry.load())) from error
        if skipped:
            raise skipped


@contextmanager
def _explained(rule: Invariant) -> Iterator[None]:
    try:
        yield
    except SkipTest:
        raise
    except Exception as error:
        raise CheckFailed(f"{_problem(error).rstrip('.')}. {rule.remedy}") from error


def _problem(error: BaseException, plugin: type | None = None) -> str:
    """What went wrong; for a crash, with the last line of the plugin's module that ran."""
    if isinstance(error, CheckFailed | UserError | RegistryError):
        return str(error)
    module = vars(inspect.getmodule(plugin) or object)
    frames = traceback.walk_tb(error.__traceback__)
    own = [(frame.f_code, line) for frame, line in frames if frame.f_globals is module]
    place = f" in {own[-1][0].co_name}(), {own[-1][0].co_filename}:{own[-1][1]}" if own else ""
    return f"{type(error).__name__}{place}: {error}"
