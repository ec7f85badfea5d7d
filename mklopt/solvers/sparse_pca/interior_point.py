"""A primal-dual interior-point method for the relaxation of sparse PCA."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from mklopt.base.arrays import Array
from mklopt.base.linalg import cholesky_solve, ridged_cholesky
from mklopt.base.memory import too_large
from mklopt.base.spectra import largest_eigenvalue
from mklopt.formulations.sparse_pca import SparsePCA, SparsePCAPoint
from mklopt.solvers.contract import Candidate, Method, Run, Steps
from mklopt.solvers.methods.cones import MatrixPair, reach

INSIDE = 0.98  # the share of the way to the boundary that a step goes


@dataclass(frozen=True)
class SparsePCAInteriorPoint(Method):
    """Mehrotra's predictor and corrector on the dual, in y = (λ, ρ, u) with u the p(p-1)/2 entries above U's diagonal:

        min  λ + (k - 1) ρ   over   M = λI - S - U ⪰ 0   and   g = (ρ - u, ρ + u, ρ) ≥ 0.

    The multiplier of M is the primal X, and that of g is z. A step factorises a matrix of the order of y, at a cost of
    p⁶/24, so this is for small problems. It takes no warm start.
    """

    name = "interior-point"
    title = "primal-dual interior point"
    requires, needs = SparsePCA, "the relaxation of sparse PCA"

    def refusal(self, problem: SparsePCA) -> str | None:
        return too_large(24.0 * (len(problem) ** 2 / 2) ** 2)

    def iterate(self, problem: SparsePCA, start: SparsePCAPoint, run: Run) -> Steps:
        dual, p = _Dual(problem), len(problem)
        y = np.concatenate([[largest_eigenvalue(problem.S) + problem.scale, problem.scale], np.zeros(len(dual.i))])
        X, z = np.eye(p) / p, np.full(2 * len(dual.i) + 1, problem.k / (2 * len(dual.i) + 1))
        while True:
            try:
                pair, g = MatrixPair(dual.matrix(y) - problem.S, X), dual.slacks(y)
                factor = ridged_cholesky(dual.normal_matrix(pair, z / g))
            except np.linalg.LinAlgError:
                return
            run.count("factorisations")
            dy, dX, dz = _predict_and_correct(dual, pair, g, z, factor)
            y, X, z = y + dy, X + dX, z + dz
            yield Candidate(matrix=X, multiplier=-dual.matrix(y))  # `certify` sets the diagonal


class _Dual:
    """The linear maps from y to M + S and to g, and their adjoints."""

    def __init__(self, problem: SparsePCA) -> None:
        self.p, (self.i, self.j) = len(problem), np.triu_indices(len(problem), 1)
        self.costs = np.concatenate([[1.0, problem.k - 1], np.zeros(len(self.i))])

    def matrix(self, y: Array) -> Array:
        matrix = y[0] * np.eye(self.p)
        matrix[self.i, self.j] = matrix[self.j, self.i] = -y[2:]
        return matrix

    def slacks(self, y: Array) -> Array:
        return np.concatenate([y[1] - y[2:], y[1] + y[2:], y[1:2]])

    def adjoint(self, X: Array, z: Array) -> Array:
        upper, lower = z[:-1].reshape(2, -1)
        return np.concatenate([[X.trace(), z.sum()], lower - upper - X[self.i, self.j] - X[self.j, self.i]])

    def normal_matrix(self, pair: MatrixPair, ratios: Array) -> Array:
        """The map from dy to the adjoint of (M⁻¹ dM X, ratios ∘ dg)."""
        W, X, i, j = pair.X_inverse, pair.Z, self.i, self.j
        normal = np.empty((len(i) + 2,) * 2)
        for row in range(self.p - 1):
            half = W[row, i] * X[row + 1 :, j] + W[row, j] * X[row + 1 :, i]
            normal[2 + np.flatnonzero(i == row), 2:] = half + X[row, i] * W[row + 1 :, j] + X[row, j] * W[row + 1 :, i]
        normal[0] = normal[:, 0] = self.adjoint(W @ X, 0 * ratios)
        normal[1] = normal[:, 1] = self.adjoint(0 * X, ratios)
        own = np.arange(2, len(normal))
        normal[own, own] += ratios[:-1].reshape(2, -1).sum(axis=0)
        return normal


class _Direction(NamedTuple):
    dy: Array
    dM: Array
    dg: Array
    dX: Array
    dz: Array
    s: float  # the step length for y, M and g
    t: float  # and for X and z


def _predict_and_correct(
    dual: _Dual, pair: MatrixPair, g: Array, z: Array, factor: Array
) -> tuple[Array, Array, Array]:
    """The changes of y, X and z, already cut to their step lengths."""
    M, X = pair.X, pair.Z

    def direction(X_target: Array, z_target: Array) -> _Direction:
        dy = cholesky_solve(factor, dual.adjoint(X_target, z_target) - dual.costs)
        dM, dg = dual.matrix(dy), dual.slacks(dy)
        dX, dz = pair.multiplier_change(dM, X_target), z_target - z - z / g * dg
        M_reach, X_reach = pair.reach(dM, dX)
        s, t = min(M_reach, reach(g, dg)), min(X_reach, reach(z, dz))
        return _Direction(dy, dM, dg, dX, dz, min(1, INSIDE * s), min(1, INSIDE * t))

    gap = np.vdot(M, X) + g @ z
    _, dM, dg, dX, dz, s, t = direction(0 * X, 0 * z)
    predicted = np.vdot(M + s * dM, X + t * dX) + (g + s * dg) @ (z + t * dz)
    mu = float((predicted / gap) ** 2 * gap / (dual.p + len(g)))
    step = direction(pair.target(mu, dM, dX), (mu - dg * dz) / g)
    return step.s * step.dy, step.t * step.dX, step.t * step.dz
