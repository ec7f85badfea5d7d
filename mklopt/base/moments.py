"""Moments of the columns of a table, dense or sparse."""

from typing import Any

import numpy as np

from mklopt.base.arrays import Array, is_sparse

CONSTANT = 1e-14  # a column whose spread is below this share of its mean varies only by rounding


def column_means(X: Any, weights: Array | None = None) -> Array:
    """(columns,) `weights` count the rows."""
    weights = np.ones(X.shape[0]) if weights is None else weights
    if is_sparse(X):
        return weights @ X / weights.sum()
    return X[0] + weights @ (X - X[0]) / weights.sum()  # exact for a constant column, however far from 0


def column_variances(X: Any, weights: Array | None = None) -> Array:
    """(columns,), from deviations: the mean square less the squared mean would cancel in a column far from 0."""
    weights = np.ones(X.shape[0]) if weights is None else weights
    means, total = column_means(X, weights), weights.sum()
    if not is_sparse(X):
        return weights @ np.square(X - means) / total
    X, width = X.tocsr(copy=True), X.shape[1]
    X.sum_duplicates()
    own = np.repeat(weights, np.diff(X.indptr))  # the weight of each entry's row
    full = np.bincount(X.indices, minlength=width) == X.shape[0]
    zeros = np.where(full, 0.0, total - np.bincount(X.indices, own, width))
    return (np.bincount(X.indices, own * (X.data - means[X.indices]) ** 2, width) + zeros * means**2) / total


def column_medians(X: Array, weights: Array | None = None) -> Array:
    """(columns,) the lower median of each column's values that aren't NaN. It is NaN if there are none."""
    columns = np.arange(X.shape[1])
    if weights is None:
        return np.sort(X, axis=0)[(np.count_nonzero(X == X, axis=0) - 1) // 2, columns]
    order = np.argsort(X, axis=0)
    ordered = np.take_along_axis(X, order, axis=0)
    reached = np.cumsum(np.where(np.isnan(ordered), 0.0, weights[order]), axis=0)
    return ordered[np.argmax(2 * reached >= reached[-1], axis=0), columns]
