"""`FISTA` on the Lasso."""

from dataclasses import KW_ONLY, dataclass

import numpy as np

from mklopt.base.arrays import EPS, Array
from mklopt.formulations.lasso import LassoPoint, soft_threshold
from mklopt.solvers.contract import Candidate, Run, Steps
from mklopt.solvers.lasso.method import LassoMethod, PenalisedSquares
from mklopt.solvers.methods import FISTA
from mklopt.solvers.methods.fista import SmoothPlusProx

NEAR = 0.2  # a stage ends once the optimality conditions hold to this share of its penalty


@dataclass(frozen=True)
class LassoFISTA(LassoMethod, FISTA):
    """FISTA on columns of unit norm:  x ← soft threshold of y + t A'(b - Ay) by tλ,  with t_j = 1 / (L ‖A_j‖²).

    With more features than samples, only the penalty moves x along the null space of A, by tλ a step. So λ starts
    large there, and falls in stages (Hale, Yin and Zhang, 2008). The arguments not listed here are those of `FISTA`.

    Args:
        continuation: The factor on λ from one stage to the next. With 0 there are no stages.
    """

    _: KW_ONLY
    continuation: float = 0.2
    least_curvature: float = 1e-6

    name = "first-order"
    title = "FISTA with restarts"

    def iterate(self, problem: PenalisedSquares, start: LassoPoint, run: Run) -> Steps:
        objective, first = _Objective(problem), _Point(problem, start.coef, problem.residual_of(start.coef))
        if len(first.x) >= len(first.residual) and problem.penalty > 0:
            objective.penalty = max(problem.penalty, self.continuation * np.abs(first.gradient).max())
        for here, _, _ in self.accelerate(objective, first, L=1.0):
            gap = problem.relative_gap(here.x, here.residual, -here.gradient)
            yield Candidate(coef=here.x, residual=here.residual, estimate=gap)
            if objective.penalty > problem.penalty and objective.violation(here) < NEAR * objective.penalty:
                objective.penalty = max(problem.penalty, self.continuation * objective.penalty)


class _Point:
    """x with its residual r = b - Ax. The gradient -A'r is computed only if it is needed and wasn't given."""

    def __init__(self, problem: PenalisedSquares, x: Array, residual: Array, gradient: Array | None = None) -> None:
        self.problem, self.x, self.residual, self._gradient = problem, x, residual, gradient

    @property
    def gradient(self) -> Array:
        if self._gradient is None:
            self._gradient = -self.residual @ self.problem.A
        return self._gradient


class _Objective(SmoothPlusProx[_Point]):
    def __init__(self, problem: PenalisedSquares) -> None:
        self.problem, self.penalty = problem, problem.penalty
        self.metric = problem.column_norms**2
        self.most_curvature = len(self.metric)  # the trace of A'A in this metric
        self._rounding = (4 * EPS) ** 2 * (problem.b @ problem.b)

    def at(self, x: Array, near: _Point) -> _Point:
        return _Point(self.problem, x, self.problem.residual_of(x))

    def prox(self, target: Array, metric: Array) -> Array:
        return soft_threshold(target, self.penalty / metric)

    def above_tangent(self, y: _Point, x: _Point) -> float:
        change = x.residual - y.residual
        return float(change @ change - self._rounding) / 2

    def extrapolated(self, x: _Point, previous: _Point, beta: float) -> _Point:
        """The residual and the gradient are linear in x, so they take no product."""
        return _Point(
            self.problem,
            x.x + beta * (x.x - previous.x),
            x.residual + beta * (x.residual - previous.residual),
            x.gradient + beta * (x.gradient - previous.gradient),
        )

    def violation(self, here: _Point) -> float:
        """How far A'r is from λ sign(x) on the support, and from [-λ, λ] elsewhere."""
        on_support = np.abs(here.gradient + self.penalty * np.sign(here.x))
        return float(np.where(here.x != 0, on_support, np.abs(here.gradient) - self.penalty).max())
