"""Chapelle's Newton method on the kernel weights: `ProximalNewton` on M(η), with a QP over the weight set as its step."""

from dataclasses import KW_ONLY, dataclass, replace
from functools import partial

import numpy as np

from mklopt.base.arrays import Array, Indices
from mklopt.base.memory import too_large
from mklopt.formulations.kernel import KernelPoint
from mklopt.formulations.kernel.weight_sets import is_simplex
from mklopt.solvers.contract import Run, Steps, Work
from mklopt.solvers.kernel.boundary import Boundary, boundary_at
from mklopt.solvers.kernel.method import KernelMethod
from mklopt.solvers.kernel.objective import SmoothedValue, first_svm, only_alpha_lags
from mklopt.solvers.kernel.working_set import first_prices
from mklopt.solvers.methods import DampingRule, ProximalNewton, ProximalRule
from mklopt.solvers.methods.damping import Damping
from mklopt.solvers.methods.proximal_newton import Modelled
from mklopt.solvers.methods.proximal_point import ProximalTerm
from mklopt.solvers.methods.working_set import Prices
from mklopt.solvers.svm import BoxQP, Evaluation, WeightedKernels

# Tolerances of the SVM's margins.
FIRST_TOL = 0.01  # as a share of the gap at the start
NEXT_TOL = 0.05  # as a share of the gap that the next step should reach
SLOWEST_RATE = 0.01  # that step is expected to cut the gap at least by this factor, and later to square it
LONE_SVM_TOL, LOOSEST_TOL = 10, 0.1  # with fixed weights: a multiple of the run's tolerance, and its limit
TIGHTENING = 0.1  # the factor when the SVM is all that is left to improve

LAGGING = 0.2  # the proximal term lags if α's part of the gap is above this share of the weights' part
QP_TOL = 1e-4  # of the model's QP, as a share of the gap
SMALL_WEIGHT = 0.1  # the share of the mean weight that keeps the damping of a zero weight finite
LEAST_NORMAL, LEAST_CURVATURE = 1e-8, 1e-10  # which keep the QP well scaled
STEP_COST, STEP_COST_PER_PAIR = 2e6, 10  # nanoseconds: of any step, and for each pair of rows


@dataclass(frozen=True)
class KernelNewton(KernelMethod, ProximalNewton):
    """Minimise M(η), the value of the SVM on K_η, with its closed-form gradient and Hessian (Chapelle, 2008).

    `KernelNewton(working_set=False, damping=DampingRule(), smoothing=ProximalRule())` is the method as published.
    The arguments not listed here are those of `KernelMethod` and `ProximalNewton`.

    Args:
        damping: The share of diag(q / η), an upper bound on the Hessian, that is added to it.
        smoothing: The proximal term on α, which removes the kinks of M.
        pricing: On the simplex it also limits the kernels of weight 0 in each step's model, working set or not.
        hessian_rows: With more free support vectors than these, the Hessian is taken on a sample of them.
    """

    _: KW_ONLY
    damping: DampingRule = DampingRule(restart=0.1, most=1.0)
    smoothing: ProximalRule = ProximalRule(first=0.002)
    hessian_rows: int = 3000

    name = "newton"
    title = "Chapelle's Newton method"

    def refusal(self, problem: WeightedKernels) -> str | None:
        m = 0 if self.uses_working_set(problem) else len(problem.kernels)
        return too_large(8 * m * (4 * m + 2 * problem.loss.b.size))

    def iterate(self, problem: WeightedKernels, start: KernelPoint, run: Run) -> Steps:
        # What the steps learn of M holds from one working set to the next.
        steps = partial(self._steps, Damping(self.damping), ProximalTerm(self.smoothing, run.gap))
        step_cost = STEP_COST + STEP_COST_PER_PAIR * problem.kernels.n**2
        if not self.uses_working_set(problem) or problem.kernels.cost_of_forms() > step_cost:
            return self._apply(steps, problem, start, run)
        # A pass over all kernels costs less than a step, so each step prices them, and no outer loop is needed.
        kernels = self.pricing.members(first_prices(problem, start, run))
        weights = np.zeros(len(start.weights))
        weights[kernels] = start.weights[kernels]
        return steps(problem, replace(start, weights=problem.weight_set.repair(weights)), run)

    def _steps(
        self, damping: Damping, term: ProximalTerm, problem: WeightedKernels, start: KernelPoint, run: Run
    ) -> Steps:
        tol = min(LONE_SVM_TOL * run.tol, LOOSEST_TOL) if problem.has_fixed_weights else FIRST_TOL * run.gap
        here = yield from first_svm(problem, start, run, tol)
        objective = _NewtonModel(self, term, tol, run)
        yield from self.descend(objective, objective.prepared(here), damping, run)


