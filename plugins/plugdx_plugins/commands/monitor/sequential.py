"""Tests a promise on batch after batch, with one chance of a false alarm over all of them.

While a promise holds, a record's excess (its error less what is allowed) has a mean of at most 0.
The product of ``1 + rate * excess`` over records is then a supermartingale, and so is a weighted
mean of such products. By Ville's inequality it ever reaches 20 with a chance of at most 1 in 20.

The mean is over several rates, and over the batch at which a product starts, so a long spell of
good results does not hide a later fault. The order of the records within a batch plays no part.
"""

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]

ENOUGH = 20
"""The evidence that breaks a promise."""
_RATES = 0.9 / 2.0 ** np.arange(8)
_BETWEEN_STARTS = 100  # records


def log_factors(errors: Array, covered: Array, allowed: float, most: float) -> Array:
    """Some records' product for each rate. The promise covers at most ``most`` of a record."""
    excess, counts = np.unique(errors - allowed * covered, return_counts=True)
    return np.asarray(np.log1p(np.outer(_RATES, excess / (allowed * most))) @ counts)


def log_evidence(batches: Array, records: Array) -> Array:
    """The evidence against the promise after each batch, from ``[batch, rate]`` of log factors."""
    products, evidence = np.full(len(_RATES), -np.inf), []
    starts, since = 0, np.inf
    for factors, size in zip(batches, records, strict=True):
        if since >= _BETWEEN_STARTS:
            starts, since = starts + 1, 0
            weight = 1 / (starts * (starts + 1))  # these sum to 1, and 1 / (starts + 1) is left
            products = np.logaddexp(products, np.log(weight / len(_RATES)))
        products, since = products + factors, since + size
        evidence.append(np.logaddexp.reduce([*products, -np.log(starts + 1)]))
    return np.array(evidence)
