"""One MLflow run. Once it has begun, a failure to track is a warning and never costs a model."""

import json
import sys
import tempfile
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from types import TracebackType
from typing import Any, Self

from plugdx_runtime import Model, UserError
from plugdx_runtime.internal import Keys
from plugdx_runtime.internal.manifest import Manifest

from .._config.defaults import TRACKED_FORMAT
from .._plugins.lookup import choose
from ._entries import Entries, active_run, logging_run, model_of
from ._lineage import headline, learned_from, model_tags, score_rows
from ._names import parameters, safe_key
from ._orphans import Mark, orphans
from ._registry import Registration, complete
from ._relocation import files_folder
from ._store import connect, local_store, reported, require_answer, tracking_uri

_EXPERIMENT_TAGS = {"mlflow.experimentKind": "custom_model_development"}  # runs, not traces
_CURVE = "train_loss"
_VIEW, _MOST_COLUMNS = "plugdx", 4
_DESCRIPTION = "mlflow.note.content"


class Run(Entries):
    """A new run in an experiment. It ends as finished, failed or killed when its block does.

    >>> model = plugdx.models.open_model("fever")
    >>> with plugdx.tracking.Run("audits", "fever") as run:
    ...     run.describe({"audit": "weekly"}, digest="")
    ...     run.used(model.manifest), run.tag({"site": "north"}), run.log({"visits": 200})
    ...     data = run.log_data("audit", "visits.csv", "0" * 64, 200)
    ...     run.log_scores("audit", model.manifest, {"auroc": 0.9}, data)
    ...     run.log_losses({"member0/train_loss": 0.4}, epoch=1)
    ...     run.log_file(Path("fever.yaml")), run.log_model(model.runtime, None)
    ...     run.log_report("audit", {"summary.txt": "All is well."})
    (None, None, None)
    (None, None)
    'audit'
    """

    def __init__(self, experiment: str, name: str, parent: "Run | None" = None) -> None:
        with reported(uri := tracking_uri(), "start a run"):
            client = connect(uri)
            for orphan in orphans(uri):
                if (found := active_run(client, orphan)) and found.info.status == "RUNNING":
                    client.set_terminated(orphan, "KILLED")
            tags = {"mlflow.parentRunId": parent.id} if parent else {}
            self._experiment = _experiment(client, uri, experiment)
            run = client.create_run(self._experiment, run_name=name or None, tags=tags)
        super().__init__(uri, client, run.info.run_id)
        self._mark = Mark(uri, self.id)
        self._losses: list[dict[str, object]] = []
        self._drawn: str | None = None
        self.tests: dict[str, Any] = {}
        """The data sets that the model was tested on, by the names of their scores."""

    def __enter__(self) -> Self:
        self._mark.hold()
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, _: TracebackType | None
    ) -> None:
        status = "FINISHED" if not kind else "FAILED" if issubclass(kind, Exception) else "KILLED"
        self._flush()
        self._log_table("losses.json", self._losses)
        ended = self._attempt("end the run", lambda: self._client.set_terminated(self.id, status))
        self._mark.release(ended)

    def describe(self, config: Keys, digest: str) -> None:
        """Log what the run was given.

        Args:
            config: Its settings, which become the run's parameters.
            digest: That of its training records.
        """
        from mlflow.entities import Param

        def send() -> None:
            self._client.log_dict(self.id, dict(config), "config.yaml")
            self._client.log_batch(self.id, params=[Param(*item) for item in parameters(config)])

        self.tag({"data.digest": digest})
        self._attempt("log the config", send)

    def log_losses(self, losses: Mapping[str, float], epoch: int) -> None:
        """Log losses. The first member's training loss is the run's curve, and all go in a table.

        Args:
            losses: Their values, as ``member/loss``.
            epoch: The epoch that they are from.
        """
        for key, value in losses.items():
            member, _, loss = key.rpartition("/")
            self._losses.append({"member": member, "loss": loss, "epoch": epoch, "value": value})
            if loss == _CURVE and self._drawn in (None, member):
                self._drawn = member
                self.log({_CURVE: value}, epoch)

    def used(self, manifest: Manifest) -> None:
        """Name a model as one of the run's inputs, if this store has logged it.

        Args:
            manifest: The model's.
        """
        from mlflow.entities import LoggedModelInput

        def link() -> None:
            run = logging_run(self._client, manifest) or active_run(self._client, manifest["run"])
            if model := model_of(run):
                self._client.log_inputs(self.id, models=[LoggedModelInput(model)])

        self._attempt("link a model", link)

    def log_model(self, model: Model, register: str | Registration | None) -> str | None:
        """Log a model as a pyfunc, with its data sets and scores, and return any address it gets.

        A model that was to be registered and is not, is an error: a script may rely on the name.

        Args:
            model: As the runtime opens it.
            register: ``NAME``, ``NAME@ALIAS`` or a ``Registration``, to put it in the registry.
        """
        wanted = Registration(register) if isinstance(register, str) else register
        if wanted is None or ("@" in wanted.target and not model.manifest["learned"]):
            self._attempt("log the model", lambda: self._upload(model))
            if wanted is None:
                return None
            raise UserError(
                f"{model.folder} learned nothing, so it was not registered as '{wanted.target}'. "
                "The alias stays where it was"
            )
        advice = f"The model itself is complete, in {model.folder}"
        with reported(self._uri, f"register '{wanted.target}'", advice):
            require_answer(self._uri)
            address = complete(wanted, self._client, model, lambda: self._upload(model))
        print(f"Registered {wanted.target} as {address}", file=sys.stderr)
        return address

    def _upload(self, model: Model) -> Any:
        from mlflow.entities import LoggedModelOutput

        tags = {safe_key(key): value for key, value in model_tags(model.manifest).items()}
        params = dict(parameters(model.manifest["config"]))
        try:
            with tempfile.TemporaryDirectory() as scratch:
                choose("exporter", TRACKED_FORMAT).build().export(model, Path(scratch))
                logged = self._client.create_logged_model(
                    self._experiment, "model", self.id, tags, params
                )
                self._client.log_model_artifacts(logged.model_id, scratch)
            self._client.finalize_logged_model(logged.model_id, "READY")
            self._client.log_outputs(self.id, [LoggedModelOutput(logged.model_id, 0)])
            self._model = logged.model_id
        finally:
            self._log_results(model.manifest, tags)
        return logged

    def _log_results(self, manifest: Manifest, tags: Mapping[str, str]) -> None:
        plugins = {
            f"plugin.{plugin['kind']}.{plugin['name']}": f"{plugin['package']} {plugin['version']}"
            for plugin in manifest["plugins"]
        }
        lineage = {key: x for key, x in tags.items() if "/" not in key}
        self.tag({"plugdx.version": manifest["plugdx"], **lineage, **plugins})
        self._log_inputs(learned := learned_from(manifest))
        data, said = {"held_out": learned.get("valid", learned.get("train")), **self.tests}, []
        for part, scores in manifest["scores"].items():
            self.log_scores(part, manifest, scores, data.get(part))
            said += [f"{part}/{k} {x:.3f}" for k, x in headline(manifest, scores).items()][:1]
        self.tag({_DESCRIPTION: ", ".join(said)})
        self._log_table("scores.json", score_rows(manifest["scores"]))


