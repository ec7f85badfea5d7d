"""`Mehrotra` on the dual of the relaxation of sparse PCA."""

from dataclasses import KW_ONLY, dataclass
from typing import NamedTuple, Self

import numpy as np

from mklopt.base.arrays import Array
from mklopt.base.linalg import cholesky_solve, ridged_cholesky
from mklopt.base.memory import too_large
from mklopt.base.spectra import largest_eigenvalue
from mklopt.formulations.sparse_pca import SparsePCAPoint
from mklopt.solvers.contract import Candidate, Run, Steps, Work
from mklopt.solvers.methods import Mehrotra
from mklopt.solvers.methods.cones import MatrixPair, largest_step
from mklopt.solvers.methods.mehrotra import CentralPath, Correction, Lengths
from mklopt.solvers.sparse_pca.method import BudgetedVariance, SparsePCAMethod


@dataclass(frozen=True)
class SparsePCAInteriorPoint(SparsePCAMethod, Mehrotra):
    """Follow the central path of the dual, in y = (λ, ρ, u) with u the p(p-1)/2 entries above U's diagonal:

        min  λ + (k - 1) ρ   over   M = λI - S - U ⪰ 0   and   g = (ρ - u, ρ + u, ρ) ≥ 0.

    The multiplier of M is the primal X, and that of g is z. A step factorises a matrix of the order of y, at a cost of
    p⁶/24, so this is for small problems. It takes no warm start. Its arguments are those of `Mehrotra`.
    """

    _: KW_ONLY
    least_fraction: float = 0.98
    most_fraction: float = 0.98
    separate_lengths: bool = True
    shortest_step: float = 0.0

    name = "interior-point"
    title = "Mehrotra predictor-corrector"

    def refusal(self, problem: BudgetedVariance) -> str | None:
        return too_large(24.0 * (problem.S.size / 2) ** 2)

    def iterate(self, problem: BudgetedVariance, start: SparsePCAPoint, run: Run) -> Steps:
        dual = _Dual(problem)
        inequalities = 2 * len(dual.i) + 1
        y = np.concatenate([[largest_eigenvalue(problem.S) + problem.scale, problem.scale], np.zeros(len(dual.i))])
        X, z = np.eye(dual.p) / dual.p, np.full(inequalities, problem.k / inequalities)
        yield from self.follow(_Point(dual, y, X, z, run))


class _Dual:
    """The linear maps from y to M + S and to g, and their adjoints."""

    def __init__(self, problem: BudgetedVariance) -> None:
        self.S, self.p = problem.S, len(problem.S)
        self.i, self.j = np.triu_indices(self.p, 1)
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
        """The map from dy to the adjoint of (M⁻¹ dM X, ratios ∘ dg).

        With W = M⁻¹, the entry for u_ab and u_ij is W_ai X_bj + W_aj X_bi + X_ai W_bj + X_aj W_bi.
        """
        W, X = pair.X_inverse, pair.Z  # The pair calls its slack X, and its multiplier Z.
        i, j = self.i, self.j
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
    y: Array
    M: Array
    g: Array
    X: Array
    z: Array


class _Point(CentralPath[_Direction]):
    def __init__(self, dual: _Dual, y: Array, X: Array, z: Array, run: Run) -> None:
        self.dual, self.y, self.X, self.z, self.run = dual, y, X, z, run
        self.M, self.g = dual.matrix(y) - dual.S, dual.slacks(y)

    @property
    def mu(self) -> float:
        return self._mean_product(self.M, self.X, self.g, self.z)

    def factorise(self) -> Work[None]:
        yield None
        self.pair = MatrixPair(self.M, self.X)
        self.factor = ridged_cholesky(self.dual.normal_matrix(self.pair, self.z / self.g))
        self.run.count("factorisations")

    def direction(self, mu: float, correction: Correction[_Direction] | None) -> Work[_Direction]:
        yield from ()  # It is quick, and needs no heartbeat.
        dual, pair, g, z = self.dual, self.pair, self.g, self.z
        if correction is None:
            X_target, z_target = pair.target(mu), mu / g
        else:
            predictor, _, weight = correction
            X_target = pair.target(mu, weight * predictor.M, predictor.X)
            z_target = (mu - weight * predictor.g * predictor.z) / g
        dy = cholesky_solve(self.factor, dual.adjoint(X_target, z_target) - dual.costs)
        dM, dg = dual.matrix(dy), dual.slacks(dy)
        return _Direction(dy, dM, dg, pair.multiplier_change(dM, X_target), z_target - z - z / g * dg)

    def largest_steps(self, direction: _Direction) -> Lengths:
        for_M, for_X = self.pair.largest_steps(direction.M, direction.X)
        return Lengths(min(for_M, largest_step(self.g, direction.g)), min(for_X, largest_step(self.z, direction.z)))

    def mu_after(self, direction: _Direction, lengths: Lengths) -> float:
        M, g = self.M + lengths.slacks * direction.M, self.g + lengths.slacks * direction.g
        X, z = self.X + lengths.multipliers * direction.X, self.z + lengths.multipliers * direction.z
        return self._mean_product(M, X, g, z)

    def moved(self, direction: _Direction, lengths: Lengths) -> Self:
        X, z = self.X + lengths.multipliers * direction.X, self.z + lengths.multipliers * direction.z
        return type(self)(self.dual, self.y + lengths.slacks * direction.y, X, z, self.run)

    def candidate(self) -> Candidate:
        return Candidate(matrix=self.X, multiplier=-self.dual.matrix(self.y))  # `certify` sets the diagonal

    @staticmethod
    def _mean_product(M: Array, X: Array, g: Array, z: Array) -> float:
        return float(np.vdot(M, X) + g @ z) / (len(M) + len(g))
