"""Array types, and sums of numbers that are too large to leave their logarithms."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]
Flags = NDArray[np.bool_]


def log_sum_exp(logs: Floats, axis: int) -> Floats:
    """As SciPy's `logsumexp`, without the cost of importing it."""
    peak = logs.max(axis=axis, keepdims=True)
    total: Floats = np.log(np.exp(logs - peak).sum(axis=axis)) + peak.squeeze(axis)
    return total


def log_mean_exp(logs: Floats, axis: int) -> Floats:
    mean: Floats = log_sum_exp(logs, axis) - np.log(logs.shape[axis])
    return mean


def standard_error(replicates: Floats) -> Floats:
    """Of the mean over the last axis."""
    error: Floats = replicates.std(axis=-1, ddof=1) / np.sqrt(replicates.shape[-1])
    return error
