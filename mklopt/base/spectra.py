"""A few eigenvalues from one end of a symmetric matrix's spectrum, and bounds on them that can be trusted."""

import numpy as np
from scipy.linalg import lapack

from mklopt.base import deadline
from mklopt.base.arrays import EPS, Array, compressed
from mklopt.base.linalg import cholesky

LANCZOS_FROM = 300  # the order from which Lanczos beats LAPACK
# The time of all eigenpairs and of a few, as flops of a matrix product over n³.
ALL_PAIRS, FEW_PAIRS = 12.0, 7.0


def eigenpairs(matrix: Array) -> tuple[Array, Array]:
    """All eigenvalues, ascending, and their vectors as columns."""
    deadline.check(ALL_PAIRS * len(matrix) ** 3)
    values, vectors, info = lapack.dsyevd(matrix.T)
    if info:
        raise np.linalg.LinAlgError("an eigendecomposition did not converge")
    return values, vectors


def positive_root(values: Array, vectors: Array) -> Array:
    """F such that FF' is the matrix with these eigenpairs, less those that are negative."""
    return vectors[:, values > 0] * np.sqrt(values[values > 0])


def positive_part(values: Array, vectors: Array) -> Array:
    root = positive_root(values, vectors)
    return root @ root.T


def lowest_eigenpairs(matrix: Array, count: int) -> tuple[Array, Array]:
    """The `count` least eigenvalues, ascending, and their vectors as columns."""
    count = min(count, len(matrix))
    deadline.check(FEW_PAIRS * len(matrix) ** 3)
    values, vectors, found, _, info = lapack.dsyevr(matrix.T, range="I", iu=count)
    if info or found < count or not np.isfinite(vectors).all():  # a tight cluster can defeat the partial method
        values, vectors = eigenpairs(matrix)
    return values[:count], vectors[:, :count]


def least_eigenvalue(matrix: Array) -> float:
    deadline.check(FEW_PAIRS * len(matrix) ** 3)
    values, _, found, _, info = lapack.dsyevr(matrix.T, compute_v=False, range="I", iu=1)
    return float(values[0] if found and not info else eigenpairs(matrix)[0][0])


def leading_eigenpairs(matrix: Array, count: int, tol: float) -> tuple[Array, Array]:
    """The `count` largest eigenvalues, descending, and their vectors. A large matrix's may be low by the share `tol`."""
    if len(matrix) >= LANCZOS_FROM and (found := _lanczos(matrix, count, tol)) is not None:
        return found
    values, vectors = lowest_eigenpairs(-matrix, count)
    return -values, vectors


def ritz_pairs(matrix: Array, basis: Array | None) -> tuple[Array, Array]:
    """Approximate eigenpairs, ascending, from the span of `basis` and its image. With no basis, or a wide one, all."""
    if basis is None or 3 * basis.shape[1] > len(matrix):
        return eigenpairs(matrix)
    reflectors, scales, _, _ = lapack.dgeqrf(np.hstack([basis, matrix @ basis]))
    Q = lapack.dorgqr(reflectors, scales)[0]
    values, vectors = eigenpairs(Q.T @ (matrix @ Q))
    return values, Q @ vectors


def largest_eigenvalue(matrix: Array) -> float:
    """λ_max from LAPACK, or a value from Lanczos, raised by its rounding, that a Cholesky factor confirms."""
    negated = -matrix
    if len(matrix) >= LANCZOS_FROM and (found := _lanczos(matrix, 1, 1e-12)) is not None:
        bound = found[0][0] + 10 * len(matrix) * EPS * abs(found[0][0])
        negated[np.diag_indices_from(negated)] += bound
        if cholesky(negated, overwrite=True) is not None:
            return float(bound)
        negated = -matrix
    return -least_eigenvalue(negated)


def _lanczos(matrix: Array, count: int, tol: float) -> tuple[Array, Array] | None:
    from scipy.sparse.linalg import ArpackError, eigsh

    operator = compressed(matrix) if 5 * np.count_nonzero(matrix != 0) < matrix.size else matrix
    start = np.random.default_rng(0).normal(size=len(matrix))
    try:
        values, vectors = eigsh(operator, count, which="LA", v0=start, ncv=2 * count + 30, maxiter=15, tol=tol)
    except ArpackError:
        return None
    return values[::-1], vectors[:, ::-1]
