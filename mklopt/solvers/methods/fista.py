"""FISTA, the accelerated proximal gradient method.

To minimise f + g, where f is smooth with a curvature of at most L, and g has a proximal map:

    x ← the proximal map of g / L at  y - ∇f(y) / L
    y ← x + β (x - the previous x)

The momentum β rises toward 1. It brings the error after k steps from O(1/k) down to O(1/k²).

References:
    Beck and Teboulle (2009), A fast iterative shrinkage-thresholding algorithm for linear inverse problems.
    O'Donoghue and Candès (2015), Adaptive restart for accelerated gradient schemes.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from math import sqrt
from typing import Generic, NamedTuple, Protocol, TypeVar

import numpy as np

from mklopt.base.arrays import Array


class HasGradient(Protocol):
    """A point, with what is known of f there."""

    @property
    def x(self) -> Array: ...

    @property
    def gradient(self) -> Array: ...


P = TypeVar("P", bound=HasGradient)


class SmoothPlusProx(Protocol[P]):
    """The functions f and g. Lengths are measured in a diagonal metric: ‖d‖² = Σ metric_j d_j²."""

    metric: Array
    most_curvature: float  # an L that is known to be large enough everywhere

    def at(self, x: Array, near: P) -> P:
        """Evaluate f at x. The point `near` may serve as a warm start."""

    def prox(self, target: Array, metric: Array) -> Array:
        """The x that minimises g(x) + ½ Σ metric_j (x_j - target_j)²."""

    def above_tangent(self, y: P, x: P) -> float:
        """f(x) - f(y) - ∇f(y)'(x - y), or a bound on it."""

    def extrapolated(self, x: P, previous: P, beta: float) -> P:
        """The point x + β (x - previous). Where f is a function of Ax, that product can be extrapolated too."""
        return self.at(x.x + beta * (x.x - previous.x), x)


class FistaStep(NamedTuple, Generic[P]):
    x: P  # the new iterate
    y: P  # the point that the step was taken from
    L: float  # the curvature that it assumed


@dataclass(frozen=True, kw_only=True)
class FISTA:
    """Proximal gradient steps with momentum. The curvature L is found by backtracking.

    Args:
        momentum: Without it, this is the plain proximal gradient method, ISTA.
        restarts: Whether the momentum is dropped when it points uphill. That gives a linear rate where f is strongly convex.
        optimism: The factor on L before each step, so that it can fall again. With 1 it only rises, as published.
        least_curvature: The lower limit of L.
    """

    momentum: bool = True
    restarts: bool = True
    optimism: float = 0.9
    least_curvature: float = 1e-12

    def accelerate(self, problem: SmoothPlusProx[P], x: P, L: float) -> Iterator[FistaStep[P]]:
        """The steps from x, without end. L is a first guess at the curvature."""
        y, t = x, 1.0
        while True:
            previous = x
            x, descent, L = self._proximal_gradient_step(problem, y, L)
            yield FistaStep(x, y, L)
            goes_uphill = np.vdot(descent, x.x - previous.x) < 0
            if self.restarts and goes_uphill:
                t = 1.0
            next_t = (1 + sqrt(1 + 4 * t * t)) / 2
            beta = (t - 1) / next_t if self.momentum else 0.0
            y, t = problem.extrapolated(x, previous, beta), next_t

    def _proximal_gradient_step(self, problem: SmoothPlusProx[P], y: P, L: float) -> tuple[P, Array, float]:
        """The new point; L (x - y), which stands for the negative gradient of f + g; and the L that the step took.

        The step minimises a quadratic bound on f, plus g. L is doubled until that bound holds at the new point.
        """
        L = max(self.optimism * L, self.least_curvature)
        while True:
            curvature = L * problem.metric
            target = y.x - y.gradient / curvature
            x = problem.at(problem.prox(target, curvature), near=y)
            move = x.x - y.x
            descent = curvature * move
            breaks_bound = problem.most_curvature > L and problem.above_tangent(y, x) > np.vdot(move, descent) / 2
            if not breaks_bound:
                return x, descent, L
            L = min(2 * L, problem.most_curvature)
