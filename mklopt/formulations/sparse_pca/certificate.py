"""Repair a matrix X and a multiplier U to exact feasibility, and evaluate the bounds that they prove.

For any X ⪰ 0 with tr X = 1 and Σ |X_ij| ≤ k, and any symmetric U,

    tr(SX)  =  tr((S + U) X) - tr(UX)  ≤  λ_max(S + U) + k max |U_ij|.
"""

import numpy as np

from mklopt.base.arrays import EPS, Array
from mklopt.base.linalg import cholesky
from mklopt.base.spectra import eigenpairs, largest_eigenvalue, positive_part


def primal_half(S: Array, k: float, X: Array) -> float:
    """Make a symmetric X feasible in place, and return the lower bound tr(SX)."""
    support = np.flatnonzero(X.diagonal() > 0)
    if not len(support):  # nothing of X can be kept, so take the variable of largest variance
        support = S.diagonal().argmax(axis=0, keepdims=True)
    places = np.ix_(support, support)
    block = _semidefinite(X[places]) if X[places].trace() > 0 else np.ones((1, 1))
    block = within_budget(block, k)
    X[...] = 0
    X[places] = block
    # The trace, the budget and the cone are met only up to rounding, and meeting them exactly may cost this much.
    rounding = 4 * EPS * (len(support) + k) * np.abs(S[places]).max()
    return float(np.vdot(S[places], block) - rounding)


def dual_half(S: Array, k: float, U: Array) -> float:
    """Give a symmetric U its best diagonal in place, and return the upper bound. Every U is feasible.

    That diagonal is -ρ, where ρ is the largest of the other entries in magnitude.
    """
    p = len(S)
    if k == p:  # the constraint is idle, so no multiplier beats 0
        U[...] = 0
    np.fill_diagonal(U, 0)
    rho = max(U.max(), -U.min())
    shifted = S + U
    budget = (k - 1) * rho  # a diagonal of -ρ takes one ρ from the eigenvalue
    rounding = EPS * (8 + np.sqrt(p)) * (np.linalg.norm(shifted) + budget)
    value = largest_eigenvalue(shifted) + budget + rounding
    np.fill_diagonal(U, -rho)
    return value


def within_budget(X: Array, k: float) -> Array:
    """A semidefinite X scaled to trace 1, and mixed with its own diagonal until Σ |X_ij| ≤ k."""
    mixed = X / X.trace()
    np.fill_diagonal(mixed, 0)
    off_diagonal = np.abs(mixed).sum()
    if off_diagonal > k - 1:
        mixed *= (k - 1) / off_diagonal
    np.fill_diagonal(mixed, X.diagonal() / X.trace())
    return mixed


def _semidefinite(matrix: Array) -> Array:
    """The matrix if it is semidefinite up to rounding, else its positive part."""
    if cholesky(matrix + np.diag(4 * len(matrix) * EPS * matrix.diagonal())) is not None:
        return matrix
    return positive_part(*eigenpairs(matrix))
