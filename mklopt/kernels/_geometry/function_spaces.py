"""The functions that a kernel can fit on some rows. They decide whether a hard margin has a solution.

Kernel values can't decide that. They square the data, so a direction below 1e-8 of the others is lost in their rounding,
and a wide Gaussian looks as if it had a low rank. Each function here returns independent columns that span the space, or
a larger one, which errs toward "separable".
"""

from collections.abc import Iterable
from itertools import combinations_with_replacement
from math import comb
from typing import Any

import numpy as np

from mklopt.base.arrays import EPS, Array, dense, is_sparse
from mklopt.base.memory import refuse_if_too_large
from mklopt.base.moments import column_medians

MOST_MONOMIALS = 2000
SAME_DIRECTION = 1e-9  # the angle below which two spaces share a direction
RESOLVED = 1e-9  # a matrix shows its rank if its rounding is below this share of the rows' squared distances


def linear(X: Any) -> Array:
    """The linear functions of the rows, with the constant. Neither the columns' offsets nor their units matter."""
    X = _used_columns(X)
    return _basis(np.column_stack([np.ones(len(X)), X - column_medians(X)]))


def polynomial(X: Any, degree: int, homogeneous: bool, row_scales: Any) -> Array:
    """The monomials of at most that degree or, if `homogeneous`, of exactly that degree; each row times its scale."""
    X = _used_columns(X)
    if comb(X.shape[1] + degree, degree) > MOST_MONOMIALS:
        return arbitrary(X)
    if not homogeneous:
        X = np.column_stack([np.ones(len(X)), X - column_medians(X)])
    monomials = [X[:, factors].prod(axis=1) for factors in combinations_with_replacement(range(X.shape[1]), degree)]
    return _basis(np.reshape(monomials, (-1, len(X))).T * np.reshape(row_scales, (-1, 1)))


def arbitrary(X: Any) -> Array:
    """Every function of the rows, as a strictly positive definite kernel fits: only equal rows must get equal values."""
    _, groups, sizes = np.unique(_used_columns(X), axis=0, return_inverse=True, return_counts=True)
    refuse_if_too_large(32.0 * len(groups) * len(sizes), "the test for separable classes")
    return (groups.reshape(-1, 1) == np.arange(len(sizes))) / np.sqrt(sizes)


def of_matrix(K: Array, typical_distance: float) -> Array:
    """The range of a kernel matrix, beyond its rounding. `typical_distance` is a squared one, in feature space."""
    rounding = 4 * len(K) * EPS * K.diagonal().max()
    if rounding > RESOLVED * typical_distance:  # an offset hides the rank
        return arbitrary(K)
    values, vectors = np.linalg.eigh(K)
    return vectors[:, values > rounding]


def joined(spaces: Iterable[Array], rows: int) -> Array:
    """The sum of some spaces and the constant."""
    basis = np.full((rows, 1), rows**-0.5)
    for space in spaces:
        vectors, values, _ = np.linalg.svd(np.hstack([basis, np.linalg.qr(space).Q]), full_matrices=False)
        basis = vectors[:, values > SAME_DIRECTION]
        if basis.shape[1] == rows:
            break
    return basis


def _used_columns(X: Any) -> Array:
    return dense(X[:, np.union1d(X.indices, [0]).astype(int)]) if is_sparse(X) else X


def _basis(columns: Array) -> Array:
    """A direction is left out only if rounding the entries could remove it."""
    refuse_if_too_large(32.0 * columns.size, "the test for separable classes")
    lengths = np.linalg.norm(columns, axis=0)
    columns = columns[:, lengths > 0] / lengths[lengths > 0]
    vectors, values, _ = np.linalg.svd(columns, full_matrices=False)
    rank = np.count_nonzero(values > 16 * EPS * values.max(initial=0))
    return columns if rank == columns.shape[1] else vectors[:, :rank]  # beside an outlier, the columns keep more digits
