"""MLflow runs, on the user's server or in ``mlflow.db``. No record ever reaches them."""

import atexit
import json
import logging
import os
import shutil
import tempfile
import time
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from types import TracebackType
from typing import TYPE_CHECKING, Any, Self

import mlflow
from filelock import FileLock
from mlflow.entities import LoggedModelOutput, Metric, Param, RunTag

from plugdx_runtime import DataWarning, UserError

from ._plugins import choose

if TYPE_CHECKING:
    from ._model import Model

_STORE = "mlflow.db"
_FLUSH_SECONDS = 5


def tracking_uri(create: bool = False) -> str:
    """``MLFLOW_TRACKING_URI``, else the store in the working folder."""
    uri = os.environ.get("MLFLOW_TRACKING_URI") or f"sqlite:///{Path(_STORE).resolve().as_posix()}"
    if uri.startswith("sqlite:///"):
        path = Path(uri.removeprefix("sqlite:///")).resolve()
        if create:
            _create_store(path)
        elif not path.exists():
            raise UserError(f"there is no MLflow store at {path}; set MLFLOW_TRACKING_URI")
    return uri


def _create_store(path: Path) -> None:
    """Under a lock and another name: a store that is created twice or halfway is unusable."""
    if path.exists():
        return
    from mlflow.store.tracking.sqlalchemy_store import SqlAlchemyStore

    path.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{path}.lock"), tempfile.TemporaryDirectory(dir=path.parent) as scratch:
        if not path.exists():
            logging.getLogger("mlflow.store.db.utils").setLevel(logging.WARNING)
            new = Path(scratch) / path.name
            store = SqlAlchemyStore(
                f"sqlite:///{new.as_posix()}", (path.parent / "mlruns").as_uri()
            )
            store.engine.dispose()
            new.rename(path)


class Run:
    """One MLflow run. It ends as finished, failed or killed when its block does."""

    def __init__(self, experiment: str, name: str, parent: "Run | None" = None) -> None:
        uri = tracking_uri(create=True)
        self._client = mlflow.MlflowClient(uri, uri)
        self._metrics: list[Metric] = []
        self._flushed = time.monotonic()
        found = self._client.get_experiment_by_name(experiment)
        self._experiment = (
            found.experiment_id if found else self._client.create_experiment(experiment)
        )
        tags = {"mlflow.parentRunId": parent.id} if parent else {}
        self.id: str = self._client.create_run(
            self._experiment, run_name=name, tags=tags
        ).info.run_id

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, _: TracebackType | None
    ) -> None:
        status = "FINISHED" if not kind else "FAILED" if issubclass(kind, Exception) else "KILLED"
        with _survived():
            self._flush()
            self._client.set_terminated(self.id, status)

    def describe(self, config: Mapping[str, Any], digest: str) -> None:
        """The resolved config, and the digest of the training data."""
        params = [Param(key, value[:6000]) for key, value in _flattened(config)]
        with _survived():
            self._client.log_batch(self.id, params=params, tags=[RunTag("data.digest", digest)])
            self._client.log_dict(self.id, dict(config), "config.yaml")

    def tag(self, tags: Mapping[str, str]) -> None:
        with _survived():
            self._client.log_batch(self.id, tags=[RunTag(*item) for item in tags.items()])

    def log(self, metrics: Mapping[str, float], step: int = 0) -> None:
        """Metrics are sent in batches, every few seconds."""
        now = int(time.time() * 1000)
        self._metrics += [Metric(key, value, now, step) for key, value in metrics.items()]
        if time.monotonic() - self._flushed > _FLUSH_SECONDS:
            with _survived():
                self._flush()

    def _flush(self) -> None:
        metrics, self._metrics, self._flushed = self._metrics, [], time.monotonic()
        if metrics:
            self._client.log_batch(self.id, metrics=metrics)

    def log_model(self, model: "Model", register: str | None) -> None:
        """The model as a pyfunc, with its scores and the versions of its plugins."""
        plugins = model.manifest["plugins"]
        self.tag(
            {f"plugin.{p['kind']}.{p['name']}": f"{p['package']} {p['version']}" for p in plugins}
        )
        for split, scores in model.manifest["scores"].items():
            self.log({f"{split}/{k}": v for k, v in scores.items() if isinstance(v, float)})
        with _survived(), tempfile.TemporaryDirectory() as scratch:
            choose("exporter", "mlflow").build().export(model._runtime, Path(scratch))
            logged = self._client.create_logged_model(self._experiment, "model", self.id)
            self._client.log_model_artifacts(logged.model_id, scratch)
            self._client.finalize_logged_model(logged.model_id, "READY")
            self._client.log_outputs(self.id, [LoggedModelOutput(logged.model_id, 0)])
            if register:
                if not self._client.search_registered_models(f"name = {json.dumps(register)}"):
                    self._client.create_registered_model(register)
                self._client.create_model_version(
                    register, logged.model_uri, self.id, model_id=logged.model_id
                )


def download(address: str) -> Path:
    """The model folder at an MLflow address, in a place that lasts as long as this process."""
    scratch = tempfile.mkdtemp(prefix="plugdx-")
    atexit.register(shutil.rmtree, scratch, ignore_errors=True)
    uri = tracking_uri()
    try:
        path = mlflow.artifacts.download_artifacts(
            address, dst_path=scratch, tracking_uri=uri, registry_uri=uri
        )
    except mlflow.MlflowException as error:
        raise UserError(f"{address}: {error.message}") from None
    return Path(path) / "data" / "model"


@contextmanager
def _survived() -> Iterator[None]:
    """A failure to track never costs a model."""
    try:
        yield
    except Exception as error:
        warnings.warn(f"MLflow tracking failed: {error}", DataWarning, stacklevel=3)


def _flattened(value: Any, key: str = "") -> Iterator[tuple[str, str]]:
    """Dotted keys, down to where they would be the user's names rather than ours."""
    if key == "members":
        value = dict(enumerate(value))
    own_keys = key.rpartition(".")[2] not in ("questions", "encoders", "missing", "test", "mapping")
    if isinstance(value, Mapping) and own_keys:
        for name, item in value.items():
            yield from _flattened(item, f"{key}.{name}".lstrip("."))
    else:
        yield key, value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
