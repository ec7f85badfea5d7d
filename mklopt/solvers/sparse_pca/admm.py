"""`ADMM` for the relaxation of sparse PCA."""

from dataclasses import KW_ONLY, dataclass
from typing import Self

import numpy as np

from mklopt.base.arrays import Array
from mklopt.base.spectra import ritz_pairs
from mklopt.base.water_level import water_level
from mklopt.formulations.sparse_pca import SparsePCAPoint
from mklopt.solvers.contract import Candidate, Run, Steps
from mklopt.solvers.methods import ADMM
from mklopt.solvers.sparse_pca.method import BudgetedVariance, SparsePCAMethod

SPARE = 6  # eigenvectors that are followed beyond those in use
POWER, FLOOR = 0.2, 1e-3  # d_i tends to (X_ii / max X_jj + FLOOR)^POWER: the best on noise, chains, stocks and genes


@dataclass(frozen=True)
class SparsePCAADMM(SparsePCAMethod, ADMM):
    """Split X = Z between the spectraplex {X ⪰ 0, tr X = 1} and the ball {Σ_(i≠j) |Z_ij| ≤ k - 1} (Ma, 2013).

    Both proximal maps are projections. X has a low rank r, so only the leading eigenvectors are needed, and one Krylov step
    from the last ones finds them well enough: a step costs p²r. Each stage begins with an exact eigendecomposition, which
    finds any vector that those steps have missed. The scales are d_i d_j, where d is small for the variables that X
    hardly uses. The arguments not listed here are those of `ADMM`.

    Args:
        relaxation: θ, from 1 to about 1.4. Beyond that, steps can amplify the error of the inexact projection.
    """

    relaxation: float = 1.3
    steps_per_candidate: int = 10
    _: KW_ONLY
    stage_growth: float = 0.3
    balances_whole_stage: bool = True

    name = "admm"
    title = "ADMM"

    def iterate(self, problem: BudgetedVariance, start: SparsePCAPoint, run: Run) -> Steps:
        X, U = start.matrix, start.multiplier - np.diag(start.multiplier.diagonal())
        penalty = problem.k * (np.abs(np.triu(problem.S, 1)).max() or problem.scale) / 3  # about |U_ij| / |X_ij|
        multipliers = float(np.vdot(problem.S + U, X)), float(np.abs(U).max())
        # The certificate's U has the opposite sign to the multiplier of X = Z.
        return self.alternate(_Stage(problem, np.ones(X.shape), penalty, *multipliers, run), X, -U)


class _Stage:
    """The two projections, on scaled matrices. Each remembers the multiplier of its constraint, as a warm start."""

    def __init__(
        self, problem: BudgetedVariance, scales: Array, penalty: float, of_trace: float, of_budget: float, run: Run
    ) -> None:
        self.problem, self.scales, self.penalty, self.run = problem, scales, penalty, run
        self.of_trace, self.of_budget = of_trace, of_budget
        self.d = np.sqrt(scales.diagonal())
        self.S = problem.S * scales / penalty
        self.rates = scales**2 / penalty  # how fast each |Z_ij| falls as the budget's multiplier rises
        self.basis: Array | None = None  # (p, a little more than r)

    def prox_f(self, target: Array) -> Array:
        """The positive part of target + S - λ diag(d²) / ρ. The change in λ that gives it the trace 1 is to first order."""
        self.run.count("eigendecompositions")
        M = target + self.S
        M[np.diag_indices_from(M)] -= self.of_trace * self.d**2 / self.penalty
        values, vectors = ritz_pairs(M, self.basis)
        traces = self.d**2 @ vectors**2  # of each vv', unscaled
        shift = water_level(traces * values, traces**2, 1.0)
        self.of_trace += self.penalty * shift
        values = values - shift * traces
        order, rank = np.argsort(-values), np.count_nonzero(values > 0)
        self.basis = vectors[:, order[: rank + rank // 4 + SPARE]]
        root = self.basis[:, :rank] * np.sqrt(values[order[:rank]])
        return root @ root.T

    def prox_g(self, target: Array) -> Array:
        """A soft threshold off the diagonal, at the level that meets the budget."""
        sizes = np.abs(target) * self.scales
        np.fill_diagonal(sizes, 0.0)
        self.of_budget = max(water_level(sizes, self.rates, self.problem.k - 1, guess=self.of_budget), 0.0)
        limits = self.of_budget / self.penalty * self.scales
        cut = np.minimum(np.maximum(target, -limits), limits)
        np.fill_diagonal(cut, 0.0)
        return target - cut

    def candidate(self, x: Array, z: Array, u: Array) -> Candidate:
        """X, or if that is better, X on the variables that Z links to others: small entries use up the budget too."""
        assert self.basis is not None
        problem, X, U = self.problem, x * self.scales, -self.penalty * u / self.scales
        is_linked = np.count_nonzero(z, axis=1) > 1
        options = [X * np.outer(is_linked, is_linked), X] if X.diagonal() @ is_linked > 0.5 else [X]
        values = [float(np.vdot(problem.S, problem.within_budget(option))) for option in options]
        top_eigenvalue = ritz_pairs(problem.S + U, self.d[:, None] * self.basis)[0][-1]
        dual = top_eigenvalue + (problem.k - 1) * self.of_budget
        estimate = (dual - max(values)) / problem.gap_unit(max(values))
        return Candidate(matrix=options[np.argmax(values)], multiplier=U, estimate=estimate)

    def next_scales(self, x: Array) -> Array:
        """d moves halfway to its goal, in logarithms."""
        usage = x.diagonal() * self.d**2
        d = np.sqrt(self.d * (usage / usage.max() + FLOOR) ** POWER)
        return np.outer(d, d)

    def rescaled(self, scales: Array, penalty: float) -> Self:
        return type(self)(self.problem, scales, penalty, self.of_trace, self.of_budget, self.run)
