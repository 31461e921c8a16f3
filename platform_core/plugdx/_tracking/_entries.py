"""Adds to an MLflow run. A failure to track is a warning, and never costs a result."""

import json
import math
import time
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from plugdx_runtime import DataWarning
from plugdx_runtime.internal import Scores
from plugdx_runtime.internal.manifest import Manifest, fingerprint

from .._tables import write_files
from ._lineage import dataset, headline
from ._names import safe_key, short_hash
from ._store import connect, failure, is_absent, require_answer, tracking_uri

_FLUSH_SECONDS, _RETRY_SECONDS = 5, 60


class Entries:
    """Writes tags, metrics and files to a run that exists."""

    def __init__(self, uri: str, client: Any, run: str, model: str | None = None) -> None:
        self.id, self._uri, self._client, self._model = run, uri, client, model
        self._metrics: list[Any] = []
        self._renamed: dict[str, str] = {}
        self._due = time.monotonic() + _FLUSH_SECONDS
        self._away = False

    def tag(self, tags: Mapping[str, str]) -> None:
        """Set tags.

        Args:
            tags: Their values, by name.
        """
        from mlflow.entities import RunTag

        entries = [RunTag(safe_key(name), value) for name, value in tags.items()]
        self._attempt("set tags", lambda: self._client.log_batch(self.id, tags=entries))

    def log(self, metrics: Mapping[str, float | None], step: int = 0, **links: str) -> None:
        """Log metrics. They go in batches, and wait while a server is away.

        Args:
            metrics: Their values, under any names. None and NaN are left out.
            step: Their place along a curve.
            links: Further fields of MLflow's ``Metric``.
        """
        from mlflow.entities import Metric

        now = int(time.time() * 1000)
        for name, value in metrics.items():
            if value is not None and not math.isnan(value):
                if (key := safe_key(name)) != name:
                    self._renamed[key] = name
                self._metrics.append(Metric(key, float(value), now, step, **links))
        if time.monotonic() > self._due:
            self._flush()

    def log_scores(self, prefix: str, manifest: Manifest, scores: Scores, data: Any = None) -> None:
        """Log a model's headline scores, linked to the run's model.

        Args:
            prefix: They are named ``prefix/score``.
            manifest: The model's, whose outcome says which scores those are.
            scores: As the outcome gives them.
            data: The data set that they are from, as ``log_data`` returns it.
        """
        links: dict[str, Any] = {"model_id": self._model} if self._model else {}
        links |= {"dataset_name": data.name, "dataset_digest": data.digest} if data else {}
        self.log({f"{prefix}/{k}": v for k, v in headline(manifest, scores).items()}, **links)

    def log_data(self, context: str, name: str, digest: str, records: int) -> Any:
        """Name a file as one of the run's inputs, and return MLflow's data set for it.

        Args:
            context: What it was used for, such as ``evaluation``.
            name: The file's name.
            digest: That of its ``Records``.
            records: Their number.
        """
        self._log_inputs({context: (data := dataset(Path(name).name, digest, records))})
        return data

    def _log_inputs(self, by_context: Mapping[str, Any]) -> None:
        from mlflow.entities import DatasetInput, InputTag

        inputs = [
            DatasetInput(data, [InputTag("mlflow.data.context", context)])
            for context, data in by_context.items()
        ]
        self._attempt("log the data sets", lambda: self._client.log_inputs(self.id, inputs))

    def _log_table(self, name: str, rows: Iterable[Mapping[str, object]]) -> None:
        """An artifact that MLflow's UI shows as a table."""
        from pandas import DataFrame

        if len(table := DataFrame(list(rows))):
            self._attempt("log a table", lambda: self._client.log_table(self.id, table, name))

    def log_file(self, path: Path, folder: str = "") -> None:
        """Log a file as an artifact.

        Args:
            path: It must hold no patient's record.
            folder: Its place among the run's artifacts.
        """
        place = safe_key(folder) if folder else None
        self._attempt("log a file", lambda: self._client.log_artifact(self.id, str(path), place))

    def log_report(self, name: str, files: Mapping[str, str]) -> str:
        """Log some files in a folder that holds no other report, and return that folder's name.

        Args:
            name: The folder's name, which is numbered if it is taken.
            files: Each one's text, by its name. None may hold a patient's record. A report
                replaces an earlier one whose first file is the same.
        """
        folder = self._own_folder(name, next(iter(files.values())))
        with TemporaryDirectory() as scratch:
            write_files(Path(scratch), files)
            for file in files:
                self.log_file(Path(scratch, file), folder)
        return folder

    def _own_folder(self, name: str, content: str) -> str:
        """``name``, or ``name-2`` and so on if a tag says that it holds other content."""
        folder, mark = name, short_hash(content)

        def find() -> None:
            nonlocal folder
            tags = self._client.get_run(self.id).data.tags
            for number in count(2):
                if tags.get(key := safe_key(folder)) == mark:
                    return
                if key not in tags and not self._client.list_artifacts(self.id, key):
                    return self._client.set_tag(self.id, key, mark)
                folder = f"{name}-{number}"

        return folder if self._attempt("find earlier results", find) else f"{name}-{mark}"

    def _flush(self) -> None:
        if self._metrics:
            self._attempt("log metrics", self._send_metrics)
        self._due = time.monotonic() + (_RETRY_SECONDS if self._metrics else _FLUSH_SECONDS)

    def _send_metrics(self) -> None:
        self._client.log_batch(self.id, metrics=self._metrics)
        self._metrics = []
        if self._renamed:
            names = json.dumps(self._renamed, indent=1, ensure_ascii=False)
            self._client.log_text(self.id, names, f"metric_names/{short_hash(names)}.json")
            self._renamed = {}

    def _attempt(self, task: str, action: Callable[[], object]) -> bool:
        """A server that is away is reported once; any other failure, each time."""
        was_away, self._away = self._away, True
        try:
            require_answer(self._uri)
            was_away = self._away = False
            action()
        except Exception as error:
            if not was_away:
                message = f"{failure(self._uri, task, error)}. The run will be incomplete"
                warnings.warn(message, DataWarning, stacklevel=3)
            return False
        return True


