"""A trained model, for DataFrames and files. It predicts through ``plugdx_runtime``."""

import os
import re
from pathlib import Path
from typing import Any

from pandas import DataFrame

import plugdx_runtime
from plugdx_registry.internal import unknown
from plugdx_runtime import UserError
from plugdx_runtime.internal import Device, Gaps
from plugdx_runtime.internal.consultations import consulting

from .drift.gross import GrossShift
from .predictor import Source, StoredModel
from .sites import site_folder
from .summary import summary_html

_ORDERS = 64  # of the answers, from which shares are estimated


def load(
    model: str | os.PathLike[str],
    *,
    device: Device = "cpu",
    threads: int | None = None,
    site: str | None = None,
) -> "Model":
    """Open a trained model.

    Args:
        model: A model folder, an export, or an MLflow address such as ``models:/fever@champion``.
        device: ``cpu``, ``gpu``, or ``auto`` for a GPU if one works.
        threads: By default, one for each core.
        site: For a model that was trained across sites, the one whose calibration to use.

    >>> plugdx.load("fever")
    <plugdx modn model in fever>
    """
    registered = None
    if re.match(r"(models|runs):/", str(model)):
        from .._tracking import download

        model, registered = download(str(model))
    if site is not None:
        model = site_folder(Path(model), plugdx_runtime.load(model).manifest, site)
    loaded = Model(plugdx_runtime.load(model, device=device, threads=threads))
    if registered:
        loaded._stored.name, loaded._stored.version = registered
    return loaded


class Model:
    """A trained model, as ``plugdx.train`` and ``plugdx.load`` return it."""

    def __init__(self, runtime: plugdx_runtime.Model) -> None:
        self._stored = StoredModel(runtime)
        self.folder: Path = runtime.folder
        self.manifest = runtime.manifest
        self.labels: list[str] = runtime.labels
        self.columns: list[str] = runtime.columns

    def __repr__(self) -> str:
        return f"<plugdx {self.manifest['pipeline']} model in {self.folder}>"

    def _repr_html_(self) -> str:
        title = f"plugdx {self.manifest['pipeline']} model {self._stored.name}"
        promise = self.manifest["certificate"]
        said = "{statement} {observed} {assumption}".format_map(promise) if promise else ""
        return summary_html(title, self.manifest, self.manifest["scores"], said)

    def __reduce__(self) -> tuple[object, ...]:
        return _restored, (self._stored.runtime, self._stored.name, self._stored.version)

    def predict(
        self,
        data: Source,
        *,
        evidence: bool = False,
        identify: bool = False,
        top: int | None = None,
        gaps: Gaps | None = None,
        **reading: Any,
    ) -> DataFrame:
        """One row for each record: id, ``p_<label>``, labels, risk, abstain and flags.

        Args:
            data: A DataFrame, or the path of a file or of a folder of notes.
            evidence: Add a column of JSON: the spans of text behind each assigned label.
            identify: Add the columns ``model_name``, ``model_version`` and ``model_fingerprint``.
            top: Give this many likeliest labels as ``ranking`` and ``ranking_p``, in place of the
                ``p_`` columns.
            gaps: ``informative`` for records gathered as those of training were, or ``ignored``
                if it says nothing that a question was asked. By default only saved consultations
                are read as ``ignored``, and a file with other habits of testing is refused.
            reading: How to read a file, as under ``data`` in a config, such as ``sheet``.
                ``files`` gives a question its own file or DataFrame, as ``--with`` does.

        >>> visits = pd.DataFrame({"temp": [39.5], "cough": ["no"], "rdt": ["pos"]})
        >>> plugdx.load("fever").predict(visits)["labels"].tolist()
        ['dx_malaria']
        """
        table = self._stored.read(data, reading)
        stored = self._stored.reading_gaps(gaps)
        predictions = stored._predict(
            table, True, evidence, top, shift := GrossShift(stored._engine)
        )
        shift.check('gaps="{}"')
        if isinstance(data, DataFrame) and len(data) == len(table):
            predictions.index = data.index
            if (name := self._stored.schema.id) and (found := table.find(name)) in data.columns:
                predictions[stored.id_columns[name]] = data[found].array  # in its own type
        return self._stored.identified(predictions) if identify else predictions

    def explain(
        self, data: Source, label: str, *, parts: bool = False, **reading: Any
    ) -> DataFrame:
        """Each answer's Shapley share of each record's probability: a column for each question.

        A row sums to what ``predict`` gives, less ``attrs["baseline"]``, the probability before any
        answer. Shares are exact for up to 11 answers, and beyond that a mean over 128 fixed orders.

        Args:
            data: A DataFrame, or the path of a file.
            label: The label whose probability is shared out, or one of the outcome's own columns,
                such as ``estimate``.
            parts: Give a column for each part of a question, such as each kind of measurement.
            reading: How to read a file, as for ``predict``.

        >>> visits = pd.DataFrame({"temp": [38.0], "cough": ["no"], "rdt": ["pos"]})
        >>> plugdx.load("fever").explain(visits, "dx_malaria").idxmax(axis=1).tolist()
        ['rdt']
        """
        model, names = self._stored, self.labels or self.columns
        if not model.pipeline.consults:
            raise UserError(
                "explain gives each answer's share of a probability, so it needs a "
                "questionnaire. For notes, use evidence"
            )
        if label not in names:
            raise UserError(unknown("label" if self.labels else "column", label, names))
        table, place = model.read(data, reading), names.index(label)
        columns = model.inputs(table, warn=True)
        model = model.reading_gaps(model._engine.reading_for(columns))
        if (predicted := model.run(columns, len(table))).saved.any():
            raise UserError(
                "saved consultations are read with gaps ignored, and have another baseline than "
                "other records. Explain the two kinds apart"
            )
        shares = {name: x[:, place] for name, x in predicted.shares(_ORDERS, parts=parts).items()}
        index = data.index if isinstance(data, DataFrame) and len(data) == len(table) else None
        frame, before = DataFrame(shares, index), model.run({}, 1).probabilities
        frame.attrs["baseline"] = float(model._engine.shown(before)[0, place])
        return frame

    def consult(self, gaps: Gaps | None = None) -> plugdx_runtime.Consultation:
        """Start a consultation with no answers.

        Args:
            gaps: The reading of gaps, ``informative`` or ``ignored``. By default they are
                ignored, where the model can.

        >>> visit = plugdx.load("fever").consult()
        >>> visit.answer("rdt", "pos")
        >>> visit.probabilities["dx_malaria"] > 0.5
        True
        """
        return plugdx_runtime.Consultation(consulting(self._stored._engine, gaps))


def _restored(runtime: plugdx_runtime.Model, name: str, version: str) -> Model:
    model = Model(runtime)
    model._stored.name, model._stored.version = name, version
    return model


ModelSource = Model | str | os.PathLike[str]


def open_model(model: ModelSource | StoredModel) -> StoredModel:
    """A model as commands work with it.

    Args:
        model: A ``Model``, its folder, or its MLflow address.

    >>> plugdx.models.open_model("fever").name
    'fever'
    """
    if isinstance(model, StoredModel):
        return model
    return (model if isinstance(model, Model) else load(model))._stored
