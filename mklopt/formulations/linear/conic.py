"""`LinearMKL` as a second-order cone program, with a cone for each feature."""

from typing import Any

import numpy as np

from mklopt.base.arrays import Array
from mklopt.formulations.kernel import Loss
from mklopt.formulations.kernel.conic_parts import dual_loss, primal_loss
from mklopt.formulations.problem import ConicModel, Parts


def model(X: Any, loss: Loss, side: str) -> ConicModel:
    import cvxpy as cp

    if side == "primal":
        W, total = cp.Variable((X.shape[1], loss.shape[1])), cp.Variable()
        part = primal_loss(loss, X @ W)
        budget = cp.sum(cp.norm(W, 2, axis=1)) <= total
        problem = cp.Problem(cp.Minimize(cp.square(total) / 2 + part.term), [budget, *part.constraints])
        return ConicModel(problem, lambda: _readings(X, loss, np.asarray(W.value), part.read_a()))
    (a, part), level = dual_loss(loss), cp.Variable()
    cones = cp.SOC(level * np.ones(X.shape[1]), X.T @ a, axis=1)
    problem = cp.Problem(cp.Maximize(part.term - cp.square(level) / 2), [cones, *part.constraints])
    return ConicModel(problem, lambda: _readings(X, loss, -cones.dual_value[1].reshape(X.shape[1], -1), part.read_a()))


def _readings(X: Any, loss: Loss, W: Array, a: Array) -> list[Parts]:
    """An interior point has no zeros: first drop each feature whose cone has more slack than the feature has weight."""
    sizes = np.linalg.norm(W, axis=1)
    correlations = np.linalg.norm(X.T @ a, axis=1)
    slacks = correlations.max() - correlations
    kept = sizes * correlations.max() >= slacks * sizes.max()
    return [{"coef": coef, "alpha": loss.alpha(a)} for coef in (W * kept[:, None], W)]
