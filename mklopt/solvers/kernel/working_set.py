"""Column generation around any solver of the simplex problem.

Few kernels end with weight. So solve on some, price all of them by q_m, bring in those that beat the set, and repeat.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from mklopt.base.arrays import Array, Indices
from mklopt.formulations.kernel import KernelPoint, KernelProblem, NormBall
from mklopt.kernels.stack import Shelf
from mklopt.solvers.contract import Candidate, Run, Steps

ACCURACY = 0.1  # a set is solved to this share of the whole problem's gap before the others are priced
GROWTH = 16  # kernels that enter at once
CLOSE = 0.9  # a kernel is worth having if its q is this close to the set's largest
SETTLED = 0.3  # below this gap the order of the kernels changes little, so only the leading ones are priced


def with_working_set(
    steps: Callable[[KernelProblem, KernelPoint, Run], Steps], problem: KernelProblem, start: KernelPoint, run: Run
) -> Steps:
    shelf, prices = Shelf(problem.kernels), _Prices(problem, run)
    kernels, point, warm, gap = prices.first_set(start), start, run.warm, 1.0
    while True:
        restricted = KernelProblem(shelf.take(kernels), problem.loss, NormBall(1, np.ones(len(kernels))))
        inner, last = run.nested(warm=warm, gap=min(gap, 1.0)), None
        for step in steps(
            restricted, replace(point, weights=restricted.weight_set.repair(point.weights[kernels])), inner
        ):
            if step is None:
                yield None
                continue
            own = 0.0 if step.estimate is None or np.isnan(step.estimate) else step.estimate
            inner.gap, last, excess = min(inner.gap, own), _on_all_kernels(step, kernels, len(start.weights)), 0.0
            if own <= max(ACCURACY * gap, run.tol):
                # If the run goes on after a gap that looked small enough, the leading kernels weren't all.
                excess = prices.update(last, kernels, leading_only=run.tol < gap < SETTLED)
                gap = own + excess
            last.estimate = np.maximum(gap, step.estimate or 0.0)  # NaN, which may be a ray, stays NaN
            yield last
            if excess > own and gap > run.tol:
                break
        else:
            if last is None or prices.update(last, kernels, leading_only=False) <= 0:
                return
        # If the set can hardly separate a hard margin, its α is far along a ray: it is no start, and no reason to drop any.
        warm = not problem.loss.is_hard or (step is not None and 0 < (step.estimate or 0.0) < 0.5)
        point = replace(point, weights=last.parts["weights"], alpha=last.parts["alpha"] if warm else start.alpha)
        kernels = prices.next_set(kernels, point.weights if warm else np.ones(len(start.weights)), min(gap, 1.0))


class _Prices:
    """The latest q_m of the kernels."""

    def __init__(self, problem: KernelProblem, run: Run) -> None:
        self.problem, self.run = problem, run
        self.q, self.priced = np.zeros(len(problem.kernels)), np.arange(len(problem.kernels))

    def first_set(self, start: KernelPoint) -> Indices:
        """The support of a warm start; else the kernels best aligned with the targets."""
        loss, support = self.problem.loss, np.flatnonzero(start.weights > 1e-6 * start.weights.max())
        if self.run.warm and len(support) < len(start.weights):
            return support
        self._price(loss.signed(start.alpha) if start.alpha.any() else loss.b - loss.b.mean(axis=0))
        return np.sort(self._best(self.priced, GROWTH))

    def update(self, candidate: Candidate, kernels: Indices, leading_only: bool) -> float:
        """Price at the candidate's α, and return what the kernels outside the set add to the relative gap."""
        a, count = self.problem.loss.signed(candidate.parts["alpha"]), len(self.q)
        leading = np.union1d(kernels, self._best(self.priced, max(count // 8, 3 * len(kernels))))
        self.priced = leading if leading_only else np.arange(count)
        self._price(a)
        level = self.q[kernels].max()
        unit = self.problem.gap_unit(float(self.problem.loss.gains(a).sum()) - level / 2)
        return (self.q.max() - level) / 2 / (unit or 1e-300)

    def next_set(self, kernels: Indices, weights: Array, gap: float) -> Indices:
        """Keep the kernels that have weight or nearly deserve it, and add the best of the others."""
        close = self.q > CLOSE * self.q[kernels].max()
        kept = kernels[close[kernels] | (weights[kernels] > 1e-3 * gap * weights.max())]
        close[kernels] = False
        return np.union1d(kept, self._best(np.flatnonzero(close), max(GROWTH, len(kept) // 2)))

    def _price(self, a: Array) -> None:
        self.run.count("kernel_passes", len(self.priced) / len(self.q))
        self.q[:] = 0.0
        self.q[self.priced] = self.problem.kernels.take(self.priced).quadratic_forms(a)

    def _best(self, among: Indices, count: int) -> Indices:
        return among[np.argsort(-self.q[among], kind="stable")[:count]]


def _on_all_kernels(candidate: Candidate, kernels: Indices, count: int) -> Candidate:
    first, *others = (
        {**parts, "weights": np.bincount(kernels, parts["weights"], count)}
        for parts in (candidate.parts, *candidate.alternatives)
    )
    return Candidate(alternatives=others, **first)
