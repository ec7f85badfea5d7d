"""Spectral projected gradient on the kernel weights."""

from collections import deque
from dataclasses import dataclass

import numpy as np

from mklopt.base.arrays import Array
from mklopt.formulations.kernel import KernelPoint, KernelProblem, NormBall
from mklopt.formulations.kernel.weight_sets import Projects
from mklopt.solvers.contract import Run, Steps
from mklopt.solvers.kernel.method import KernelMethod
from mklopt.solvers.kernel.weight_steps import first_svm, line_search
from mklopt.solvers.svm import Evaluation

MEMORY = 10  # M may rise, but not above the highest of this many recent values
SMOOTHING = 0.02  # at the first step; see `Evaluation.recentred`
ACCURACY = 0.003  # of the SVMs' margins, as a share of the gap


@dataclass(frozen=True)
class KernelSpectralGradient(KernelMethod):
    """Minimise M(η) by projected gradient steps of spectral length (Birgin, Martínez and Raydan, 2000; Jain et al., 2012).

    Each gradient, -½ q, comes from a warm SVM that is only as exact as the gap calls for. M is smoothed by a proximal
    term on α, whose centre moves up whenever the term is a good part of the gap. Any weight set that can project will do.
    """

    name = "first-order"
    title = "spectral projected gradient"
    weight_set = Projects
    weight_set_needs = "a weight set with the method project"

    def steps(self, problem: KernelProblem, start: KernelPoint, run: Run) -> Steps:
        smoothing, tol = SMOOTHING * run.gap, run.gap * ACCURACY
        here = yield from first_svm(problem, start, run, tol)
        here, spectral, failures = here.recentred(smoothing, tol), 1.0, 0
        recent: deque[float] = deque(maxlen=MEMORY)
        while failures < 8:
            gap = here.gap
            tol = min(tol, max(gap.kernels, gap.total / 100) * ACCURACY) if gap.total > run.tol else tol / 10
            length = 1.0
            if not gap.kernels <= gap.samples / 100:
                recent.append(here.value)
                there, length = line_search(here, _step(here, spectral), tol, max(recent) - here.value)
                here, spectral = there, _spectral_length(here, there)
            if length == 0 or not here.gap.samples <= here.gap.kernels / 3:
                smoothing *= 0.1 if len(recent) <= 2 else 1.0  # fade it if it holds the steps back
                before, here = here, here.recentred(smoothing, tol)
                recent.clear()
                if length == 0 or not here.gap.samples < 0.9 * before.gap.samples:  # the SVMs are too rough
                    tol /= 10
            failures = failures + 1 if length == 0 or here.gap.total < 1e-15 else 0
            yield here.candidate()


def _spectral_length(here: Evaluation, there: Evaluation) -> float:
    """Barzilai and Borwein's: the inverse of M's curvature along the last step, relative to the metric."""
    s, y = there.weights - here.weights, there.gradient - here.gradient
    if not s.any():
        return 1.0
    return float(np.clip((s * _metric(there)) @ s / max(float(s @ y), 1e-300), 1e-10, 1e8))


def _metric(here: Evaluation) -> Array:
    """(m,) about q_m / η_m, which bounds ∂²M/∂η_m². It lets weights of very different sizes move together.

    Only a `NormBall` can project in such a metric, so other sets get a constant.
    """
    problem, weights = here.function.problem, here.weights
    ball, level = problem.weight_set, problem.weight_set.support(here.q) or 1.0
    if not isinstance(ball, NormBall):
        return np.full(len(weights), level / (weights @ weights or 1.0))
    traces = problem.kernels.traces
    floor = 0.1 * np.fmin(weights.max(), (weights @ traces) / traces) / np.count_nonzero(weights)
    return np.maximum(here.q, level * np.maximum(weights ** (ball.p - 1), 1e-6)) / (weights + floor)


def _step(here: Evaluation, spectral: float) -> Array:
    """The projected gradient step."""
    metric = _metric(here)
    ball, target = here.function.problem.weight_set, here.weights - spectral * here.gradient / metric
    if isinstance(ball, NormBall):
        root = np.sqrt(metric)
        return NormBall(ball.p, 1 / root).project(root * target) / root - here.weights
    assert isinstance(ball, Projects)
    return ball.project(target) - here.weights
