"""Coordinate descent for the Lasso, on a working set of features."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from mklopt.base.arrays import Array, Indices, dense
from mklopt.base.linalg import cholesky_solve, ridged_cholesky
from mklopt.formulations.lasso import Lasso, LassoPoint
from mklopt.solvers.contract import Candidate, Method, Run, Steps
from mklopt.solvers.coordinate.lasso_loops import descend

BUDGET = 5e8  # flops between two candidates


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
            tol = penalty * max(0.03 * gap * min(1.0, 10 * gap), min(0.1 * run.tol, 0.01 * gap))
            gram = _gram(columns)
            descend(gram, correlations[chosen] + gram @ z, np.full(len(z), penalty), z, tol, BUDGET)
            stuck = np.array_equal(z, x[chosen])
            if (stuck or best <= gap < 1e-3) and 0 < np.count_nonzero(x) <= min(len(r), 1000):
                yield Candidate(coef=x.copy(), residual=_polished(problem, x, r))
            if stuck:
                return
            x[chosen], best = z, min(best, gap)

    def _working_set(self, problem: Lasso, x: Array, correlations: Array) -> Indices:
        support = np.flatnonzero(x != 0)
        size = min(len(support) + max(len(support) // 2, 40), self.largest_set)
        if size >= len(x):
            return np.arange(len(x))
        urgency = (np.abs(correlations) - problem.penalty) / problem.column_norms
        # A support that doesn't fit competes for the places, by how far each of its members is from optimal.
        faults = np.abs(correlations[support] - problem.penalty * np.sign(x[support])) / problem.column_norms[support]
        urgency[support] = np.inf if len(support) + 40 <= size else faults
        return np.sort(np.argpartition(urgency, -size)[-size:])


def _gram(columns: Any) -> Array:
    gram = columns.T @ columns
    return np.ascontiguousarray(dense(gram))


def _polished(problem: Lasso, x: Array, r: Array) -> Array:
    """The nearest r with A_j'r = λ sign(x_j) on the support. Under a tiny penalty, b - Ax misses that by its rounding."""
    columns = problem.A[:, np.flatnonzero(x)]
    misses = r @ columns - problem.penalty * np.sign(x[x != 0])
    return r - columns @ cholesky_solve(ridged_cholesky(_gram(columns)), misses)
