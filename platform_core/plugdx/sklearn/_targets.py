"""scikit-learn's three kinds of target, as plugdx's labels."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pandas import DataFrame
from scipy.sparse import issparse
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_array, column_or_1d

from plugdx_runtime.internal.cells import spell


@dataclass(frozen=True)
class Target:
    kind: str
    """``binary`` is one yes/no label, ``multiclass`` one diagnosis, ``multilabel`` several
    labels."""
    classes: NDArray[Any]
    labels: tuple[str, ...]
    values: NDArray[np.float32]
    """``[record, label]``: 1, 0, or NaN where unknown."""
    column: str | None = None
    """What a saved model calls the column of diagnoses."""


def read_target(y: Any) -> Target:
    if y is None:
        raise ValueError("fit requires y to be passed, but the target y is None")
    y = y.toarray() if issparse(y) else y
    if np.ndim(np.asarray(y)) == 2 and np.asarray(y).shape[1] > 1:
        values = check_array(y, dtype=np.float32, ensure_all_finite="allow-nan", input_name="y")
        if not np.isin(values[~np.isnan(values)], (0, 1)).all():
            raise ValueError("a target with several columns holds 0 and 1, or NaN where unknown")
        places = np.arange(values.shape[1])
        names = y.columns if isinstance(y, DataFrame) else [f"label{place}" for place in places]
        return Target("multilabel", places, tuple(map(str, names)), values)
    name = getattr(y, "name", None) or "target"
    y = column_or_1d(check_array(y, dtype=None, ensure_2d=False, input_name="y"), warn=True)
    check_classification_targets(y)
    classes, index = np.unique(y, return_inverse=True)
    if len(classes) < 2:
        raise ValueError("the target has 1 class, and it takes at least two to learn from")
    values = np.eye(len(classes), dtype=np.float32)[index]
    if len(classes) > 2:
        return Target("multiclass", classes, tuple(map(spell, classes)), values, str(name))
    label = name if classes.tolist() == [0, 1] else spell(classes[1])
    return Target("binary", classes, (str(label),), values[:, 1:])
