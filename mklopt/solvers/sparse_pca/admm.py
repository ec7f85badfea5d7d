"""ADMM for the relaxation of sparse PCA."""

from dataclasses import dataclass
from itertools import count

import numpy as np

from mklopt.base.arrays import Array
from mklopt.base.spectra import ritz_pairs
from mklopt.base.water_level import water_level
from mklopt.formulations.sparse_pca import SparsePCA, SparsePCAPoint
from mklopt.solvers.contract import Candidate, Method, Run, Steps
from mklopt.solvers.methods.admm import balanced

SPARE = 6  # eigenvectors that are followed beyond those in use
POWER, FLOOR = 0.2, 1e-3  # d_i tends to (X_ii / max X_jj + FLOOR)^POWER: the best on noise, chains, stocks and genes
SHORTEST_STAGE, STAGE_GROWTH = 10, 0.3  # a metric holds for that many steps, or for that share of those so far


@dataclass(frozen=True)
class SparsePCAADMM(Method):
    """Split X = Y between the spectraplex {X ⪰ 0, tr X = 1} and the ball {Σ_(i≠j) |Y_ij| ≤ k - 1} (Ma, 2013).

        X ← the projection of Y + (S + U)/σ on the spectraplex
        Y ← the projection of V = θX + (1 - θ)Y - U/σ on the ball,   U ← σ (Y - V)

    All are (p, p). X has a low rank r, so only the leading eigenvectors are needed, and one Krylov step from the last
    ones finds them well enough: a step costs p²r. The projections are in the metric of X_ij / (d_i d_j), where d is
    small for the variables that X hardly uses. At ever longer intervals d and σ are chosen anew, and one exact
    eigendecomposition finds any vector that the Krylov steps have missed.

    Args:
        relaxation: θ, from 1 to about 1.4. Beyond that, steps can amplify the error of the inexact projection.
        steps_per_candidate: How many steps count as one iteration.
    """

    name = "admm"
    title = "ADMM"
    requires, needs = SparsePCA, "the relaxation of sparse PCA"

    relaxation: float = 1.3
    steps_per_candidate: int = 10

    def iterate(self, problem: SparsePCA, start: SparsePCAPoint, run: Run) -> Steps:
        stage, stage_end = _Stage.first(problem, start), float(SHORTEST_STAGE)
        for step in count(1):
            stage.project_on_spectraplex()
            stage.project_on_ball(self.relaxation)
            run.count("eigendecompositions")
            yield None if step % self.steps_per_candidate else stage.candidate()
            if step >= stage_end:
                stage, stage_end = stage.following(), step + max(SHORTEST_STAGE, STAGE_GROWTH * step)


class _Stage:
    """The steps under one metric, on scaled matrices: with D = dd', they are X/D, Y/D, D∘U/σ and D∘S/σ."""

    def __init__(self, problem: SparsePCA, Y: Array, U: Array, top: float, d: Array, sigma: float) -> None:
        self.problem, self.d, self.sigma, self.D = problem, d, sigma, np.outer(d, d)
        self.began_at = Y, U
        self.Y, self.U, self.S = Y / self.D, U * self.D / sigma, problem.S * self.D / sigma
        self.top, self.rho = top, float(np.abs(U).max())  # λ and ρ, the multipliers of the trace and of the budget
        self.rates = self.D**2 / sigma  # how fast each |Y_ij| falls as ρ rises
        self.basis: Array | None = None  # (p, a little more than r)

    @classmethod
    def first(cls, problem: SparsePCA, start: SparsePCAPoint) -> "_Stage":
        X, U = start.matrix, start.multiplier - np.diag(start.multiplier.diagonal())
        sigma = problem.k * (np.abs(np.triu(problem.S, 1)).max() or problem.scale) / 3  # about |U_ij| / |X_ij|
        return cls(problem, X, U, float(np.vdot(problem.S + U, X)), np.ones(len(X)), sigma)

    def following(self) -> "_Stage":
        """d moves halfway to its goal, and σ toward the balance of this stage's moves."""
        Y, U, usage = self.Y * self.D, self._multiplier(), self.X.diagonal() * self.d**2
        d = np.sqrt(self.d * (usage / usage.max() + FLOOR) ** POWER)
        D, (first_Y, first_U) = np.outer(d, d), self.began_at
        sigma = balanced(self.sigma, (U - first_U) * D, (Y - first_Y) / D)
        return _Stage(self.problem, Y, U, self.top, d, sigma)

    def project_on_spectraplex(self) -> None:
        """X is the positive part of Y + U + S - λ diag(d²)/σ. The change in λ that gives it trace 1 is to first order."""
        M = self.Y + self.U + self.S
        M[np.diag_indices_from(M)] -= self.top * self.d**2 / self.sigma
        values, vectors = ritz_pairs(M, self.basis)
        traces = self.d**2 @ vectors**2  # of each vv', unscaled
        shift = water_level(traces * values, traces**2, 1.0)
        self.top, values = self.top + self.sigma * shift, values - shift * traces
        order, rank = np.argsort(-values), np.count_nonzero(values > 0)
        self.basis = vectors[:, order[: rank + rank // 4 + SPARE]]
        root = self.basis[:, :rank] * np.sqrt(values[order[:rank]])
        self.X = root @ root.T

    def project_on_ball(self, relaxation: float) -> None:
        V = relaxation * self.X + (1 - relaxation) * self.Y - self.U
        sizes = np.abs(V) * self.D
        np.fill_diagonal(sizes, 0.0)
        self.rho = max(water_level(sizes, self.rates, self.problem.k - 1, guess=self.rho), 0.0)
        limits = self.rho / self.sigma * self.D
        self.U = -np.minimum(np.maximum(V, -limits), limits)
        np.fill_diagonal(self.U, 0.0)
        self.Y = V + self.U

    def candidate(self) -> Candidate:
        """X, or if that is better, X on the variables that Y links to others: small entries use up the budget too."""
        assert self.basis is not None
        problem, X, U = self.problem, self.X * self.D, self._multiplier()
        linked = np.count_nonzero(self.Y, axis=1) > 1
        options = [X * np.outer(linked, linked), X] if X.diagonal() @ linked > 0.5 else [X]
        values = [float(np.vdot(problem.S, problem.within_budget(option))) for option in options]
        dual = ritz_pairs(problem.S + U, self.d[:, None] * self.basis)[0][-1] + (problem.k - 1) * self.rho
        estimate = (dual - max(values)) / problem.gap_unit(max(values))
        return Candidate(matrix=options[np.argmax(values)], multiplier=U, estimate=estimate)

    def _multiplier(self) -> Array:
        return self.sigma * self.U / self.D
