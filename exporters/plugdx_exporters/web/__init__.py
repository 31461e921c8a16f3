"""A static page that runs the model in a browser."""

from importlib.metadata import version
from pathlib import Path
from typing import Annotated

from pydantic import Field

from plugdx.exporting import ConfigPath, Exporter, Options, write_manifest
from plugdx_runtime import Model

from .._packing import pack_model
from ._description import describe, label_names
from ._engine import copy_engine
from ._site import write_site
from ._support import check_supported


class Web(Exporter):
    """A static page for consultations or notes, which works offline in a browser."""

    class Options(Options):
        #: Store weights in 8 bits.
        int8: bool = False
        #: The page's heading; by default the name of the model's folder.
        title: str | None = None
        #: A table with the columns ``label`` and ``name``: what people see for each label.
        label_names: ConfigPath | None = None
        #: For a model with no cut-off: the page is not sure when, by the model's probabilities,
        #: the chance of any wrong or missed label is above this.
        doubt: Annotated[float, Field(ge=0, le=1)] = 0.25
        #: A folder that holds the package onnxruntime-web, to do without npm.
        onnxruntime: ConfigPath | None = None

    def export(self, model: Model, out: Path) -> None:
        options = self.options
        check_supported(model)
        shown = {"label_names": label_names(model, options.label_names), "doubt": options.doubt}
        packed = pack_model(model, out, options.int8)
        copy_engine(options.onnxruntime, out / "onnxruntime")
        manifest = packed.manifest
        header = {
            "title": options.title or model.folder.resolve().name,
            "intended_use": manifest["config"].get("intended_use"),
            "certificate": manifest.get("certificate"),
            "model": manifest["files"]["model.onnx"][:8],
            "plugdx": version("plugdx"),
        }
        write_site(out, describe(packed) | shown, header)
        write_manifest(out, manifest)
