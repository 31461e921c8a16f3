"""``train``: from a config to a model folder and its MLflow run."""

import os
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

import plugdx_runtime
from plugdx_runtime import DataWarning, UserError
from plugdx_runtime.internal import FORMAT_VERSION, GRAPH, file_hash

from .._config.file import ConfigSource, read_config
from .._config.resolve import Recipe, resolve
from .._fitting.checkpoints import Checkpoints
from .._fitting.distributed import is_leader, joined
from .._fitting.ensemble import fit
from .._fitting.held_out import Fitted
from .._model.folder import check_replaceable, replacing, write_manifest
from .._model.model import Model
from .._model.scoring import score_records
from .._network.graph import graph_of
from .._network.storage import save_network
from .._plugins.lookup import Configured, choose
from .._records.records import Records, read_records, repeats_id
from .._records.schema import Schema
from .._tables import Table
from .._tracking import Run, check_tracking
from ..data import Data


def train(
    config: ConfigSource,
    out: str | os.PathLike[str],
    *,
    overrides: Sequence[str] = (),
    register: str | None = None,
) -> Model:
    """Train the model that a YAML file or dict describes, and write it to the folder ``out``.

    ``overrides`` are ``KEY=VALUE`` strings, as for ``--set``. ``register`` names the model in
    MLflow's registry.
    """
    check_replaceable(Path(out))
    check_tracking(register)
    recipe = resolve(read_config(config, overrides))
    data: Data = recipe.dataset.build().load()
    splits = read_splits(data)
    records, valid = splits["train"], splits.get("valid")
    learned = [(split.digest, split.order) for split in (records, valid) if split]
    identity = version("plugdx"), recipe.stored, learned, list(map(file_hash, recipe.files))
    checkpoints = Checkpoints(Path(out), identity, recipe.config.checkpoint)
    model = None
    with joined():
        if is_leader():
            with Run(recipe.config.experiment, Path(out).name) as run:
                run.describe(recipe.stored, records.digest)
                fitted = fit(recipe, data.schema, records, valid, run.log, checkpoints)
                model = publish(fitted, recipe, splits, Path(out), run, register)
            checkpoints.discard()
        else:
            fit(recipe, data.schema, records, valid, lambda *_: None, checkpoints)
    return model or Model(plugdx_runtime.load(out))


def read_splits(data: Data) -> dict[str, Records]:
    """``train``, ``valid`` if there is one, and each test under its own name."""
    if data.tests.keys() & {"train", "valid", "held_out"}:
        raise UserError("a test file cannot be named train, valid or held_out")
    tables = {"train": data.train, "valid": data.valid, **data.tests}
    splits = {
        k: read_records(table, data.schema) for k, table in tables.items() if table is not None
    }
    train = splits["train"]
    if isinstance(data.train, Table) and repeats_id(data.train, data.schema):
        message = (
            f"{train.source}: the id {data.schema.id!r} repeats. If it names patients, give it as "
            "`patient` too, or one patient on both sides of a split will flatter the scores"
        )
        warnings.warn(message, DataWarning, stacklevel=3)
    for other in list(splits.values())[1:]:
        if data.schema.patient and (shared := set(train.patients) & set(other.patients)):
            message = f"{len(shared)} patients are in both {train.source} and {other.source}"
            warnings.warn(f"{message}, so its scores flatter", DataWarning, stacklevel=3)
    return splits


def publish(
    fitted: Fitted,
    recipe: Recipe,
    splits: Mapping[str, Records],
    out: Path,
    run: Run,
    register: str | None = None,
    extras: Mapping[str, Any] = {},
) -> Model:
    """Write the folder, then log it: a failure to track cannot cost the model."""
    model = write_model(fitted, recipe, splits, out, run.id, extras)
    run.log_model(model, register)
    return model


def write_model(
    fitted: Fitted,
    recipe: Recipe,
    splits: Mapping[str, Records],
    out: Path,
    run_id: str | None = None,
    extras: Mapping[str, Any] = {},
) -> Model:
    """The folder, with its graph checked and the tests scored. ``extras`` join its manifest."""
    network = fitted.network.cpu()
    placed = [part.part for member in network.members for part in member.blueprint]
    learned = {name: records for name, records in splits.items() if name in ("train", "valid")}
    with replacing(out) as folder:
        choose("exporter", "onnx").build().write_graph(graph_of(network), folder / GRAPH)
        manifest = {
            "format_version": FORMAT_VERSION,
            "plugdx": version("plugdx"),
            "config": recipe.stored,
            **save_network(network, folder),
            "cutoff": fitted.cutoff,
            "plugins": _versions([*recipe.plugins, *placed]),
            "data": {
                name: _described(records, network.setting.schema)
                for name, records in learned.items()
            },
            "run": run_id,
            "scores": {"held_out": fitted.held_out} if fitted.held_out else {},
            **extras,
        }
        write_manifest(folder, manifest)
        if tests := [name for name in splits if name not in learned]:
            exported = plugdx_runtime.load(folder)
            manifest["scores"] |= {name: score_records(exported, splits[name]) for name in tests}
            write_manifest(folder, manifest)
    return Model(plugdx_runtime.load(out))


def _versions(plugins: Sequence[Configured]) -> list[dict[str, str]]:
    entries = sorted(
        {(c.entry.kind, c.entry.name, c.entry.package, c.entry.version) for c in plugins}
    )
    return [dict(zip(("kind", "name", "package", "version"), e, strict=True)) for e in entries]


def _described(records: Records, schema: Schema) -> dict[str, Any]:
    """The digest is of the columns that the model kept, as it would read the file again."""
    kept = {name: cells for name, cells in records.columns.items() if name in schema.input_columns}
    digest, patients = replace(records, columns=kept).digest, len(np.unique(records.patients))
    return {"digest": digest, "records": len(records), "patients": patients}
