"""Chapelle's Newton method on the kernel weights."""

from dataclasses import dataclass, replace

import numpy as np

from mklopt.base.arrays import Array
from mklopt.base.memory import too_large
from mklopt.formulations.kernel import KernelPoint, KernelProblem, NormBall
from mklopt.solvers.contract import Run, Steps
from mklopt.solvers.kernel.ball_model import ball_model
from mklopt.solvers.kernel.method import KernelMethod
from mklopt.solvers.kernel.weight_steps import first_svm, line_search
from mklopt.solvers.kernel.working_set import entering, first_set
from mklopt.solvers.svm import BoxQP, Evaluation

HESSIAN_ROWS = 3000  # with more free support vectors, factorising them all costs more than the steps it saves
SMOOTHING = 0.002  # at the first step; see `Evaluation.recentred`


@dataclass(frozen=True)
class KernelNewton(KernelMethod):
    """Minimise M(η), the value of the SVM on K_η, with its closed-form gradient and Hessian (Chapelle, 2008).

    Each step minimises the quadratic model of M over the weight set, and searches along the way there. M is smoothed by
    a proximal term on α, which grows when the model proves poor and fades when it is all that is left of the gap.
    Past 3,000 free support vectors the Hessian is taken on a sample of them.
    """

    name = "newton"
    title = "Chapelle's Newton method"

    def refusal(self, problem: KernelProblem) -> str | None:
        m = 0 if self.uses_working_set(problem) else len(problem.kernels)
        return too_large(8 * m * (4 * m + 2 * problem.loss.b.size))

    def iterate(self, problem: KernelProblem, start: KernelPoint, run: Run) -> Steps:
        """Where a pass over all kernels costs less than a step, each step prices them, and no outer loop is needed."""
        step_cost = 2e6 + 10 * problem.kernels.n**2  # nanoseconds
        if not self.uses_working_set(problem) or problem.kernels.cost_of_forms() > step_cost:
            return super().iterate(problem, start, run)
        kernels, weights = first_set(problem, start, run), np.zeros(len(start.weights))
        weights[kernels] = start.weights[kernels]
        return self.steps(problem, replace(start, weights=problem.weight_set.repair(weights)), run)

    def steps(self, problem: KernelProblem, start: KernelPoint, run: Run) -> Steps:
        trust, failures = run.kept.setdefault("trust", _Trust(SMOOTHING * run.gap)), 0
        tol = min(10 * run.tol, 0.1) if problem.has_fixed_weights else run.gap / 100
        here = yield from first_svm(problem, start, run, tol)
        while failures < 8:
            gap, length = here.gap, 1.0
            if gap.total <= run.tol or gap.kernels <= gap.samples / 100:
                tol /= 10
            else:
                tol = min(tol, max(min(gap.kernels, 0.01) * gap.kernels, run.tol) / 20)
            if gap.kernels > gap.samples / 100:
                here = here if here.function.smoothed else here.recentred(trust.smoothing, tol)
                here, length = line_search(here, _newton_step(here, trust.damping, run), tol)
            solved = here.gap.samples > here.gap.kernels / 5 and here.gap.total > run.tol / 2
            if trust.update(length, solved):
                here = here.recentred(trust.smoothing, tol)
            failures = failures + 1 if length == 0 or not here.gap.total > 1e-15 else 0
            yield here.candidate()


@dataclass
class _Trust:
    """How far the quadratic model is trusted. Short steps mean kinks nearby, and make the method careful."""

    smoothing: float  # the proximal term on α
    damping: float = 0.0  # the share added to the Hessian of its upper bound, diag(q / η)
    fade: float = 0.1  # the factor on the smoothing once the smoothed problem is solved

    def update(self, length: float, solved: bool) -> bool:
        """After a step of that length; returns whether the proximal term is to be centred anew."""
        self.damping = self.damping / 4 if length == 1 else min(1.0, max(4 * self.damping, 0.1 * (length < 0.3)))
        if solved:
            self.smoothing *= self.fade if length == 1 else 1.0
            self.fade = max(0.1, self.fade**1.2)
        elif length < 0.1:
            self.smoothing, self.fade = min(1.0, 3 * self.smoothing), min(0.7, self.fade**0.5)
        return solved or length < 0.1


def _newton_step(here: Evaluation, damping: float, run: Run) -> Array:
    """The step in η that minimises the quadratic model of M along the boundary of the unit ball."""
    ball = here.function.problem.weight_set
    assert isinstance(ball, NormBall)
    inside = (here.weights > 0) | (ball.p > 1)
    deserving = np.flatnonzero(~inside & (here.q > here.weights @ here.q))
    inside[entering(here.q, deserving, int(inside.sum()))] = True
    kernels = np.flatnonzero(inside)
    weights, q, level = here.weights[kernels], here.q[kernels], ball.support(here.q)
    normal, bend, best = ball_model(ball.take(kernels), weights, q)
    bend = bend + damping * q / (weights + 0.1 * weights[weights > 0].mean())
    floor = np.minimum(weights, best) / 10 if ball.p > 1 else 0.0
    scale = np.maximum(normal, 1e-8)  # in the variables scale ∘ η the tangent plane is that of a simplex
    box = np.stack([scale * floor, np.full(len(q), np.inf), (bend / level + 1e-10) / scale**2])
    model = BoxQP(here.hessian(kernels, HESSIAN_ROWS) / np.outer(scale, scale) / level, box)
    solved = model.solve(
        scale * weights, (q / level - normal) / 2 / scale, 1e-4 * min(1.0, here.gap.kernels), run.deadline
    )
    step = np.zeros(len(here.weights))
    step[kernels] = solved / scale - weights
    return step
