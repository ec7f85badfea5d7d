"""Thin calls to LAPACK for symmetric, C-ordered matrices, without the checks and copies of `scipy.linalg`."""

import numpy as np
from scipy.linalg import lapack

from mklopt.base import deadline
from mklopt.base.arrays import EPS, Array
from mklopt.base.threads import threaded_blas


def cholesky(matrix: Array, *, overwrite: bool = False) -> Array | None:
    """The lower factor L of `matrix` = LL', in Fortran order, or None if the matrix is not positive definite."""
    deadline.check(0.5 * len(matrix) ** 3)
    with threaded_blas(len(matrix)):
        factor, info = lapack.dpotrf(matrix.T, lower=True, overwrite_a=overwrite)
    return factor if info == 0 and np.isfinite(factor.diagonal().sum()) else None


def ridged_cholesky(matrix: Array, diagonal: Array | float = 0.0, offset: float = 0.0) -> Array:
    """The factor of a semidefinite `matrix` + diag(`diagonal`) + `offset`, with the least ridge that rounding needs."""
    deadline.check(0.5 * len(matrix) ** 3)  # before the copy, which takes long too
    entries = matrix.diagonal() + diagonal + offset
    entries = np.where(entries > 0, entries, EPS * entries.max(initial=0) or 1.0)
    for ridge in (1e-15, 1e-13, 1e-11, 1e-8, 1e-4):
        shifted = np.add(matrix, offset, order="C")
        np.fill_diagonal(shifted, entries * (1 + ridge))
        if (factor := cholesky(shifted, overwrite=True)) is not None:
            return factor
    raise np.linalg.LinAlgError("a matrix that should be positive semidefinite is not")


def cholesky_solve(factor: Array, right: Array) -> Array:
    """(LL')⁻¹ right."""
    return lapack.dpotrs(factor, right, lower=True)[0]


def forward_solve(factor: Array, right: Array, *, transposed: bool = False) -> Array:
    """L⁻¹ right, or L'⁻¹ right."""
    deadline.check(len(factor) * right.size)
    return lapack.dtrtrs(factor, right, lower=True, trans=transposed)[0]


def low_rank_factor(matrix: Array, tol: float = 1e-13) -> Array:
    """F of shape (n, rank) with FF' = `matrix` up to `tol` of its largest entry, by pivoted Cholesky."""
    factor, pivots, rank, _ = lapack.dpstrf(matrix.T, lower=True, tol=tol * max(matrix.diagonal().max(), 0.0))
    return np.tril(factor[:, :rank])[np.argsort(pivots)]
