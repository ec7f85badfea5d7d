"""What the solvers of kernel problems share: the capability they need, and a working set of kernels."""

from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from mklopt.base.arrays import Array, Indices
from mklopt.formulations.kernel import KernelPoint, KernelProblem, NormBall
from mklopt.solvers.contract import Candidate, Method, Run, Steps

FEW_KERNELS = 32  # with no more than these, a working set saves nothing


@dataclass(frozen=True)
class KernelMethod(Method):
    """A method for presolved kernel problems, whose `NormBall` is the unit ball. It implements `steps`.

    Args:
        working_set: On the simplex, where few kernels end with weight, solve for a few at a time.
    """

    working_set: bool = True

    requires: ClassVar[type] = KernelProblem
    needs: ClassVar[str] = "a kernel problem with non-negative weights"
    weight_set: ClassVar[type] = NormBall
    weight_set_needs: ClassVar[str] = "a NormBall as its weight set"

    def steps(self, problem: KernelProblem, start: KernelPoint, run: Run) -> Steps:
        raise NotImplementedError

    def lacks(self, problem: KernelProblem) -> str | None:
        return super().lacks(problem) or (
            None if isinstance(problem.weight_set, self.weight_set) else self.weight_set_needs
        )

    def uses_working_set(self, problem: KernelProblem) -> bool:
        ball = problem.weight_set
        return self.working_set and isinstance(ball, NormBall) and ball.p == 1 and len(problem.kernels) > FEW_KERNELS

    def iterate(self, problem: KernelProblem, start: KernelPoint, run: Run) -> Steps:
        if self.uses_working_set(problem):
            return _with_working_set(self, problem, start, run)
        return self.steps(problem.stored(), start, run)


def _with_working_set(method: KernelMethod, problem: KernelProblem, start: KernelPoint, run: Run) -> Steps:
    """Column generation: solve on some kernels, price all of them by q_m, add those that beat the set, and repeat."""
    kernels, point, warm = _first_set(problem, start, run), start, run.warm
    gap = 1.0
    while True:
        inner = run.nested(warm=warm, gap=gap)
        restricted = problem.restricted(kernels)
        first = replace(point, weights=restricted.weight_set.repair(point.weights[kernels]))
        candidate, q = None, None
        for step in method.steps(restricted, first, inner):
            if step is None:
                yield None
                continue
            candidate, q = step, None
            own = 0.0 if step.estimate is None or np.isnan(step.estimate) else step.estimate
            inner.gap = min(inner.gap, own)
            estimate = max(gap, 2 * run.tol)
            if own <= max(gap * ACCURACY, run.tol):
                q, excess = _price(problem, kernels, step, run)
                estimate = gap = own + excess
            yield _on_all_kernels(step, kernels, len(problem.kernels), estimate)
            if q is not None and excess > own and gap > run.tol:
                break
        if candidate is None:
            return
        q = _price(problem, kernels, candidate, run)[0] if q is None else q
        if not q.max() > q[kernels].max():
            return
        weights = _on_all_kernels(candidate, kernels, len(q), gap).parts["weights"]
        point, gap = replace(point, weights=weights, alpha=candidate.parts["alpha"]), min(gap, 1.0)
        warm = not np.isnan(candidate.estimate or 0.0)  # a ray of the smaller problem is no start
        kernels, point = _next_set(kernels, weights, q, gap), point if warm else replace(point, alpha=start.alpha)


ACCURACY = 0.1
GROWTH = 24


def _first_set(problem: KernelProblem, start: KernelPoint, run: Run) -> Indices:
    """The support of a warm start; else the kernels best aligned with the targets."""
    support = np.flatnonzero(start.weights > 1e-6 * start.weights.max())
    if run.warm and len(support) < len(start.weights):
        return support
    loss = problem.loss
    a = loss.signed(start.alpha) if start.alpha.any() else loss.b - loss.b.mean(axis=0)
    run.count("kernel_passes")
    return np.sort(np.argsort(-problem.kernels.quadratic_forms(a), kind="stable")[:GROWTH])


def _price(problem: KernelProblem, kernels: Indices, candidate: Candidate, run: Run) -> tuple[Array, float]:
    """q for all kernels, and what those outside the set add to the relative gap."""
    run.count("kernel_passes")
    a = problem.loss.signed(candidate.parts["alpha"])
    q = problem.kernels.quadratic_forms(a)
    dual = float(problem.loss.gains(a).sum()) - q[kernels].max() / 2
    excess = (q.max() - q[kernels].max()) / 2
    return q, excess / (problem.gap_unit(dual) or 1e-300)


def _next_set(kernels: Indices, weights: Array, q: Array, gap: float) -> Indices:
    """Keep the kernels that have weight or nearly deserve it, and add the best of the others."""
    level = q[kernels].max()
    kept = kernels[(weights[kernels] > 1e-3 * gap * weights.max()) | (q[kernels] > 0.9 * level)]
    outside = np.setdiff1d(np.flatnonzero(q > 0.9 * level), kernels, assume_unique=True)
    return np.union1d(kept, outside[np.argsort(-q[outside], kind="stable")[: max(GROWTH, len(kept) // 2)]])


def _on_all_kernels(candidate: Candidate, kernels: Indices, count: int, estimate: float) -> Candidate:
    readings = []
    for parts in (candidate.parts, *candidate.alternatives):
        readings.append({**parts, "weights": np.bincount(kernels, parts["weights"], count)})
    return Candidate(estimate=estimate, alternatives=readings[1:], **readings[0])
