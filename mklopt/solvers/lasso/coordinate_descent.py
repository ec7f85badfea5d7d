"""Coordinate descent for the Lasso, on a working set of features."""

from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np

from mklopt.base import deadline
from mklopt.base.arrays import Array, Indices, dense
from mklopt.base.jit import compiled
from mklopt.base.linalg import cholesky_solve, ridged_cholesky
from mklopt.base.triangular import LEAST_PIVOT
from mklopt.formulations.lasso import LassoPoint
from mklopt.solvers.contract import Candidate, Run, Steps, Work
from mklopt.solvers.lasso.loops import descend
from mklopt.solvers.lasso.method import LassoMethod, PenalisedSquares
from mklopt.solvers.methods import WorkingSetRule
from mklopt.solvers.methods.working_set import Prices, leading

BUDGET = 5e8  # flops between two candidates
MOST_POLISHED = 1000  # non-zeros
SMALL_GAP = 1e-3  # below this, a gap that stops falling is put down to rounding


@dataclass(frozen=True)
class LassoCoordinateDescent(LassoMethod):
    """Minimise over one coefficient at a time (Fu, 1998; Friedman et al., 2007):

        x_j ← soft threshold of x_j + A_j'r / ‖A_j‖² by λ / ‖A_j‖²,     r = b - Ax

    It runs on the Gram matrix of a working set: the support, and the features whose |A_j'r| is closest to λ or past it.

    Args:
        largest_set: The most features in a working set. Its Gram matrix is stored.
        pricing: How many features enter the set at once.
    """

    largest_set: int = 3000
    _: KW_ONLY
    pricing: WorkingSetRule = WorkingSetRule(fewest=40, growth=0.5)

    name = "block-coordinate"
    title = "coordinate descent"

    def iterate(self, problem: PenalisedSquares, start: LassoPoint, run: Run) -> Steps:
        rule = _LimitedRule(fewest=self.pricing.fewest, growth=self.pricing.growth, largest=self.largest_set)
        return rule.solve(_SomeFeatures(problem, start.coef.copy(), run))


@dataclass(frozen=True, kw_only=True)
class _LimitedRule(WorkingSetRule):
    """A support that doesn't fit competes for the places. Those of it that are left out keep their values."""

    largest: int

    def room(self, kept: int) -> int:
        return min(super().room(kept), self.largest - kept)

    def members(self, prices: Prices) -> Indices:
        if len(prices.kept) + self.fewest <= self.largest:
            return super().members(prices)
        return np.sort(leading(prices.scores, np.arange(len(prices.scores)), self.largest))


class _SomeFeatures:
    """The iterate x, with its residual, its correlations A'r and its gap as of the last pricing."""

    def __init__(self, problem: PenalisedSquares, x: Array, run: Run) -> None:
        self.problem, self.x, self.run = problem, x, run
        self.least_gap, self.is_stuck = np.inf, False

    def price(self) -> Work[Prices | None]:
        if self.is_stuck:
            return None
        problem, x = self.problem, self.x
        self.residual = problem.residual_of(x)
        self.correlations = self.residual @ problem.A
        self.gap = problem.relative_gap(x, self.residual, self.correlations)
        yield Candidate(coef=x.copy(), residual=self.residual, estimate=self.gap)
        return Prices(*_violations(x, self.correlations, problem.penalty, problem.column_norms))

    def solve_on(self, members: Indices) -> Work[None]:
        problem, x, penalty = self.problem, self.x, self.problem.penalty
        gram, z = _gram(problem.A[:, members]), x[members]
        if penalty == 0:  # Nothing would stop a step along a null direction, so a proximal term keeps it short.
            gram[np.diag_indices_from(gram)] *= 1 + 2 * LEAST_PIVOT
        tol = _accuracy(self.gap, self.run.tol) * (penalty or np.abs(self.correlations).max())
        descend(gram, self.correlations[members] + gram @ z, np.full(len(z), penalty), z, tol, BUDGET)
        self.is_stuck = np.array_equal(z, x[members])
        is_at_rounding = self.is_stuck or self.least_gap <= self.gap < SMALL_GAP
        if is_at_rounding and 0 < np.count_nonzero(x) <= min(len(self.residual), MOST_POLISHED):
            yield Candidate(coef=x.copy(), residual=_polished(problem, x, self.residual))
        x[members] = z
        self.least_gap = min(self.least_gap, self.gap)


@compiled
def _violations(x: Array, correlations: Array, penalty: float, norms: Array) -> tuple[Indices, Indices, Array]:
    """The support, the zeros, and how far each A_j'r is from λ sign(x_j) or beyond ±λ, for a column of unit norm."""
    order = np.empty(len(x), np.intp)  # The support fills it from the front, and the zeros from the back.
    violations = np.empty(len(x))
    used = 0
    for j in range(len(x)):
        if x[j] != 0:
            violations[j] = abs(correlations[j] - np.copysign(penalty, x[j])) / norms[j]
            order[used] = j
            used += 1
        else:
            violations[j] = (abs(correlations[j]) - penalty) / norms[j]
            order[used - j - 1] = j
    return order[:used], order[used:], violations


def _accuracy(gap: float, goal: float) -> float:
    """How closely to solve on a set, as a share of λ: superlinear in the gap, but not far past the goal."""
    return max(0.03 * gap * min(1.0, 10 * gap), min(0.1 * goal, 0.01 * gap))


def _gram(columns: Any) -> Array:
    deadline.check(columns.size * columns.shape[1])
    return np.ascontiguousarray(dense(columns.T @ columns))


def _polished(problem: PenalisedSquares, x: Array, r: Array) -> Array:
    """The nearest r with A_j'r = λ sign(x_j) on the support. Under a tiny penalty, b - Ax misses that by its rounding."""
    columns = problem.A[:, np.flatnonzero(x)]
    misses = r @ columns - problem.penalty * np.sign(x[x != 0])
    return r - columns @ cholesky_solve(ridged_cholesky(_gram(columns)), misses)