def runs_page() -> str:
    """Where MLflow's UI lists the runs of the experiment that ran last, with their scores."""
    from mlflow import MlflowException

    with reported(uri := tracking_uri(), "list the runs"):
        client = connect(uri)
        experiments = [experiment.experiment_id for experiment in client.search_experiments()]
        if not (latest := client.search_runs(experiments, max_results=20)):
            return "/#/experiments?workflowType=machine_learning"
        experiment = latest[0].info.experiment_id
        page = f"/#/experiments/{experiment}/runs?workflowType=machine_learning"
        with suppress(MlflowException):  # a store that is read-only
            view = _view([run for run in latest if run.info.experiment_id == experiment])
            client.set_experiment_tag(experiment, f"mlflow.sharedViewState.{_VIEW}", view)
            return f"{page}&viewStateShareKey={_VIEW}"
        return page


def _view(runs: list[Any]) -> str:
    """The columns of the list. MLflow shows no metric there unless it is told to.

    It puts metrics last, so any other column would push them out of sight. Each run's main score,
    with which its description begins, is chosen before the others.
    """
    main = {run.data.tags.get(_DESCRIPTION, "").partition(" ")[0] for run in runs}
    scores = {key for run in runs for key in run.data.metrics if key.startswith("held_out/")}
    ranked = sorted((x for x in scores if x.count("/") == 1), key=lambda x: (x not in main, x))
    columns = [f"metrics.`{key}`" for key in ranked[:_MOST_COLUMNS]]
    return json.dumps({"selectedColumns": columns, "orderByKey": "attributes.start_time"})


def _experiment(client: Any, uri: str, name: str) -> str:
    from mlflow import MlflowException

    if client.get_experiment_by_name(name) is None:
        path = local_store(uri)
        artifacts = files_folder(path, name).as_uri() if path else None
        try:
            client.create_experiment(name, artifacts, _EXPERIMENT_TAGS)
        except MlflowException:
            if client.get_experiment_by_name(name) is None:  # else another training was first
                raise
    experiment = client.get_experiment_by_name(name)
    if experiment.lifecycle_stage != "active":
        raise UserError(
            f"the MLflow experiment '{name}' is deleted. Restore it with `mlflow experiments "
            f"restore -x {experiment.experiment_id}`, or name another with the key 'experiment'"
        )
    return experiment.experiment_id
