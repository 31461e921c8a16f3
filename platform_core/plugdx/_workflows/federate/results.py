"""Writes the folder of a model that was trained across sites, with each site's variant."""

import shutil
import tempfile
from pathlib import Path

import plugdx_runtime

from ..._model.folder import replacing, write_manifest
from ..._model.sites import site_entry
from ..publishing import write_model
from .coordinator import Federated


def write_federated(federated: Federated, out: Path, run: str | None) -> plugdx_runtime.Model:
    recipe, said = federated.recipe, federated.said
    with tempfile.TemporaryDirectory(prefix="plugdx-") as scratch, replacing(out) as folder:
        extras = {
            "data": {f"{site} train": own["data"] for site, own in said.items()},
            "scores": {site: own["scores"]["shared"] for site, own in said.items()},
        }
        shared = write_model(federated.shared, recipe, {}, Path(scratch, "shared"), run, extras)
        _copy_files(shared, folder)
        entries = {}
        for place, (site, fitted) in enumerate(federated.sites.items()):
            config = {**recipe.stored, "data": said[site]["dataset"]}
            others = {f"{name} train": own["data"] for name, own in said.items() if name != site}
            extras = {"config": config, "data": {"train": said[site]["data"], **others}}
            own = write_model(fitted, recipe, {}, Path(scratch, str(place)), run, extras)
            entries[site] = site_entry(shared.manifest, own.manifest, f"sites/{place}")
            _copy_files(own, folder / entries[site]["folder"])
        write_manifest(folder, {**shared.manifest, "sites": entries})
    return plugdx_runtime.load(out)


def _copy_files(model: plugdx_runtime.Model, out: Path) -> None:
    out.mkdir(parents=True, exist_ok=True)
    for name in model.manifest["files"]:
        shutil.copyfile(model.folder / name, out / name)
