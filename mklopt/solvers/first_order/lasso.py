"""Accelerated proximal gradient descent for the Lasso."""

from dataclasses import dataclass

import numpy as np

from mklopt.formulations.lasso import Lasso, LassoPoint, soft_threshold
from mklopt.solvers.contract import Candidate, Method, Run, Steps


@dataclass(frozen=True)
class LassoFISTA(Method):
    """FISTA (Beck and Teboulle, 2009) on columns of unit norm, with the restarts of O'Donoghue and Candès (2015).

        x ← soft threshold of y + t A'(b - Ay) by tλ,     y ← x + β (x - previous x)

    The step t_j = 1 / (L ‖A_j‖²) grows a little each time, and is halved when L falls below the curvature met.
    """

    name = "first-order"
    title = "FISTA with restarts"
    requires = Lasso
    needs = "a Lasso"

    def iterate(self, problem: Lasso, start: LassoPoint, run: Run) -> Steps:
        squares, L, momentum = problem.column_norms**2, 1.0, 1.0
        x = y = start.coef
        r = r_y = problem.residual_of(x)
        g = g_y = r @ problem.A  # the negative gradient; it is linear, so those at y come for free
        while L < 1e15:
            new = soft_threshold(y + g_y / (L * squares), problem.penalty / (L * squares))
            r_new, step = problem.residual_of(new), new - y
            if (r_new - r_y) @ (r_new - r_y) > L * (squares * step) @ step + 1e-30 * (problem.b @ problem.b):
                L *= 2
                yield None
                continue
            g_new = r_new @ problem.A
            yield Candidate(coef=new, residual=r_new, estimate=problem.relative_gap(new, r_new, g_new))
            previous = 1.0 if (squares * step) @ (new - x) < 0 else momentum
            momentum = (1 + np.sqrt(1 + 4 * previous**2)) / 2
            beta = (previous - 1) / momentum
            y, r_y, g_y = new + beta * (new - x), r_new + beta * (r_new - r), g_new + beta * (g_new - g)
            x, r, g, L = new, r_new, g_new, max(0.9 * L, 1e-6)
