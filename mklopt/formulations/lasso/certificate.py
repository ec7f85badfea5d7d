"""Scale a residual r into the dual's feasible set ‖A'r‖∞ ≤ λ, and bound the rounding errors of both objectives.

Throughout, `lengths` holds the norms ‖A_j‖ of the columns.
"""

import numpy as np

from mklopt.base.arrays import EPS, Array
from mklopt.base.jit import compiled


def best_multiple(b: Array, residual: Array, correlations: Array, penalty: float, lengths: Array) -> float:
    """The θ that maximises b'(θr) - ½‖θr‖² and keeps θr feasible. `correlations` is A'r."""
    squared_norm = float(residual @ residual)
    if not squared_norm > 0:
        return 0.0
    unconstrained = float(b @ residual) / squared_norm
    largest_correlation = _largest(correlations, 5 * EPS * squared_norm**0.5, lengths)
    limit = penalty / largest_correlation if largest_correlation > 0 else np.inf
    return min(max(unconstrained, -limit), limit)


@compiled
def _largest(correlations: Array, error: float, lengths: Array) -> float:
    """The most that any |A_j'r| can be, if each is off by `error` times its column's length."""
    largest = 0.0
    for j in range(len(lengths)):
        most = abs(correlations[j]) + error * lengths[j]
        if np.isnan(most):  # after an overflow
            return np.inf
        largest = max(largest, most)
    return largest


def rounding_of_primal(value: float, coef: Array, misfit: Array, lengths: Array) -> float:
    """How far the computed `value` of ½‖b - Ax‖² + λ‖x‖₁ may be too low. `misfit` is the computed b - Ax."""
    norm, terms = float(misfit @ misfit) ** 0.5, float(lengths @ np.abs(coef))
    error = EPS * (norm + (2 + np.count_nonzero(coef != 0) ** 0.5) * terms)  # the length of the misfit's error
    return error * (norm + error / 2) + 8 * EPS * value


def rounding_of_dual(b: Array, residual: Array) -> float:
    """How far the computed b'r - ½‖r‖² may be too high, by the rounding of its terms."""
    return float(4 * EPS * np.abs(residual) @ (np.abs(b) + np.abs(residual)))
