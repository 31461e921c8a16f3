"""Names models in MLflow's registry, and fetches them by address."""

import atexit
import json
import re
import shutil
import tempfile
import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from plugdx_runtime import DataWarning, Model, UserError
from plugdx_runtime.internal.manifest import MANIFEST, fingerprint, read_manifest

from ._aliases import ROLLBACK, Alias, Move, created, locked
from ._lineage import model_tags
from ._names import safe_key
from ._store import (
    connect,
    is_absent,
    is_unity_catalog,
    local_store,
    registry_uri,
    reported,
    require_answer,
    tracking_uri,
)

_NAME = re.compile(r"[^/:@%?#\s][^/:@%?#]*(@(?!(latest|v\d+)$)[\w-]+)?", re.ASCII | re.IGNORECASE)
_UNITY_VALUE = 256


def check_tracking(register: str | None = None, create: bool = True) -> None:
    """Refuse, before any work, a store that cannot be opened or a name that cannot be used.

    Args:
        register: ``NAME`` or ``NAME@ALIAS``, if a model is to be registered.
        create: Whether a local store that is not there yet is made now.

    >>> plugdx.tracking.check_tracking("fever@champion")
    """
    if register is not None and not _NAME.fullmatch(register):
        raise UserError(
            f"cannot register a model as '{register}'. Give NAME or NAME@ALIAS: a name has none "
            "of / : % ? #, and an alias is letters, digits, _ and -, but not latest or v1, v2..."
        )
    if register and is_unity_catalog(tracking_uri()) and register.count(".") != 2:
        raise UserError(
            f"cannot register a model as '{register}': Unity Catalog needs CATALOG.SCHEMA.NAME"
        )
    with reported(uri := tracking_uri(), "start a run"):
        (connect if create else require_answer)(uri)


@dataclass(frozen=True)
class Registration:
    """Where a model is to go in the registry, and how it came to."""

    target: str
    """``NAME`` or ``NAME@ALIAS``."""
    how: str = "register"
    """The command that moves the alias, for the alias's history."""
    against: str | None = None
    """The version that the model was judged against. If another holds the alias, nothing moves."""
    tags: Mapping[str, str] = field(default_factory=dict)
    """Tags for the model's version."""


def _known_version(wanted: Registration, client: Any, model: Model) -> str | None:
    """A judged model that is a version of this name already is not registered again."""
    name, own = wanted.target.partition("@")[0], fingerprint(model.manifest)
    if wanted.against is None or is_unity_catalog(tracking_uri()):  # its search gives no tags
        return None
    versions = client.search_model_versions(
        f'name = "{name}"' if "'" in name else f"name = '{name}'"
    )
    alike = [int(x.version) for x in versions if x.tags.get("fingerprint") == own]
    return str(max(alike)) if alike else None


def complete(wanted: Registration, client: Any, model: Model, logged: Callable[[], Any]) -> str:
    """Give the model its version and alias, and return its address. ``logged`` uploads it."""
    name, _, alias = wanted.target.partition("@")
    version = _known_version(wanted, client, model)
    source = None if version else logged()
    created(client, name)
    with locked(client, name):
        held = Alias(client, name, alias) if alias else None
        if held and wanted.against not in (None, held.holder):
            raise UserError(
                f"{held} moved to version {held.holder} while the challenger was being judged "
                f"against version {wanted.against}. Nothing was changed; run the command again"
            )
        version = version or _new_version(client, name, source, model)
        for key, value in _for_registry(wanted.tags).items():
            client.set_model_version_tag(name, version, key, value)
        if held:
            _warn_of_lost_certificate(client, held, model)
            held.move(version, wanted.how)
    return f"models:/{name}/{version}"


def _new_version(client: Any, name: str, logged: Any, model: Model) -> str:
    tags = _for_registry(model_tags(model.manifest))
    version = client.create_model_version(
        name, logged.model_uri, logged.source_run_id, tags, model_id=logged.model_id
    ).version
    with tempfile.TemporaryDirectory() as scratch:  # a served model cannot ask MLflow who it is
        content = json.dumps({"name": name, "version": str(version)})
        Path(scratch, "registered.json").write_text(content, encoding="utf-8")
        client.log_model_artifacts(logged.model_id, scratch)
    return str(version)


