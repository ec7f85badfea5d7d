"""Columns that lie far from 0, such as timestamps. Products with them cancel, unless the offset is taken out first."""

from dataclasses import dataclass
from math import fsum
from typing import Any, Self

import numpy as np

from mklopt.base.arrays import Array, Indices, dense, is_sparse
from mklopt.base.jit import compiled_in_order

FAR = 64  # a column is far from 0 if its median is this many times its typical deviation
SAMPLE = 16  # rows that are enough to rule most columns out


@dataclass(frozen=True, eq=False)
class Offsets:
    """The columns of a table that lie far from 0, and their medians."""

    columns: Indices
    medians: Array

    @classmethod
    def of(cls, X: Any) -> Self | None:
        """Those of a dense or CSR table, or None if it has no such column."""
        n, width = X.shape
        columns = np.flatnonzero(2 * np.bincount(X.indices) > n) if is_sparse(X) else np.arange(width)
        sample = np.sort(dense(X[:: n // SAMPLE + 1][:, columns]), axis=0)
        low, middle, high = sample[[len(sample) // 4, len(sample) // 2, 3 * len(sample) // 4]]
        columns = columns[np.abs(middle) > FAR * (high - low)]
        if not len(columns):
            return None
        values = dense(X[:, columns])
        medians = np.sort(values, axis=0)[n // 2]
        deviations = np.abs(values - medians)
        # Rows at the median don't count, or a column of mostly ones would be far.
        close = np.count_nonzero((deviations > 0) & (FAR * deviations < np.abs(medians)), axis=0)
        far = (2 * close >= np.count_nonzero(deviations, axis=0)) & (medians != 0)
        return cls(columns[far], medians[far]) if far.any() else None

    def removed_from(self, X: Any) -> Any:
        centre = np.zeros(X.shape[1])
        centre[self.columns] = self.medians
        return less_centre(X, centre)


def less_centre(X: Any, centre: Array) -> Any:
    """X less the same row everywhere. A sparse X stays sparse in the columns where that row is 0."""
    if not is_sparse(X):
        return X - centre
    from scipy.sparse import csr_array

    return X - csr_array(np.ones((X.shape[0], 1))) @ csr_array(centre[None])


def exactly_balanced(a: Array) -> Array:
    """For columns that add up to about 0: columns that do so exactly. No entry changes its sign or grows.

    An offset multiplies whatever is left of the sum, so rounding must leave nothing.
    """
    a = a.copy()
    for column in a.T:
        spacing = np.spacing(np.abs(column).max())
        column[:] = np.trunc(column / spacing) * spacing  # on one grid, every difference is exact
        excess = fsum(column)
        for i in np.argsort(-np.sign(excess) * column):
            if excess == 0:
                break
            taken = min(excess, column[i], key=abs)
            column[i] -= taken
            excess = fsum(column)
    return a


@compiled_in_order
def precise_products(X: Array, coef: Array) -> Array:
    """X'coef, as if computed with twice the digits and then rounded (Ogita, Rump and Oishi, 2005)."""
    out = np.empty((X.shape[1], coef.shape[1]))
    for j in range(X.shape[1]):
        for k in range(coef.shape[1]):
            total, error = 0.0, 0.0
            for i in range(len(X)):
                x_high, x_low = _halves(X[i, j])
                c_high, c_low = _halves(coef[i, k])
                for term in (x_high * c_high, x_high * c_low, x_low * c_high, x_low * c_low):
                    rounded = total + term
                    added = rounded - total
                    error += (total - (rounded - added)) + (term - added)
                    total = rounded
            out[j, k] = total + error
    return out


@compiled_in_order
def _halves(value: float) -> tuple[float, float]:
    """The leading 26 bits and the rest. Products of such halves are exact."""
    high = np.int64(np.float64(value).view(np.int64) & -(1 << 27)).view(np.float64)
    return high, value - high
