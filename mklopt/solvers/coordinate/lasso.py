"""Coordinate descent for the Lasso, on a working set of features."""

from dataclasses import dataclass

import numpy as np

from mklopt.base.arrays import Array, Indices, is_sparse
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
        x, penalty = start.coef.copy(), problem.penalty
        while True:
            r = problem.residual_of(x)
            correlations = r @ problem.A
            gap = problem.relative_gap(x, r, correlations)
            yield Candidate(coef=x.copy(), residual=r, estimate=gap)
            chosen = self._working_set(problem, x, correlations)
            columns = problem.A[:, chosen]
            gram, z = columns.T @ columns, x[chosen]
            gram = np.ascontiguousarray(gram.toarray() if is_sparse(gram) else gram)
            tol = penalty * max(0.03 * gap * min(1.0, 10 * gap), min(0.1 * run.tol, 0.01 * gap))
            descend(gram, correlations[chosen] + gram @ z, np.full(len(z), penalty), z, tol, BUDGET)
            if np.array_equal(z, x[chosen]):
                return
            x[chosen] = z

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
