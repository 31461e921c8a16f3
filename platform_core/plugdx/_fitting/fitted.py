"""A fitted model, before it has a folder."""

from dataclasses import dataclass
from functools import cached_property

from plugdx_runtime.internal import Description, Engine, Scores

from .._network.consultation_graphs import runs
from .._network.network import Network


@dataclass(frozen=True)
class Fitted:
    network: Network
    #: The risk above which the model abstains.
    cutoff: float | None = None
    #: Scores on the held-out records, if there are any.
    held_out: Scores | None = None
    #: False if it did no better than chance on them.
    learned: bool = True

    @property
    def description(self) -> Description:
        return self.network.described(self.cutoff) | {"learned": self.learned}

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
        )
