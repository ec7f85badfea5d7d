"""The relaxation as CVXPY models. The diagonal of X is non-negative, so only the pairs i < j need absolute values."""

import numpy as np

from mklopt.base.arrays import Array
from mklopt.formulations.problem import ConicModel, Parts


def model(S: Array, k: float, side: str) -> ConicModel:
    import cvxpy as cp

    p, pairs = len(S), np.triu_indices(len(S), 1)
    if side == "dual":
        U, top, rho = cp.Variable((p, p), symmetric=True), cp.Variable(), cp.Variable()
        cone = top * np.eye(p) - S - U >> 0
        problem = cp.Problem(cp.Minimize(top + k * rho), [cone, rho >= U, -rho <= U])
        return ConicModel(problem, lambda: [{"matrix": cone.dual_value, "multiplier": U.value}])

    X = cp.Variable((p, p), symmetric=True)
    cone = X >> 0
    sparsity = [2 * cp.norm1(X[pairs]) <= k - 1] if p > 1 else []

    def read() -> list[Parts]:
        # Off the diagonal, the cone's multiplier is -(S + U). The budget's multiplier is the bound ρ on U.
        rho = max(float(sparsity[0].dual_value), 0.0) if sparsity else 0.0
        U = -np.reshape(cone.dual_value, (p, p)) - S
        return [{"matrix": X.value, "multiplier": each} for each in (np.clip(U, -rho, rho), U)]

    return ConicModel(cp.Problem(cp.Maximize(cp.sum(cp.multiply(S, X))), [cone, cp.trace(X) == 1, *sparsity]), read)
