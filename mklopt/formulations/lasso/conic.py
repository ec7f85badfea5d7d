"""Both sides of the Lasso as CVXPY models."""

from typing import Any

import numpy as np

from mklopt.base.arrays import Array
from mklopt.formulations.problem import ConicModel, Parts


def model(A: Any, b: Array, penalty: float, norms: Array, side: str) -> ConicModel:
    """Both sides see columns and a response of unit norm: x_j = ‖b‖ u_j / ‖A_j‖, and r = ‖b‖ v. `norms` holds ‖A_j‖."""
    import cvxpy as cp

    size = float(np.linalg.norm(b)) or 1.0
    A, b = A * (1 / norms), b / size
    limits = penalty / norms / size  # the penalty on each u_j
    v: Any = cp.Variable(len(b), name="residual")
    if side == "dual":
        upper, lower = A.T @ v <= limits, A.T @ v >= -limits
        problem = cp.Problem(cp.Maximize(size**2 * (b @ v - cp.sum_squares(v) / 2)), [upper, lower])
    else:
        u: Any = cp.Variable(len(norms), name="coef")
        objective = cp.sum_squares(v) / 2 + limits @ cp.abs(u)
        fit = v == b - A @ u
        problem = cp.Problem(cp.Minimize(size**2 * objective), [fit])

    def read() -> list[Parts]:
        scaled = np.subtract(upper.dual_value, lower.dual_value) / size**2 if side == "dual" else u.value
        coef, residual = size * scaled / norms, size * v.value
        # An interior point has no zeros, so drop each coefficient that is smaller than the slack of its constraint.
        slacks = limits - np.abs(v.value @ A)
        rounded = np.where(np.abs(scaled) > slacks, coef, 0.0)
        readings: list[Parts] = [{"coef": rounded, "residual": residual}, {"coef": coef, "residual": residual}]
        if side != "dual":  # a solver that writes ‖v‖² as a cone knows the multiplier far better than v
            readings.append({"coef": rounded, "residual": -fit.dual_value / size})
        return readings

    return ConicModel(problem, read)
