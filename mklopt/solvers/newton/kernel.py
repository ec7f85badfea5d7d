"""Chapelle's Newton method on the kernel weights."""

from dataclasses import dataclass

import numpy as np

from mklopt.base.arrays import Array
from mklopt.base.memory import too_large
from mklopt.formulations.kernel import KernelPoint, KernelProblem, NormBall
from mklopt.solvers.ball_model import ball_model
from mklopt.solvers.contract import Run, Steps
from mklopt.solvers.kernel_method import KernelMethod
from mklopt.solvers.svm import BoxQP, Evaluation
from mklopt.solvers.weight_steps import first_svm, line_search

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
        smoothing, failures = SMOOTHING * run.gap, 0
        tol = run.tol if problem.has_fixed_weights else run.gap / 100
        here = yield from first_svm(problem, start, run, tol)
        while failures < 8:
            gap, length = here.gap, 1.0
            if gap.total <= run.tol or gap.kernels <= gap.samples / 100:
                tol /= 10
            else:
                tol = min(tol, max(min(gap.kernels, 0.01) * gap.kernels, run.tol / 10) / 2)
            if gap.kernels > gap.samples / 100:
                here = here if here.function.smoothed else here.recentred(smoothing, tol)
                here, length = line_search(here, _newton_step(here, run), tol)
            if here.gap.samples > here.gap.kernels / 3 and here.gap.total > run.tol / 2:
                smoothing *= 0.1 if length == 1 else 1.0
                here = here.recentred(smoothing, tol)
            elif length < 0.3:
                smoothing = min(1.0, 5 * smoothing)
                here = here.recentred(smoothing, tol)
            failures = failures + 1 if length == 0 or not here.gap.total > 1e-15 else 0
            yield here.candidate()


def _newton_step(here: Evaluation, run: Run) -> Array:
    """The step in η that minimises the quadratic model of M along the boundary of the unit ball."""
    ball = here.function.problem.weight_set
    assert isinstance(ball, NormBall)
    kernels = np.flatnonzero((here.weights > 0) | (here.q > here.weights @ here.q) | (ball.p > 1))
    weights, q, level = here.weights[kernels], here.q[kernels], ball.support(here.q)
    normal, bend, best = ball_model(ball.take(kernels), weights, q)
    floor = np.minimum(weights, best) / 10 if ball.p > 1 else 0.0
    scale = np.maximum(normal, 1e-8)  # in the variables scale ∘ η the tangent plane is that of a simplex
    box = np.stack([scale * floor, np.full(len(q), np.inf), (bend / level + 1e-10) / scale**2])
    model = BoxQP(here.hessian(kernels) / np.outer(scale, scale) / level, box)
    solved = model.solve(
        scale * weights, (q / level - normal) / 2 / scale, 1e-4 * min(1.0, here.gap.kernels), run.deadline
    )
    return np.bincount(kernels, solved / scale - weights, len(here.weights))