def _for_registry(tags: Mapping[str, str]) -> dict[str, str]:
    """Unity Catalog takes no punctuation in a tag's key, and only a short value."""
    if is_unity_catalog(tracking_uri()):
        return {re.sub(r"\W", "_", key): value[:_UNITY_VALUE] for key, value in tags.items()}
    return {safe_key(key): value for key, value in tags.items()}


def _warn_of_lost_certificate(client: Any, held: Alias, model: Model) -> None:
    if held.holder and not model.manifest["certificate"]:
        tags = client.get_model_version(held.name, held.holder).tags
        if tags.get("certificate", "none") != "none":
            message = (
                f"version {held.holder} of {held} had a certificate, and its new holder has none. "
                f"`plugdx rollback {held}` undoes this"
            )
            warnings.warn(message, DataWarning, stacklevel=2)


def holder_of(target: str) -> str | None:
    """The version that holds an alias, if there is one.

    Args:
        target: ``NAME@ALIAS``.

    >>> address = plugdx.publish("fever", "outpatients@champion")
    >>> address == f"models:/outpatients/{plugdx.tracking.holder_of('outpatients@champion')}"
    True
    """
    with _existing(target, "find") as (client, name, alias):
        return Alias(client, name, alias).holder


def roll_back(target: str) -> list[Move]:
    """Return ``NAME@ALIAS`` to its previous holder. Returns all its moves, with this one last."""
    with _existing(target, "roll back") as (client, name, alias), locked(client, name):
        held = Alias(client, name, alias)
        address = f"models:/{name}/{held.previous()}"
        if not read_manifest(download(address)[0])["learned"]:
            raise UserError(
                f"the previous holder, {address}, learned nothing. {held} was not moved"
            )
        held.move(held.previous(), ROLLBACK)
        return held.moves


@contextmanager
def _existing(target: str, task: str) -> Iterator[tuple[Any, str, str]]:
    name, _, alias = target.partition("@")
    if not (alias and _NAME.fullmatch(target)):
        raise UserError(f"'{target}' names no alias. Give NAME@ALIAS, such as fever@champion")
    uri = _existing_store(target)
    advice = "Check the name and MLFLOW_TRACKING_URI. `plugdx publish` registers a first version"
    with reported(uri, f"{task} {target}", advice):
        yield connect(uri), name, alias


def _existing_store(address: str) -> str:
    if is_absent(uri := tracking_uri()):
        raise UserError(
            f"{address}: there is no MLflow store at {local_store(uri)}. "
            "Run this in the folder where the model was trained, or set MLFLOW_TRACKING_URI"
        )
    return uri


def download(address: str) -> tuple[Path, tuple[str, str] | None]:
    """The model folder at an MLflow address, and its name and version if it is in the registry.

    The folder lasts as long as this process. The code that is logged beside it is never imported.
    """
    uri = _existing_store(address)
    scratch = tempfile.mkdtemp(prefix="plugdx-")
    atexit.register(shutil.rmtree, scratch, ignore_errors=True)
    with reported(uri, f"find {address}", "Check the address and MLFLOW_TRACKING_URI"):
        registered = _registered(connect(uri), address)
        from mlflow.artifacts import download_artifacts

        fixed = "models:/{}/{}".format(*registered) if registered else address
        path = download_artifacts(
            fixed, dst_path=scratch, tracking_uri=uri, registry_uri=registry_uri(uri)
        )
    if not (folder := Path(path, "data", "model")).joinpath(MANIFEST).is_file():
        raise UserError(
            f"{address} is not a model that plugdx logged, or its files are gone. "
            "A store that is moved needs the folder mlruns beside it"
        )
    # Reports and the web page take their title from the folder's name.
    title = re.sub(r"[^\w@-]+", "-", address.partition(":/")[2])
    return folder.rename(folder.with_name(title)), registered


def _registered(client: Any, address: str) -> tuple[str, str] | None:
    from mlflow.store.artifact.utils.models import get_model_name_and_version

    found = get_model_name_and_version(client, address) if address.startswith("models:") else []
    return (found[0], str(found[1])) if len(found) == 2 else None
