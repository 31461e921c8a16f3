"""Says which model made a prediction."""

import hashlib
import json

from ._entries import Manifest
from ._errors import UserError
from ._manifest import GRAPH


def fingerprint(manifest: Manifest) -> str:
    """Eight characters that change with the graph, or with anything that decides on its results.

    Unlike the checksum, it is the same for a model and its exports.
    """
    content = {key: value for key, value in manifest.items() if key not in ("files", "checksum")}
    text = json.dumps([content, manifest["files"][GRAPH]], sort_keys=True)
    return hashlib.sha256(text.encode()).hexdigest()[:8]


def identity_columns(manifest: Manifest, name: str, version: str) -> dict[str, str]:
    """What a prediction gains when asked. Only a model in a registry has a version."""
    columns = {
        "model_name": name,
        "model_version": version,
        "model_fingerprint": fingerprint(manifest),
    }
    if (column := manifest["schema"]["id"]) in columns:
        raise UserError(f"the model's id column, '{column}', has the name of one that names it")
    return columns
