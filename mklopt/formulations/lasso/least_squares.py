"""The lower bound when there is no penalty: half the squared distance from b to the range of A.

The dual's constraint A'r = 0 can't be met in floating point. But with P the projection on the range, any x and
ρ = b - Ax give the optimum as ½‖ρ‖² - ½‖Pρ‖², and ‖Pρ‖ ≤ ‖A'ρ‖ / σ_min. So a small singular value weakens the bound. It
is never dropped, since the direction that goes with it may fit all of b.
"""

from fractions import Fraction
from typing import NamedTuple

import numpy as np
from scipy.linalg import qr, solve_triangular, svdvals

from mklopt.base import deadline
from mklopt.base.arrays import EPS, Array

DEPENDENT = 1e-11  # a column is tested for dependence if the others leave less than this share of it
SIMPLE = 10_000  # the largest denominator in a dependence that is looked for


class LeastSquares(NamedTuple):
    residual: Array  # the part of b that is orthogonal to A, up to rounding
    bound: float  # on the optimum, from below


def least_squares(A: Array, b: Array) -> LeastSquares:
    deadline.check(15.0 * A.size * min(A.shape))
    rows = A.any(axis=1)  # no x reaches the others
    residual, fixed = np.where(rows, 0.0, b), float(b[~rows] @ b[~rows]) / 2
    bound = 0.0
    if rows.any():
        residual[rows], bound = _distance(A[np.ix_(rows, A.any(axis=0))], b[rows])
    return LeastSquares(residual, (fixed + bound) * (1 - 8 * EPS))


def _distance(A: Array, b: Array) -> tuple[Array, float]:
    """The residual and the bound, for an A with no row or column of zeros."""
    A = A / np.ldexp(1.0, np.frexp(np.linalg.norm(A, axis=0))[1])  # powers of two, so that the range stays exactly
    Q, R, order = qr(A, mode="economic", pivoting=True)
    rank = int(np.count_nonzero(np.abs(R.diagonal()) > DEPENDENT))
    if rank == len(A):
        return np.zeros(len(b)), 0.0
    kept, others = A[:, order[:rank]], A[:, order[rank:]]  # independent columns, and the rest
    Q, triangle = Q[:, :rank], R[:rank, :rank]
    x, residual = np.zeros(rank), b
    for _ in range(2):  # the second pass removes the rounding of the first
        along = residual @ Q
        x = x + solve_triangular(triangle, along)
        residual = residual - Q @ along
    if not _are_combinations(others, kept, solve_triangular(triangle, R[:rank, rank:])):
        return residual, 0.0
    accuracy = EPS * (4 + np.sqrt(rank))
    least = svdvals(triangle)[-1] - accuracy * np.sqrt(rank)  # σ_min, from below
    length = np.linalg.norm(residual)
    in_range = (np.linalg.norm(residual @ kept) + accuracy * np.sqrt(rank) * length) / max(least, 1e-100)
    # The residual is that of x only up to this distance, which may lie outside the range.
    missed = np.linalg.norm(b - kept @ x - residual) + accuracy * (np.linalg.norm(b) + np.abs(x).sum())
    outside_range = np.sqrt(max(length**2 - in_range**2, 0.0))
    return residual, max(outside_range - missed, 0.0) ** 2 / 2


def _are_combinations(columns: Array, of: Array, coefficients: Array) -> bool:
    """Whether each column is exactly a combination of the others, as a repeated one or the last of a one-hot code is."""
    for column, own in zip(columns.T, coefficients.T, strict=True):
        used = np.flatnonzero(np.abs(own) > 1e-9)
        shares = [Fraction(share).limit_denominator(SIMPLE) for share in own[used]]
        for *terms, total in np.unique(np.column_stack([of[:, used], column]), axis=0).tolist():
            if sum(share * Fraction(term) for share, term in zip(shares, terms, strict=True)) != total:
                return False
    return True
