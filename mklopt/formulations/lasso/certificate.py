"""Scale a residual r into the dual's feasible set ‖A'r‖∞ ≤ λ, and bound the rounding errors of both objectives.

Throughout, `lengths` holds the norms ‖A_j‖ of the columns.
"""

import numpy as np

from mklopt.base.arrays import EPS, Array


def best_multiple(b: Array, residual: Array, correlations: Array, penalty: float, lengths: Array) -> float:
    """The θ that maximises b'(θr) - ½‖θr‖² and keeps θr feasible. `correlations` is A'r."""
    squared_norm = float(residual @ residual)
    if not squared_norm > 0:
        return 0.0
    unconstrained = float(b @ residual) / squared_norm
    rounding_errors = 5 * EPS * np.sqrt(squared_norm) * lengths  # of A'r
    largest_correlation = (np.abs(correlations) + rounding_errors).max()
    limit = penalty / largest_correlation if largest_correlation > 0 else np.inf
    return min(max(unconstrained, -limit), limit)


def rounding_of_primal(value: float, coef: Array, misfit: Array, lengths: Array) -> float:
    """How far the computed `value` of ½‖b - Ax‖² + λ‖x‖₁ may be too low. `misfit` is the computed b - Ax."""
    norm = np.linalg.norm(misfit)
    error = EPS * (
        norm + (2 + np.sqrt(np.count_nonzero(coef))) * lengths @ np.abs(coef)
    )  # the length of misfit's error
    return error * (norm + error / 2) + 8 * EPS * value


def rounding_of_dual(b: Array, residual: Array) -> float:
    """How far the computed b'r - ½‖r‖² may be too high, by the rounding of its terms."""
    return float(4 * EPS * np.abs(residual) @ (np.abs(b) + np.abs(residual)))
