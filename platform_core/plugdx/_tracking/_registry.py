"""Names models in MLflow's registry, and fetches them by address."""

import atexit
import re
import shutil
import tempfile
from pathlib import Path
from typing import Any

from plugdx_runtime import UserError
from plugdx_runtime.internal import MANIFEST

from ._store import (
    connect,
    is_absent,
    local_store,
    registry_uri,
    reported,
    require_answer,
    tracking_uri,
)

_NAME = re.compile(r"[^/:@%?#\s][^/:@%?#]*(@(?!(latest|v\d+)$)[\w-]+)?", re.ASCII | re.IGNORECASE)


def check_tracking(register: str | None = None, create: bool = True) -> None:
    """Refuse, before any work, a store that cannot be opened or a name that cannot be used."""
    if register is not None and not _NAME.fullmatch(register):
        raise UserError(
            f"cannot register a model as '{register}'. Give NAME or NAME@ALIAS: a name has none "
            "of / : % ? #, and an alias is letters, digits, _ and -, but not latest or v1, v2..."
        )
    with reported(uri := tracking_uri(), "start a run"):
        (connect if create else require_answer)(uri)


def register_version(client: Any, register: str, logged: Any) -> str:
    """Add a logged model to ``NAME`` or ``NAME@ALIAS``, and give the new version's address."""
    from mlflow import MlflowException

    name, _, alias = register.partition("@")
    try:
        client.create_registered_model(name)
    except MlflowException as error:
        if error.error_code != "RESOURCE_ALREADY_EXISTS":
            raise
    version = client.create_model_version(
        name, logged.model_uri, logged.source_run_id, model_id=logged.model_id
    ).version
    if alias:
        client.set_registered_model_alias(name, alias, version)
    return f"models:/{name}/{version}"


def download(address: str) -> Path:
    """The model folder at an MLflow address, in a place that lasts as long as this process.

    The code that is logged beside the folder is never imported.
    """
    if is_absent(uri := tracking_uri()):
        raise UserError(
            f"{address}: there is no MLflow store at {local_store(uri)}. "
            "Run this in the folder where the model was trained, or set MLFLOW_TRACKING_URI"
        )
    scratch = tempfile.mkdtemp(prefix="plugdx-")
    atexit.register(shutil.rmtree, scratch, ignore_errors=True)
    with reported(uri, f"find {address}", "Check the address and MLFLOW_TRACKING_URI"):
        connect(uri)
        from mlflow.artifacts import download_artifacts

        path = download_artifacts(
            address, dst_path=scratch, tracking_uri=uri, registry_uri=registry_uri(uri)
        )
    if not (folder := Path(path, "data", "model")).joinpath(MANIFEST).is_file():
        raise UserError(f"{address} is not a model that plugdx logged")
    # Reports and the web page take their title from the folder's name.
    return folder.rename(folder.with_name(re.sub(r"[^\w@-]+", "-", address.partition(":/")[2])))
