"""Column generation around any solver of the simplex problem.

Few kernels end with weight. So solve on some, price all of them by q_m, bring in those that beat the set, and repeat.
"""

from collections.abc import Callable, Generator
from dataclasses import replace

import numpy as np

from mklopt.base.arrays import Array, Indices
from mklopt.formulations.kernel import KernelPoint, KernelProblem, NormBall
from mklopt.kernels.stack import KernelCache as Shelf
from mklopt.solvers.contract import Candidate, Run, Steps

ACCURACY = 0.1  # a set is solved to this share of the whole problem's gap before the others are priced
GROWTH = 16  # kernels that enter at once
CLOSE = 0.9  # a kernel is worth having if its q is this close to the set's largest
SETTLED = 0.3  # below this gap the order of the kernels changes little, so only the leading ones are priced


def with_working_set(
    steps: Callable[[KernelProblem, KernelPoint, Run], Steps], problem: KernelProblem, start: KernelPoint, run: Run
) -> Steps:
    shelf, working = Shelf(problem.kernels), _WorkingSet(problem, first_set(problem, start, run), run)
    point, warm = start, run.warm
    while True:
        ball = NormBall(1, np.ones(len(working.kernels)))
        restricted = KernelProblem(shelf.take(working.kernels), problem.loss, ball)
        point = replace(point, weights=ball.repair(point.weights[working.kernels]))
        inner = run.nested(warm=warm, gap=min(working.gap, 1.0))
        last = yield from working.follow(steps(restricted, point, inner), inner)
        if last is None:
            return
        # If the set can hardly separate a hard margin, its α is far along a ray: it is no start, and no reason to drop any.
        warm = not problem.loss.is_hard or 0 < working.own_gap < 0.5
        point = replace(point, weights=last.parts["weights"], alpha=last.parts["alpha"] if warm else start.alpha)
        working.renew(point.weights if warm else np.ones(len(start.weights)))


def first_set(problem: KernelProblem, start: KernelPoint, run: Run) -> Indices:
    """The support of a warm start; else the kernels best aligned with its α or the targets."""
    loss, support = problem.loss, np.flatnonzero(start.weights > 1e-6 * start.weights.max())
    if run.warm and len(support) < len(start.weights):
        return support
    run.count("kernel_passes")
    a = loss.signed(start.alpha) if start.alpha.any() else loss.b - loss.b.mean(axis=0)
    return np.sort(entering(problem.kernels.quadratic_forms(a), np.arange(len(start.weights)), 0))


def entering(q: Array, among: Indices, inside: int) -> Indices:
    """The best of some kernels, and as many as may join a set of that size."""
    return _leading(q, among, max(GROWTH, inside // 2))


class _WorkingSet:
    """The kernels in the set, and the latest prices q_m."""

    def __init__(self, problem: KernelProblem, kernels: Indices, run: Run) -> None:
        self.problem, self.kernels, self.run = problem, kernels, run
        self.q, self.priced = np.zeros(len(problem.kernels)), np.arange(len(problem.kernels))
        self.gap, self.own_gap = 1.0, 0.0  # of the whole problem, and of the problem on the set

    def follow(self, steps: Steps, inner: Run) -> Generator[Candidate | None, None, Candidate | None]:
        """Pass on a solver's steps until other kernels are needed, and return the last. None if none would help."""
        last, tol = None, self.run.tol
        for step in steps:
            if step is None:
                yield None
                continue
            self.own_gap = 0.0 if step.estimate is None or np.isnan(step.estimate) else step.estimate
            inner.gap, last, excess = min(inner.gap, self.own_gap), self._on_all_kernels(step), 0.0
            if self.own_gap <= max(ACCURACY * self.gap, tol):
                # If the run goes on after a gap that looked small enough, the leading kernels weren't all.
                excess = self._price(last, leading_only=tol < self.gap < SETTLED)
                self.gap = self.own_gap + excess
            last.estimate = np.maximum(self.gap, step.estimate or 0.0)  # NaN, which may be a ray, stays NaN
            yield last
            if excess > self.own_gap and self.gap > tol:
                return last
        return last if last is not None and self._price(last, leading_only=False) > 0 else None

    def renew(self, weights: Array) -> None:
        """Keep the kernels that have weight or nearly deserve it, and add the best of the others."""
        old = self.kernels
        close = self.q > CLOSE * self.q[old].max()
        kept = old[close[old] | (weights[old] > 1e-3 * min(self.gap, 1.0) * weights.max())]
        close[old] = False
        self.kernels = np.union1d(kept, entering(self.q, np.flatnonzero(close), len(kept)))

    def _price(self, candidate: Candidate, leading_only: bool) -> float:
        """Price at the candidate's α, and return what the kernels outside the set add to the relative gap."""
        loss, count = self.problem.loss, len(self.q)
        a = loss.signed(candidate.parts["alpha"])
        leading = _leading(self.q, self.priced, max(count // 8, 3 * len(self.kernels)))
        self.priced = np.union1d(self.kernels, leading) if leading_only else np.arange(count)
        self.run.count("kernel_passes", len(self.priced) / count)
        self.q[:] = 0.0
        self.q[self.priced] = self.problem.kernels.take(self.priced).quadratic_forms(a)
        level = self.q[self.kernels].max()
        unit = self.problem.gap_unit(float(loss.gains(a).sum()) - level / 2)
        return (self.q.max() - level) / 2 / (unit or 1e-300)

    def _on_all_kernels(self, candidate: Candidate) -> Candidate:
        first, *others = (
            {**parts, "weights": np.bincount(self.kernels, parts["weights"], len(self.q))}
            for parts in (candidate.parts, *candidate.alternatives)
        )
        return Candidate(alternatives=others, **first)


def _leading(q: Array, among: Indices, count: int) -> Indices:
    return among[np.argsort(-q[among], kind="stable")[:count]]
