"""A coordinator's work: training one model with its sites, or having them score one."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from safetensors.torch import load_file

import plugdx_runtime
from plugdx_runtime import UserError
from plugdx_runtime.internal import Keys

from ..._config.file import ConfigFile
from ..._config.resolve import resolve
from ..._fitting.chance import warn_if_unlearned
from ..._model.folder import WEIGHTS, check_replaceable
from ..._model.model import load
from ..._records.schema import schema_of
from .coordinator import coordinate
from .messages import Message
from .plan import require_federated
from .results import write_federated
from .rounds import Rounds

_NO_RECORDS = {"type": "table", "train": "sites", "targets": "*"}  # a coordinator needs no data


@dataclass(frozen=True)
class JointModel:
    """What a federation has trained."""

    model: plugdx_runtime.Model
    said: Mapping[str, Keys]
    """Each site's last reply, with its ``scores``, ``findings`` and a digest of its ``data``."""


class Coordinator:
    """Trains the model that a config describes. It refuses what it can before any site is asked.

    >>> from plugdx.training import Coordinator, Message, Rounds, Site
    >>> sites = {name: Site(name, "fever.yaml") for name in ("north", "south")}
    >>> def ask(requests):
    ...     asked = {name: Message.decoded(each, "the test") for name, each in requests.items()}
    ...     return {name: sites[name].answer(each).encoded() for name, each in asked.items()}
    >>> config = plugdx.commands.read_config({"pipeline": "modn", "folds": 2})
    >>> rounds = Rounds(list(sites), ask, Path("rounds"), say=len)
    >>> list(Coordinator(config, Path("joint")).train(rounds, 2).model.manifest["sites"])
    ['north', 'south']
    """

    def __init__(self, config: ConfigFile, out: Path) -> None:
        data = config.values.get("data")
        data = {"train": "sites", **data} if isinstance(data, Mapping) else _NO_RECORDS
        self._file, self._out = replace(config, values={**config.values, "data": data}), out
        check_replaceable(out)
        require_federated(recipe := resolve(self._file))
        self.experiment = recipe.config.experiment
        """The MLflow experiment that the config names."""

    def train(self, rounds: Rounds, count: int, run: str | None = None) -> JointModel:
        """Agree on a schema with the sites, train with them, and write the model's folder.

        Args:
            rounds: The way to the sites.
            count: How many rounds train. Five more agree on the schema and finish the model.
            run: The id of the MLflow run that the manifest is to name.
        """
        federated = coordinate(rounds, self._file, count)
        warn_if_unlearned(federated.shared, "the sites")
        return JointModel(write_federated(federated, self._out, run), federated.said)


def evaluation_requests(source: str, sites: Sequence[str]) -> dict[str, Message]:
    """For each site, the request to score a model. Each reply has ``scores`` by file.

    Args:
        source: The model's folder or MLflow address. A site gets its own variant, if it has one.
        sites: Their names.

    >>> plugdx.training.evaluation_requests("fever", ["north"])["north"].step
    'evaluate'
    """
    shared = load(source)
    if WEIGHTS not in shared.manifest["files"]:
        raise UserError(f"{source} is an export with no {WEIGHTS}; name the model folder itself")
    for question in (q for q in schema_of(shared.manifest).questions if not q.is_scalar):
        raise UserError(
            f"the {question.kind} question '{question.name}' cannot be evaluated across sites. "
            "Send each site the model, and run 'plugdx evaluate' there"
        )
    requests = {}
    for site in sites:
        has_own = site in shared.manifest["sites"]
        model = load(source, site=site) if has_own else shared
        content = {"manifest": {**model.manifest, "sites": {}}, "restated": has_own}
        requests[site] = Message("evaluate", content, load_file(model.folder / WEIGHTS))
    return requests
