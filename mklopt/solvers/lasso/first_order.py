"""Accelerated proximal gradient descent for the Lasso."""

from dataclasses import dataclass

import numpy as np

from mklopt.base.arrays import EPS, Array
from mklopt.formulations.lasso import Lasso, LassoPoint, soft_threshold
from mklopt.solvers.contract import Candidate, Method, Run, Steps

LEAST_L, MOST_L = 1e-6, 1e15
CUT, NEAR = 0.2, 0.2  # the working penalty is cut to the first share once the optimality conditions hold to the second


@dataclass(frozen=True)
class LassoFISTA(Method):
    """FISTA (Beck and Teboulle, 2009) on columns of unit norm, with the restarts of O'Donoghue and Candès (2015).

        x ← soft threshold of y + t A'(b - Ay) by tλ,     y ← x + β (x - previous x)

    The step t_j = 1 / (L ‖A_j‖²) grows a little each time, and is halved when L falls below the curvature met.
    With more features than samples, only the penalty moves x along the null space of A, by tλ a step. So λ starts
    large there, and falls in stages (Hale, Yin and Zhang, 2008).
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
        in_stages, rounding = len(x) >= len(r) and problem.penalty > 0, (4 * EPS) ** 2 * (problem.b @ problem.b)
        penalty = max(problem.penalty, CUT * np.abs(g).max()) if in_stages else problem.penalty
        while L < MOST_L:
            new = soft_threshold(y + g_y / (L * squares), penalty / (L * squares))
            r_new, step = problem.residual_of(new), new - y
            if (r_new - r_y) @ (r_new - r_y) > L * (squares * step) @ step + rounding:
                L *= 2
                yield None
                continue
            g_new = r_new @ problem.A
            yield Candidate(coef=new, residual=r_new, estimate=problem.relative_gap(new, r_new, g_new))
            previous = 1.0 if (squares * step) @ (new - x) < 0 else momentum
            momentum = (1 + np.sqrt(1 + 4 * previous**2)) / 2
            beta = (previous - 1) / momentum
            y, r_y, g_y = new + beta * (new - x), r_new + beta * (r_new - r), g_new + beta * (g_new - g)
            x, r, g, L = new, r_new, g_new, max(0.9 * L, LEAST_L)
            if penalty > problem.penalty and _worst_fault(x, g, penalty) < NEAR * penalty:
                penalty = max(problem.penalty, CUT * penalty)


def _worst_fault(x: Array, g: Array, penalty: float) -> float:
    """How far g is from λ sign(x) on the support, and from [-λ, λ] elsewhere."""
    return float(np.where(x != 0, np.abs(g - penalty * np.sign(x)), np.abs(g) - penalty).max())
