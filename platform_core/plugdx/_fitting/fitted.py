"""A fitted model, before it has a folder."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from plugdx_runtime.internal import Coded, Engine, Scores
from plugdx_runtime.internal.manifest import Description, Measure, Reference

from .._model.drift.reference import reference_of
from .._model.explaining import array_gain
from .._network.consultation_graphs import runs
from .._network.examples import coder_for
from .._network.extractors import extractors_of
from .._network.network import Network
from .._records.records import Records


@dataclass(frozen=True)
class Fitted:
    network: Network
    cutoff: float | None = None
    """The risk above which the model abstains."""
    held_out: Scores | None = None
    """Scores on the held-out records, if there are any."""
    given: Sequence[Measure] = ()
    """How often they were given each label."""
    learned: bool = True
    """False if it did no better than chance on them."""
    reference: Reference | None = None
    gains: Mapping[str, float] = field(default_factory=dict)
    """For each array question, the share of the uncertainty that its answers removed."""

    @property
    def description(self) -> Description:
        described = self.network.described(self.cutoff)
        for question in described["schema"]["questions"]:
            if question["coding"] and question["name"] in self.gains:
                question["coding"]["gain"] = self.gains[question["name"]]
        return described | {"learned": self.learned, "reference": self.reference}

    def with_reference(
        self, train: Records, coded: Coded, parent: Network | None = None
    ) -> "Fitted":
        """A copy with the training figures that ``monitor`` compares new records with."""
        coder = coder_for(self.network.setting)
        inherited = coder_for(parent.setting).texts if parent else ()
        figures = reference_of(coder, train.columns, coded, train.patients, self.given, inherited)
        gains = {array.name: array_gain(self.engine, coded, array) for array in coder.arrays}
        return replace(self, reference=figures, gains={k: x for k, x in gains.items() if x})

    def __getstate__(self) -> dict[str, object]:
        return {name: value for name, value in vars(self).items() if name != "engine"}

    @cached_property
    def engine(self) -> Engine:
        """Predicts as the exported model will, with the network in place of its graph."""
        return Engine(
            self.description,
            self.network.setting.vocabularies,
            self.network.eval().run,
            runs(self.network),
            extractors_of(self.network.setting.schema.questions),
        )
