"""An MLflow pyfunc model around a model folder, with no pickle."""

import shutil
import tempfile
from importlib.metadata import version
from pathlib import Path

import mlflow.pyfunc
from pandas import DataFrame

import plugdx
from plugdx.exporting import Exporter
from plugdx_runtime import Model


class Mlflow(Exporter):
    """An MLflow pyfunc model, for its registry, `mlflow models serve` and Spark."""

    def export(self, model: Model, out: Path) -> None:
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(scratch) / "model"
            folder.mkdir()
            for name in ("manifest.json", *model.manifest["files"]):
                shutil.copyfile(model.folder / name, folder / name)
            mlflow.pyfunc.save_model(
                str(out),
                loader_module=__name__,
                data_path=str(folder),
                pip_requirements=[f"{name}=={version(name)}" for name in ("mlflow", "onnxruntime")],
            )


class _Served:
    def __init__(self, folder: str) -> None:
        self._model = plugdx.load(folder)

    def predict(self, frame: DataFrame) -> DataFrame:
        return self._model.predict(frame)


def _load_pyfunc(folder: str) -> _Served:
    return _Served(folder)
