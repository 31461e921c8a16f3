"""ONNX: a folder that runs by itself on a device."""

import json
import shutil
from pathlib import Path

from plugdx.exporting import Exporter, write_manifest
from plugdx_runtime import Model

from .._packing import copy_runtime, pack_model, requirements
from ._readme import readme_for
from ._vectors import vectors_for


class Onnx(Exporter):
    """A folder that runs by itself on a device, with onnxruntime alone."""

    class Options(Exporter.Options):
        int8: bool = False
        """Store the weights in 8 bits."""

    def export(self, model: Model, out: Path) -> None:

        packed = pack_model(model, out, self.options.int8)
        copy_runtime(out)
        shutil.copyfile(Path(__file__).with_name("_self_check.py"), out / "self_check.py")
        texts = {
            "README.md": readme_for(packed),
            "requirements.txt": "\n".join(requirements(packed)),
            "test_vectors.json": json.dumps(vectors_for(packed), allow_nan=False),
        }
        for name, text in texts.items():
            (out / name).write_text(text + "\n", encoding="utf-8")
        write_manifest(out, packed.manifest)
