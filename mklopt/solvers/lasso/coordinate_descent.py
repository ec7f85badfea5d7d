"""Coordinate descent for the Lasso, on a working set of features."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from mklopt.base import deadline
from mklopt.base.arrays import Array, Indices, dense
from mklopt.base.linalg import cholesky_solve, ridged_cholesky
from mklopt.base.triangular import LEAST_PIVOT
from mklopt.formulations.lasso import Lasso, LassoPoint
from mklopt.solvers.contract import Candidate, Method, Run, Steps
from mklopt.solvers.lasso.loops import descend

BUDGET = 5e8  # flops between two candidates
FEWEST_JOINERS = 40  # a working set holds this many features beside the support, or half as many again
MOST_POLISHED = 1000  # non-zeros


@dataclass(frozen=True)
class LassoCoordinateDescent(Method):
    """Minimise over one coefficient at a time (Fu, 1998; Friedman et al., 2007):

        x_j ← soft threshold of x_j + A_j'r / ‖A_j‖² by λ / ‖A_j‖²,     r = b - Ax

    It runs on the Gram matrix of a working set: the support, and the features whose |A_j'r| is closest to λ or past it.

    Args:
        largest_set: The most features in a working set. Its Gram matrix is stored.
    """

    largest_set: int = 3000

    name = "block-coordinate"
    title = "coordinate descent"
    requires = Lasso
    needs = "a Lasso"

    def iterate(self, problem: Lasso, start: LassoPoint, run: Run) -> Steps:
        x, penalty, best = start.coef.copy(), problem.penalty, np.inf
        while True:
            r = problem.residual_of(x)
            correlations = r @ problem.A
            gap = problem.relative_gap(x, r, correlations)
            yield Candidate(coef=x.copy(), residual=r, estimate=gap)
            chosen = self._working_set(problem, x, correlations)
            columns, z = problem.A[:, chosen], x[chosen]
            gram, tol = _gram(columns), _accuracy(gap, run.tol) * (penalty or np.abs(correlations).max())
            if penalty == 0:  # nothing would stop a step along a null direction, so a proximal term keeps it short
                gram[np.diag_indices_from(gram)] *= 1 + 2 * LEAST_PIVOT
            descend(gram, correlations[chosen] + gram @ z, np.full(len(z), penalty), z, tol, BUDGET)
            stuck = np.array_equal(z, x[chosen])
            at_rounding = stuck or best <= gap < 1e-3
            if at_rounding and 0 < np.count_nonzero(x) <= min(len(r), MOST_POLISHED):
                yield Candidate(coef=x.copy(), residual=_polished(problem, x, r))
            if stuck:
                return
            x[chosen], best = z, min(best, gap)

    def _working_set(self, problem: Lasso, x: Array, correlations: Array) -> Indices:
        support = np.flatnonzero(x != 0)
        size = min(len(support) + max(len(support) // 2, FEWEST_JOINERS), self.largest_set)
        if size >= len(x):
            return np.arange(len(x))
        urgency = (np.abs(correlations) - problem.penalty) / problem.column_norms
        # A support that doesn't fit competes for the places, by how far each of its members is from optimal.
        faults = np.abs(correlations[support] - problem.penalty * np.sign(x[support])) / problem.column_norms[support]
        urgency[support] = np.inf if len(support) + FEWEST_JOINERS <= size else faults
        return np.sort(np.argpartition(urgency, -size)[-size:])


def _accuracy(gap: float, goal: float) -> float:
    """How closely to solve on a set, as a share of λ: superlinear in the gap, but not far past the goal."""
    return max(0.03 * gap * min(1.0, 10 * gap), min(0.1 * goal, 0.01 * gap))


def _gram(columns: Any) -> Array:
    deadline.check(columns.size * columns.shape[1])
    return np.ascontiguousarray(dense(columns.T @ columns))


def _polished(problem: Lasso, x: Array, r: Array) -> Array:
    """The nearest r with A_j'r = λ sign(x_j) on the support. Under a tiny penalty, b - Ax misses that by its rounding."""
    columns = problem.A[:, np.flatnonzero(x)]
    misses = r @ columns - problem.penalty * np.sign(x[x != 0])
    return r - columns @ cholesky_solve(ridged_cholesky(_gram(columns)), misses)