class _NewtonModel(SmoothedValue, Modelled[Evaluation]):
    def __init__(self, method: KernelNewton, term: ProximalTerm, tol: float, run: Run) -> None:
        super().__init__(term, tol, run)
        self.method = method

    def minimise_model(self, here: Evaluation, damping: float) -> Work[Array]:
        """The step in η that minimises the quadratic model of M along the boundary of the weight set."""
        yield from ()  # It is quick, and needs no heartbeat.
        step = np.zeros(len(here.weights))
        if not _weights_should_move(here):
            return step
        weight_set, kernels = here.function.problem.weight_set, self._movable(here)
        weights, q = here.weights[kernels], here.q[kernels]
        hessian = here.hessian(kernels, self.method.hessian_rows)
        boundary = boundary_at(weight_set, here.weights, here.q).take(kernels)
        typical_curvature = q / (weights + SMALL_WEIGHT * weights[weights > 0].mean())  # about q / η
        damped = boundary._replace(curvature=boundary.curvature + damping * typical_curvature)
        tol = QP_TOL * min(1.0, here.gap.kernels)
        step[kernels] = _minimiser(weights, q, hessian, damped, weight_set.support(here.q), tol, self.run) - weights
        return step

    def adapt(self, here: Evaluation, length: float) -> Evaluation:
        gap = here.gap
        lags = gap.samples > LAGGING * gap.kernels and gap.total > self.run.tol / 2
        if self.term.update(length, lags=lags, may_fade=length == 1):
            here = self.recentred(here)
        return self.prepared(here)

    def prepared(self, here: Evaluation) -> Evaluation:
        """Set the tolerance of the next step's SVMs. Bring in the proximal term when η first has to move."""
        gap = here.gap
        if gap.total <= self.run.tol or only_alpha_lags(here):
            self.tol *= TIGHTENING
        else:
            next_gap = min(gap.kernels, SLOWEST_RATE) * gap.kernels
            self.tol = min(self.tol, NEXT_TOL * max(next_gap, self.run.tol))
        return self.recentred(here) if _weights_should_move(here) and not here.function.smoothed else here

    def _movable(self, here: Evaluation) -> Indices:
        """On the simplex, the kernels with weight and the worst violators among the others. Elsewhere, all."""
        if not is_simplex(here.function.problem.weight_set):
            return np.arange(len(here.weights))
        has_weight = here.weights > 0
        violates = ~has_weight & (here.q > here.weights @ here.q)
        return self.method.pricing.members(Prices(np.flatnonzero(has_weight), np.flatnonzero(violates), here.q))


def _weights_should_move(here: Evaluation) -> bool:
    """Not while α lags, and not along a ray, where the gap is NaN and the Hessian means nothing."""
    return not (only_alpha_lags(here) or np.isnan(here.gap.total))


def _minimiser(
    weights: Array, q: Array, hessian: Array, boundary: Boundary, level: float, tol: float, run: Run
) -> Array:
    """The η that minimises  -½ q's + ½ s'(hessian + diag curvature) s,  where s = η - weights and normal's = 0.

    In the variables normal ∘ η that plane is a simplex, so this is the QP of an SVM. It is divided by `level`.
    """
    scale = np.maximum(boundary.normal, LEAST_NORMAL)
    lower, upper = scale * boundary.floor, np.full(len(q), np.inf)
    ridge = (boundary.curvature / level + LEAST_CURVATURE) / scale**2
    qp = BoxQP(hessian / np.outer(scale, scale) / level, np.stack([lower, upper, ridge]))
    descent = (q / level - boundary.normal) / 2 / scale  # A multiple of the normal changes nothing but the rounding.
    return qp.solve(scale * weights, descent, tol, run.deadline) / scale
