"""What the estimators share: parameters as a config, and a fitted model with no folder."""

import os
import warnings
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray
from pandas import DataFrame, factorize
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from plugdx_runtime import DataWarning
from plugdx_runtime.internal import Keys

from .._config.file import ConfigFile, read_config
from .._config.resolve import resolve_and_load
from .._fitting.ensemble import fit
from .._model.folder import check_replaceable
from .._model.model import Model
from .._model.overlap import data_entry
from .._model.predictor import Predictor
from .._plugins.lookup import registry
from .._records.records import listed, read_records
from .._workflows.publishing import write_model
from ._targets import Target

_ROW = "plugdx row"  # an id, without which rows that repeat a note would be merged


@dataclass(repr=False, eq=False, kw_only=True)
class Estimator(BaseEstimator):  # type: ignore[misc]
    """Its parameters are the config's keys. None leaves a key at its default."""

    data: Keys | None = None
    preset: str | None = None
    members: list[Keys] | None = None
    encoder: str | Keys | None = None
    decoder: str | Keys | None = None
    losses: list[str | Keys] | None = None
    penalties: list[str | Keys] | None = None
    training: Keys | None = None
    copies: int | None = None
    refit: bool | None = None
    folds: int | None = None
    holdout: float | None = None
    calibrate: bool | str | None = None
    questions: Keys | None = None
    min_count: int | None = None
    seed: int | None = None
    device: str | None = None
    intended_use: str | None = None

    _pipeline: ClassVar[str]

    def _frame(self, X: Any, reset: bool) -> DataFrame:
        raise NotImplementedError

    def _dataset(self, frame: DataFrame) -> Keys:
        """The keys under ``data`` that say what the inputs are."""
        raise NotImplementedError

    def _fit(
        self,
        frame: DataFrame,
        truth: Mapping[str, Any],
        named: Keys,
        patients: Any,
        target: Target | None = None,
    ) -> None:
        """``truth`` holds columns to put beside the answers, and ``named`` the keys that name them.

        A classifier's columns are only placeholders, and its real labels are those of ``target``.
        """
        recipe, data = resolve_and_load(
            self._config(frame.assign(**truth), self._dataset(frame), named)
        )
        records = replace(read_records(data.train, data.schema), source="X")
        naming: dict[str, Any] = {"id": None if data.schema.id == _ROW else data.schema.id}
        if target:
            records = replace(records, targets=target.values)
            naming |= {"labels": target.labels, "label_column": target.column, "label_patterns": ()}
        if patients is not None:
            places = factorize(np.asarray(patients, object))[0]  # one with no patient is its own
            records = replace(
                records, patients=np.where(places < 0, -1 - np.arange(len(places)), places)
            )
        self._fitted = fit(recipe, data.schema.model_copy(update=naming), records)
        # What is kept for `save` holds no record.
        options = recipe.dataset.options.model_copy(update={"train": [DataFrame()]})
        config = recipe.config.model_copy(update={"data": {}})
        self._resolved = replace(
            recipe, config=config, dataset=replace(recipe.dataset, options=options)
        )
        self._data = {"train": data_entry(records, self._fitted.network.setting.schema)}

    def _keys(self) -> dict[str, Any]:
        """The parameters that are set, as a config."""
        keys = {
            key: value for key, value in self.get_params(deep=False).items() if value is not None
        }
        if keys.get("answer_decoder") is False:  # None is taken, for the default
            keys["answer_decoder"] = None
        return keys

    def _config(self, train: DataFrame, inputs: Keys, named: Keys) -> ConfigFile:
        keys = self._keys()
        data = {"id": _ROW, **keys.get("data", {})}
        if data["id"] == _ROW:
            train[_ROW] = np.arange(len(train))
        keys["data"] = {**inputs, **data, "train": train, **named}
        return read_config({"pipeline": self._pipeline, **keys})

    def _records(self, X: Any, reset: bool) -> DataFrame:
        """A table's reader would take a named index for a column; scikit-learn never does."""
        return self._frame(X, reset).reset_index(drop=True)

    def _numbers(self, X: Any) -> NDArray[np.float32]:
        """An array has no room for flags, so those that void a result become a warning."""
        check_is_fitted(self)
        model = Predictor(self._fitted.engine)
        found = model._predict(model.read(self._records(X, reset=False), {}))
        void = found["risk"] == 1 if "risk" in found else found["abstain"]
        if (doubtful := void | found["flags"].str.contains("unseen_category")).any():
            flags = sorted({flag for some in found["flags"][doubtful] for flag in some.split("|")})
            message = f"{doubtful.sum()} records are flagged, as {listed(flags)}"
            warnings.warn(message, DataWarning, stacklevel=3)
        return found[model._engine.outcome_columns or [f"p_{x}" for x in model.labels]].to_numpy()

    def save(self, out: str | os.PathLike[str]) -> Model:
        """Write an ordinary model folder, with no MLflow run, and open it.

        Args:
            out: The folder to write: new, empty, or an earlier model.

        >>> visits = pd.read_csv("visits.csv")
        >>> from plugdx.sklearn import MoDNClassifier
        >>> classifier = MoDNClassifier(folds=2).fit(visits[["temp", "rdt"]], visits["dx_malaria"])
        >>> classifier.save("saved")
        <plugdx modn model in saved>
        """
        check_is_fitted(self)
        check_replaceable(Path(out))
        return Model(
            write_model(self._fitted, self._resolved, {}, Path(out), None, {"data": self._data})
        )

    def set_params(self, **params: Any) -> Self:
        """Set config keys.

        Args:
            params: A key such as ``folds``, or one within it, such as ``training__epochs``.

        >>> from plugdx.sklearn import MoDNClassifier
        >>> MoDNClassifier().set_params(training__epochs=8).training
        {'epochs': 8}
        """
        super().set_params(**{key: value for key, value in params.items() if "__" not in key})
        for key, value in params.items():
            name, _, rest = key.partition("__")
            if rest:
                super().set_params(
                    **{name: _with(getattr(self, name, None), rest.split("__"), value)}
                )
        return self

    def __getstate__(self) -> dict[str, object]:
        """Plugins from ``plugdx.register`` travel along, since another process lacks them."""
        named = repr(self.get_params(deep=False))
        own = [
            entry for entry in registry().entries if not entry.version and repr(entry.name) in named
        ]
        return {**super().__getstate__(), "_registered": own}

    def __setstate__(self, state: dict[str, Any]) -> None:
        for entry in state.pop("_registered"):
            registry().register(
                entry.kind, entry.name, entry.target, package=entry.package, version=""
            )
        super().__setstate__(state)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_fitted")


def _with(keys: object, path: list[str], value: object) -> object:
    if not path:
        return value
    given = keys if isinstance(keys, Mapping) else {"type": keys} if keys else {}
    return {**given, path[0]: _with(given.get(path[0]), path[1:], value)}
