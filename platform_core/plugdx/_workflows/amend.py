"""``amend``: changes what a model says and asks, without records or training."""

import os
import warnings
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from plugdx_runtime import DataWarning, UserError
from plugdx_runtime.internal import Keys
from plugdx_runtime.internal.manifest import GAINS_GRAPH

from .._config.file import ConfigSource, read_config
from .._config.keys import DiagnosisConfig, MinGain, QuestionConfig
from .._fitting.rules import as_configured, with_checked_rules, with_diagnoses
from .._model.certificates import uncertified
from .._model.copying import own_files, write_copy
from .._model.folder import check_replaceable
from .._model.model import Model, ModelSource, load, open_model
from .._model.predictor import StoredModel
from .._model.sites import require_same_at_sites
from .._plugins.lookup import checked
from .._plugins.options import Options
from .._records.rules import RULES, keeps_danger
from .._records.schema import Schema
from .._tracking import check_tracking
from .registry import log_copy

_FOR_ANY_PROMISE = {
    "min": "which answers count as gaps, and which records are flagged",
    "max": "which answers count as gaps, and which records are flagged",
    "danger": "which records are flagged",
}
"""A key that a certificate depends on -> what it changes."""
_FOR_CONSULTATIONS = dict.fromkeys(
    ("cost", "required", "weight", "min_gain"), "which questions a consultation asks"
)


class Amendment(Options):
    """The keys of a config that need no training."""

    questions: dict[str, QuestionConfig] = {}
    diagnoses: dict[str, DiagnosisConfig] = {}
    min_gain: MinGain = 0
    intended_use: str | None = None


def amend(
    model: ModelSource,
    config: ConfigSource,
    out: str | os.PathLike[str],
    *,
    register: str | None = None,
) -> Model:
    """Write a copy of a model with other wording, costs, limits, danger rules or intended use.

    It needs no records, and the probabilities stay the same. A certificate stays too, unless the
    change could affect its promise. ``manifest["parent"]`` names the model and what was amended.

    Args:
        model: A ``Model``, its folder, or its MLflow address.
        config: A YAML file or dict with any of ``questions``, ``diagnoses``, ``min_gain`` and
            ``intended_use``. What it does not mention stays as it is.
        out: The folder to write, which may be the model's own.
        register: ``NAME`` or ``NAME@ALIAS`` in MLflow's registry.

    >>> changes = {"questions": {"temp": {"wording": "Temperature"}}}
    >>> plugdx.amend("fever", changes, "amended").manifest["parent"]["amended"]
    ['temp.wording']
    """
    check_replaceable(Path(out))
    if register is not None:
        check_tracking(register)
    stored, file = open_model(model), read_config(config)
    if others := sorted(file.values.keys() - Amendment.model_fields.keys()):
        raise UserError(
            f"{file.name}: changing '{others[0]}' takes training. amend takes only "
            f"{', '.join(Amendment.model_fields)}"
        )
    given, before = checked(Amendment, file.values, file.name), stored.manifest
    schema, settings = _amended(stored, given), _merged(before["config"], given)
    changes = list(_changes(stored.schema, schema))
    changes += ["intended_use"] * (settings["intended_use"] != before["config"]["intended_use"])
    if not changes:
        raise UserError(f"{file.name} changes nothing: the model has these values already")
    require_same_at_sites(before, changes)
    files = own_files(stored, Path(out), "amended")
    lineage = {key: dict(before)[key] for key in ("checksum", "run", "parent")}
    manifest: dict[str, Any] = {
        **before,
        "schema": schema.model_dump(mode="json"),
        "config": settings,
        "parent": {"name": stored.name, **lineage, "amended": changes},
    }
    if reason := _withdrawal(before["certificate"], changes):
        manifest = uncertified(manifest)
        message = f"the certificate is withdrawn, because {reason}. Certify the amended model again"
        warnings.warn(message, DataWarning, stacklevel=2)
    for was, now in zip(stored.schema.questions, schema.questions, strict=True):
        if was.danger and not keeps_danger(was, now):
            rule = f"the rule {was.danger} is replaced by {now.danger or 'none'}"
            cause = rule if now.danger != was.danger else "it is no longer always asked"
            message = f"'{was.name}' will now miss danger signs that it caught, because {cause}"
            warnings.warn(message, DataWarning, stacklevel=2)
    reweighed = schema.weights != stored.schema.weights and GAINS_GRAPH in files
    write_copy(stored, files, manifest, Path(out), _gains(stored, manifest) if reweighed else {})
    amended = load(out)
    if register is not None:
        log_copy(open_model(amended), "amended", register, before)
    return amended


