"""`FISTA` on `LinearMKL`."""

from dataclasses import dataclass
from itertools import islice

import numpy as np

from mklopt.base.arrays import Array
from mklopt.solvers.contract import Run, Work
from mklopt.solvers.linear.fit import Design, Fit, row_norms
from mklopt.solvers.linear.method import Improve, LinearMethod
from mklopt.solvers.methods import FISTA
from mklopt.solvers.methods.fista import SmoothPlusProx

MOST_STEPS = 2000  # between two looks at all features
CHECK_EVERY = 5  # steps, since the gap takes a product


@dataclass(frozen=True)
class LinearProximalGradient(LinearMethod, FISTA):
    """FISTA in the metric of the features' lengths, with the bias at its best throughout.

    Its arguments are those of `LinearMethod` and `FISTA`.
    """

    name = "first-order"
    title = "FISTA with restarts"

    def inner_solver(self, run: Run) -> Improve:
        curvature = 1.0

        def improve(fit: Fit, goal: float) -> Work[Fit]:
            nonlocal curvature
            steps = self.accelerate(_Objective(fit.design), fit, curvature)
            for number, step in enumerate(islice(steps, MOST_STEPS), 1):
                fit, curvature = step.x, step.L
                if number % CHECK_EVERY == 0 and fit.gap <= goal:
                    break
                yield None
            return fit

        return improve


class _Objective(SmoothPlusProx[Fit]):
    """f is the loss, and g the regulariser ½ (Σ ‖W_j‖)²."""

    def __init__(self, design: Design) -> None:
        self.design, self.metric = design, design.curvatures()[:, None]
        self.most_curvature = len(self.metric)  # the trace of the loss's Hessian in this metric

    def at(self, x: Array, near: Fit) -> Fit:
        return self.design.fit(x, near.bias)

    def prox(self, target: Array, metric: Array) -> Array:
        """Each row shrinks by λ / metric_j, where λ = Σ ‖W_j‖ after the shrinking."""
        sizes, metric = row_norms(target), metric[:, 0]
        order = np.argsort(-sizes * metric)  # in which the rows survive
        total = (np.cumsum(sizes[order]) / (1 + np.cumsum(1 / metric[order]))).max()
        shrunk_sizes = np.maximum(sizes - total / metric, 0.0)
        return target * (shrunk_sizes / np.where(sizes > 0, sizes, 1.0))[:, None]

    def above_tangent(self, y: Fit, x: Fit) -> float:
        """By the change in the gradient, which has less rounding error than that in the value."""
        return float(np.vdot(y.a - x.a, x.g - y.g)) / 2

    def extrapolated(self, x: Fit, previous: Fit, beta: float) -> Fit:
        return x.moved(beta * (x.W - previous.W), beta * (x.g - previous.g))
