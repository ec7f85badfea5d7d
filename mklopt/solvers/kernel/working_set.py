"""The simplex problem on a working set of kernels, for any of its solvers. The price of kernel m is q_m = a'K_m a."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from mklopt.base.arrays import Indices
from mklopt.formulations.kernel import KernelPoint, KernelProblem, NormBall
from mklopt.kernels.stack import KernelCache
from mklopt.solvers.contract import Candidate, Run, Steps, Work
from mklopt.solvers.methods.working_set import Prices, leading
from mklopt.solvers.svm import WeightedKernels

KernelSteps = Callable[[WeightedKernels, KernelPoint, Run], Steps]

ACCURACY = 0.1  # a set is solved to this share of the whole problem's gap before the others are priced
CLOSE = 0.9  # a kernel is worth having if its q is this close to the set's largest
IN_USE = 1e-6  # a warm start uses a kernel if it has this share of the largest weight
STILL_IN_USE = 1e-3  # an iterate does if it has this share, times the gap
SETTLED = 0.3  # below this gap the order of the kernels changes little, so only the leading ones are priced
LEADING_SHARE, LEADING_MULTIPLE = 1 / 8, 3  # those are a share of all kernels, or a multiple of the set if that is more
SEPARATING = 0.5  # a set whose own gap stays above this can hardly separate a hard margin


def first_prices(problem: WeightedKernels, start: KernelPoint, run: Run) -> Prices:
    """A warm start keeps its kernels. Otherwise all compete, by their alignment with its α or with the targets."""
    loss, weights = problem.loss, start.weights
    every, support = np.arange(len(weights)), np.flatnonzero(weights > IN_USE * weights.max())
    if run.warm and len(support) < len(weights):
        return Prices(kept=support, violators=every[:0], scores=weights)
    run.count("kernel_passes")
    a = loss.signed(start.alpha) if start.alpha.any() else loss.b - loss.b.mean(axis=0)
    return Prices(kept=every[:0], violators=every, scores=problem.kernels.quadratic_forms(a))


class SomeKernels:
    """The iterate, the kernels in the set, and their latest prices."""

    def __init__(self, steps: KernelSteps, problem: WeightedKernels, start: KernelPoint, run: Run) -> None:
        self.steps, self.problem, self.start, self.run = steps, problem, start, run
        self.cache = KernelCache(problem.kernels)
        self.point, self.is_warm = start, run.warm
        self.members = np.arange(0)
        self.q = np.zeros(len(problem.kernels))
        self.priced = np.arange(len(self.q))  # the kernels whose q is up to date
        self.gap = 1.0  # of the whole problem
        self.own_gap = 0.0  # of the problem on the set
        self.is_over = False

    def price(self) -> Work[Prices | None]:
        """Keep the kernels that have weight or nearly deserve it. The last solve has left their prices."""
        yield from ()  # It is quick, and needs no heartbeat.
        if self.is_over:
            return None
        if not len(self.members):
            return first_prices(self.problem, self.start, self.run)
        members, weights = self.members, self.point.weights
        is_close = self.q > CLOSE * self.q[members].max()
        has_weight = weights[members] > STILL_IN_USE * min(self.gap, 1.0) * weights.max()
        kept = members[is_close[members] | has_weight] if self.is_warm else members
        is_close[members] = False
        return Prices(kept, np.flatnonzero(is_close), self.q)

    def solve_on(self, members: Indices) -> Work[None]:
        self.members, simplex = members, NormBall(1, np.ones(len(members)))
        restricted = KernelProblem(self.cache.take(members), self.problem.loss, simplex)
        start = replace(self.point, weights=simplex.repair(self.point.weights[members]))
        inner = self.run.nested(warm=self.is_warm, gap=min(self.gap, 1.0))
        last = yield from self._follow(self.steps(restricted, start, inner), inner)
        if last is None:
            self.is_over = True
            return
        # If the set can hardly separate a hard margin, its α is far along a ray: it is no start, and no reason to drop any.
        self.is_warm = not self.problem.loss.is_hard or 0 < self.own_gap < SEPARATING
        alpha = last.parts["alpha"] if self.is_warm else self.start.alpha
        self.point = replace(self.point, weights=last.parts["weights"], alpha=alpha)

    def _follow(self, steps: Steps, inner: Run) -> Work[Candidate | None]:
        """Pass on a solver's steps until other kernels are needed, and return the last. None if none would help."""
        last, tol = None, self.run.tol
        for step in steps:
            if step is None:
                yield None
                continue
            self.own_gap = 0.0 if step.estimate is None or np.isnan(step.estimate) else step.estimate
            inner.gap = min(inner.gap, self.own_gap)
            last, excess = self._on_all_kernels(step), 0.0
            if self.own_gap <= max(ACCURACY * self.gap, tol):
                # If the run goes on after a gap that looked small enough, the leading kernels weren't all.
                excess = self._update_prices(last, leading_only=tol < self.gap < SETTLED)
                self.gap = self.own_gap + excess
            last.estimate = np.maximum(self.gap, step.estimate or 0.0)  # NaN, which may be a ray, stays NaN.
            yield last
            if excess > self.own_gap and self.gap > tol:
                return last
        has_violators = last is not None and self._update_prices(last, leading_only=False) > 0
        return last if has_violators else None

    def _update_prices(self, candidate: Candidate, leading_only: bool) -> float:
        """Price at the candidate's α, and return what the kernels outside the set add to the relative gap."""
        loss, count = self.problem.loss, len(self.q)
        a = loss.signed(candidate.parts["alpha"])
        if leading_only:
            how_many = max(int(LEADING_SHARE * count), LEADING_MULTIPLE * len(self.members))
            self.priced = np.union1d(self.members, leading(self.q, self.priced, how_many))
        else:
            self.priced = np.arange(count)
        self.run.count("kernel_passes", len(self.priced) / count)
        self.q[:] = 0.0
        self.q[self.priced] = self.problem.kernels.take(self.priced).quadratic_forms(a)
        level = self.q[self.members].max()
        unit = self.problem.gap_unit(float(loss.gains(a).sum()) - level / 2)
        return (self.q.max() - level) / 2 / (unit or 1e-300)

    def _on_all_kernels(self, candidate: Candidate) -> Candidate:
        first, *others = (
            {**parts, "weights": np.bincount(self.members, parts["weights"], len(self.q))}
            for parts in (candidate.parts, *candidate.alternatives)
        )
        return Candidate(alternatives=others, **first)
