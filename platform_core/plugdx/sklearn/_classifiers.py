"""The two classifiers, and how each takes its inputs."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from pandas import CategoricalDtype, DataFrame
from sklearn.utils.validation import validate_data

from plugdx_runtime.internal import Keys

from ._base import Classifier


@dataclass(repr=False, eq=False, kw_only=True)
class MoDNClassifier(Classifier):
    """MoDN, for a DataFrame or array of answers with gaps. Its parameters are the config's keys.

    A DataFrame's columns are read as in ``train``, and ``data`` takes keys such as ``categorical``.
    An array of numbers has only numeric questions. ``answer_decoder=False`` is for none.

    >>> from plugdx.sklearn import MoDNClassifier
    >>> visits = pd.read_csv("visits.csv")
    >>> X, y = visits[["temp", "rdt"]], visits["dx_malaria"]
    >>> classifier = MoDNClassifier().set_params(folds=2, training__min_steps=40).fit(X, y)
    >>> classifier.predict_proba(X).shape, classifier.predict(X).shape
    ((200, 2), (200,))
    >>> classifier.save("malaria").labels
    ['dx_malaria']
    """

    encoders: Keys | None = None
    answer_decoder: str | Keys | bool | None = None
    answer_state: str | None = None
    state: int | None = None
    steps: str | None = None
    thinned: float | None = None
    gaps: str | None = None
    min_gain: float | None = None
    levels: str | list[Any] | None = None

    _pipeline: ClassVar[str] = "modn"

    def _frame(self, X: Any, reset: bool) -> DataFrame:
        if not isinstance(X, DataFrame):
            least = 2 if reset else 1
            X = validate_data(
                self,
                X,
                reset=reset,
                dtype=None,
                ensure_all_finite="allow-nan",
                ensure_min_samples=least,
            )
            X = DataFrame(X).infer_objects()
        else:
            validate_data(self, X, reset=reset, skip_check_array=True)
        names = getattr(self, "feature_names_in_", [f"x{place}" for place in range(X.shape[1])])
        return X.set_axis(list(names), axis=1)

    def _dataset(self, frame: DataFrame) -> Keys:
        kinds = list(frame.dtypes.items())
        categorical = [name for name, kind in kinds if isinstance(kind, CategoricalDtype)]
        numbers = (
            []
            if hasattr(self, "feature_names_in_")
            else [name for name, kind in kinds if kind.kind in "fiu"]
        )
        return {"type": "table", "categorical": categorical, "numeric": numbers}

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags


@dataclass(repr=False, eq=False, kw_only=True)
class DeepTagClassifier(Classifier):
    """DeepTag, for texts or a DataFrame of a note's fields. Its parameters are the config's keys.

    >>> from plugdx.sklearn import DeepTagClassifier
    >>> notes = pd.read_csv("notes.csv")
    >>> codes = notes["labels"].str.get_dummies()
    >>> classifier = DeepTagClassifier(encoder="terms").fit(notes["text"], codes)
    >>> classifier.predict(["There is femoral fracture."]).tolist()
    [[0, 1, 0, 0]]
    """

    _pipeline: ClassVar[str] = "deeptag"

    def _frame(self, X: Any, reset: bool) -> DataFrame:
        if isinstance(X, str):
            raise ValueError("expected several texts; put a single one in a list")
        frame = X if isinstance(X, DataFrame) else DataFrame(np.array(X, object))
        if any(not isinstance(cell, str) for cell in frame.stack().dropna()):
            raise ValueError("expected texts, and got numbers. For a table, use MoDNClassifier")
        if reset:
            named = all(isinstance(name, str) for name in frame.columns)
            self._fields = (
                list(frame.columns)
                if named
                else ["text", *(f"text{n}" for n in range(1, frame.shape[1]))]
            )
        if set(self._fields) <= set(frame.columns):
            frame = frame[self._fields]
        elif frame.shape[1] != len(self._fields):
            raise ValueError(
                f"expected the fields {self._fields}, and got {frame.shape[1]} columns"
            )
        return frame.set_axis(self._fields, axis=1)

    def _dataset(self, frame: DataFrame) -> Keys:
        return {"type": "notes", "text": self._fields}

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string, tags.input_tags.two_d_array = True, False
        return tags