@contextmanager
def reopened(manifest: Manifest) -> Iterator[Entries | None]:
    """Reopen the run that made or published a model, to log more to it.

    If the store does not have that run or cannot be reached, it warns and gives None.

    Args:
        manifest: The model's.

    >>> with plugdx.tracking.reopened(plugdx.train("fever.yaml", "tracked").manifest) as run:
    ...     run.log({"audit/visits": 200})
    """
    uri, entries = tracking_uri(), None
    problem = "the model's run is not in this MLflow store, so nothing was logged to it"
    if not is_absent(uri):
        try:
            client = connect(uri)
            if run := active_run(client, manifest["run"]) or logging_run(client, manifest):
                entries = Entries(uri, client, run.info.run_id, model_of(run))
        except Exception as error:
            problem = failure(uri, "find the model's run", error) + ". Nothing was logged"
    if entries is None:
        warnings.warn(problem, DataWarning, stacklevel=3)
    yield entries
    if entries:
        entries._flush()


def active_run(client: Any, run: str | None) -> Any:
    """The run, unless it is unknown or deleted."""
    from mlflow import MlflowException

    try:
        found = client.get_run(run) if run else None
    except MlflowException as error:
        if error.error_code == "RESOURCE_DOES_NOT_EXIST":
            return None
        raise
    return found if found and found.info.lifecycle_stage == "active" else None


def logging_run(client: Any, manifest: Manifest) -> Any:
    """The latest run that logged this very model, if any did."""
    experiments = [experiment.experiment_id for experiment in client.search_experiments()]
    wanted = f"tags.fingerprint = '{fingerprint(manifest)}'"
    runs = client.search_runs(experiments, wanted, max_results=1)
    return client.get_run(runs[0].info.run_id) if runs else None


def model_of(run: Any) -> str | None:
    """The id of the model that a run logged."""
    outputs = run.outputs.model_outputs if run and run.outputs else []
    return outputs[0].model_id if outputs else None
