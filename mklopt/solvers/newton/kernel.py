"""Chapelle's Newton method on the kernel weights."""

from dataclasses import dataclass

import numpy as np

from mklopt.base.arrays import Array
from mklopt.base.memory import too_large
from mklopt.formulations.kernel import KernelPoint, KernelProblem, NormBall
from mklopt.solvers.contract import Run, Steps
from mklopt.solvers.kernel_method import KernelMethod
from mklopt.solvers.svm import BoxQP, Evaluation, ValueFunction

SMOOTHING = 0.002  # at the first step; see `Evaluation.recentred`


@dataclass(frozen=True)
class KernelNewton(KernelMethod):
    """Minimise M(η), the value of the SVM on K_η, with its closed-form gradient and Hessian (Chapelle, 2008).

    Each step minimises the quadratic model of M over the weight set, and searches along the way there. M is smoothed by
    a proximal term on α, which grows when the model proves poor and fades when it is all that is left of the gap.
    """

    name = "newton"
    title = "Chapelle's Newton method"

    def refusal(self, problem: KernelProblem) -> str | None:
        m = 0 if self.uses_working_set(problem) else len(problem.kernels)
        return too_large(8 * m * (4 * m + 2 * problem.loss.b.size))

    def steps(self, problem: KernelProblem, start: KernelPoint, run: Run) -> Steps:
        ball, smoothing = problem.weight_set, SMOOTHING * run.gap
        assert isinstance(ball, NormBall)
        fixed = len(start.weights) == 1 or np.isinf(ball.p)
        tol = run.tol / 4 if fixed else run.gap / 100
        here = ValueFunction(problem, run).at(start.weights, problem.loss.signed(start.alpha), tol)
        failures = 0
        while failures < 8:
            yield here.candidate()
            gap = here.gap
            tol = (
                min(tol, max(min(gap.kernels, 0.01) * gap.kernels, run.tol / 10) / 2)
                if gap.total > run.tol
                else tol / 10
            )
            length = 1.0
            if gap.kernels <= gap.samples / 100:
                tol /= 10
            else:
                if here.function.smoothed is None:
                    here = here.recentred(smoothing, tol)
                here, length = _line_search(here, _newton_step(here, ball, run), ball, tol)
            if here.gap.samples > here.gap.kernels / 3 and here.gap.total > run.tol / 2:
                smoothing *= 0.1 if length == 1 else 1.0
                here = here.recentred(smoothing, tol)
            elif length < 0.3:
                smoothing = min(1.0, 5 * smoothing)
                here = here.recentred(smoothing, tol)
            failures = failures + 1 if length == 0 or not here.gap.total > 1e-15 else 0


def _newton_step(here: Evaluation, ball: NormBall, run: Run) -> Array:
    """The minimiser of the quadratic model along the boundary of the unit ball, less η."""
    weights, q, level = here.weights, here.q, ball.support(here.q)
    kernels = np.flatnonzero((weights > 0) | (q > weights @ q) | (ball.p > 1))
    weights, q, hessian = weights[kernels], q[kernels], here.hessian(kernels)
    normal, bend, floor = np.ones(len(q)), np.zeros(len(q)), np.zeros(len(q))
    if ball.p > 1:
        # The ball's curvature, as the secant to the best weights for this α: exact when M is flat, and in the limit.
        best, normal = ball.maximiser(q), weights ** (ball.p - 1)
        apart = np.abs(best - weights) > 1e-6 * weights
        bend = np.where(
            apart, (q / level - normal) / (best - weights), (ball.p - 1) * normal / np.maximum(weights, 1e-300)
        )
        bend, floor = np.clip(bend, 0, 1e30) * level / 2, np.minimum(weights, best) / 10
    gradient = (q - level * normal) / 2
    scale = np.maximum(normal, 1e-8)  # in the variables scale ∘ η the tangent plane is that of a simplex
    box = np.stack([scale * floor, np.full(len(q), np.inf), (bend + 1e-10 * level) / scale**2])
    model = BoxQP(hessian / np.outer(scale, scale) / level, box / [[1], [1], [level]])
    solved = model.solve(scale * weights, gradient / scale / level, 1e-4 * min(1.0, here.gap.kernels), run.deadline)
    return np.bincount(kernels, solved / scale - weights, len(here.weights))


def _line_search(here: Evaluation, step: Array, ball: NormBall, tol: float) -> tuple[Evaluation, float]:
    """Armijo's rule with quadratic interpolation. Once M can't resolve the gain, a smaller gap will do."""
    slope, length = float(here.gradient @ step), 1.0
    blur = 1e-13 * np.vdot(np.abs(here.a), np.abs(here.function.loss.b) + np.abs(here.f))
    for _ in range(12):
        trial = here.moved_to(ball.repair(here.weights + length * step), tol)
        rise = trial.value - here.value
        if rise <= 1e-2 * length * slope - blur or (rise < 1e4 * blur and trial.gap.kernels < here.gap.kernels):
            return trial, length
        length *= np.clip(-slope * length / (2 * (rise - slope * length) or 1e-300), 0.1, 0.5)
    return here, 0.0
