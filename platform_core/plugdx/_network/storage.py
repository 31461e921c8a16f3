"""Saves a network into a model folder, and builds it again from one."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file, save_file

from plugdx_runtime import UserError

from .._model.folder import WEIGHTS
from .._plugins.lookup import choose, registry
from .._records.schema import Schema
from .assembly import build_member
from .blueprint import Blueprint, Setting
from .network import Network


def save_network(network: Network, folder: Path) -> dict[str, Any]:
    """Write the weights and vocabularies. Returns the part of the manifest that describes them."""
    setting = network.setting
    weights = network.state_dict()
    copies = {k: v.cpu().clone(memory_format=torch.contiguous_format) for k, v in weights.items()}
    save_file(copies, folder / WEIGHTS)
    (folder / WEIGHTS).chmod(folder.stat().st_mode & 0o666)  # safetensors makes it owner-only
    for name, text in setting.texts.items():
        content = json.dumps(setting.vocabularies[name], ensure_ascii=False)
        (folder / text["vocabulary"]).write_text(content, encoding="utf-8")
    return {
        "pipeline": setting.pipeline,
        "schema": setting.schema.model_dump(mode="json"),
        "texts": list(setting.texts.values()),
        "thresholds": network.thresholds.tolist(),
        "decoded": network.decoded_places,
        "network": {
            "members": [member.blueprint.stored for member in network.members],
            "blend": network.blend.mean(dim=1).tolist(),
            "abstention": network.abstention_part.stored,
        },
    }


def load_network(folder: Path, manifest: Mapping[str, Any]) -> Network:
    """Resolves registered names only, and runs no code from the folder."""
    if WEIGHTS not in manifest["files"]:
        raise UserError(f"{folder} is an export with no {WEIGHTS}; name the model folder itself")
    _require_plugins(folder, manifest)
    texts = {text["name"]: text for text in manifest["texts"]}
    vocabularies = {
        name: json.loads((folder / text["vocabulary"]).read_bytes()) for name, text in texts.items()
    }
    setting = Setting(manifest["pipeline"], Schema(**manifest["schema"]), texts, vocabularies)
    stored = manifest["network"]
    members = [build_member(Blueprint.restored(member), setting) for member in stored["members"]]
    network = Network(members, choose("abstention", stored["abstention"]), setting)
    network.load_state_dict(load_file(folder / WEIGHTS))
    return network.eval()


def _require_plugins(folder: Path, manifest: Mapping[str, Any]) -> None:
    installed = {(entry.kind, entry.name) for entry in registry().entries}
    for used in manifest["plugins"]:
        if (
            used["kind"] not in ("dataset", "loss")
            and (used["kind"], used["name"]) not in installed
        ):
            remedy = (
                f"install the package {used['package']} ({used['version']} was used)"
                if used["version"]
                else f"register it again, as {used['package']} did"
            )
            raise UserError(f"{folder} uses the {used['kind']} '{used['name']}': {remedy}")