def _amended(model: StoredModel, given: Amendment) -> Schema:
    """A rule that the model was trained under may be repeated, and not changed."""
    for section, keys in (("questions", RULES), ("diagnoses", ["threshold"])):
        for pattern, own in getattr(given, section).items():
            trained = model.manifest["config"].get(section, {}).get(pattern, {})
            for key, value in own.model_dump(mode="json", exclude_unset=True).items():
                if key in keys and value != trained.get(key):
                    raise UserError(
                        f"'{section}.{pattern}.{key}' changes what the model predicts, so it takes "
                        "training with the records"
                    )
    questions = as_configured(model.schema.questions, given.questions)
    update: dict[str, object] = {"questions": tuple(map(with_checked_rules, questions))}
    update |= given.model_dump(include={"min_gain"}, exclude_unset=True)
    return with_diagnoses(model.schema, given.diagnoses).model_copy(update=update)


def _merged(config: Keys, given: Amendment) -> dict[str, Any]:
    def merged(old: object, new: object) -> object:
        if not (isinstance(old, Mapping) and isinstance(new, Mapping)):
            return new
        own = {k: x if k == "danger" else merged(old.get(k), x) for k, x in new.items()}
        return {**old, **own}

    changes = given.model_dump(mode="json", exclude_unset=True)
    return {**config, **{key: merged(config.get(key), value) for key, value in changes.items()}}


def _changes(old: Schema, new: Schema) -> Iterator[str]:
    """Such as ``temp.wording``, by the config's keys."""
    for was, now in zip(old.questions, new.questions, strict=True):
        keys = (*QuestionConfig.model_fields, "multiple")
        yield from (f"{now.name}.{key}" for key in keys if getattr(was, key) != getattr(now, key))
    for label in new.labels:
        if old.names.get(label) != new.names.get(label):
            yield f"{label}.name"
        if old.weights.get(label, 1) != new.weights.get(label, 1):
            yield f"{label}.weight"
        if any(
            old.translated_names.get(language, {}).get(label) != names.get(label)
            for language, names in new.translated_names.items()
        ):
            yield f"{label}.translations"
    if old.min_gain != new.min_gain:
        yield "min_gain"


def _withdrawal(certificate: Keys | None, changes: list[str]) -> str | None:
    """Why the certificate cannot stay, if it cannot."""
    if not certificate:
        return None
    effects = _FOR_ANY_PROMISE | (_FOR_CONSULTATIONS if certificate["consultations"] else {})
    keys = ((change, change.rpartition(".")[2]) for change in changes)
    return next(
        (f"{change} changes {effects[key]}" for change, key in keys if key in effects), None
    )


def _gains(model: StoredModel, manifest: Any) -> dict[str, bytes]:
    """The graph of what each question tells has the diagnoses' weights in it."""
    from .._network.consultation_graphs import small_graphs
    from .._network.graph import graph_of
    from .._network.storage import load_network
    from .._network.tracing import trace_graph

    network = load_network(model.folder, manifest)
    graph = small_graphs(network, graph_of(network))[GAINS_GRAPH]
    return {GAINS_GRAPH: trace_graph(graph).SerializeToString()}
