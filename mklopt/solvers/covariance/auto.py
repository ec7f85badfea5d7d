"""What `auto` runs on the graphical lasso."""

from collections.abc import Callable, Generator
from dataclasses import dataclass

import numpy as np

from mklopt.formulations.covariance import CovariancePoint, SparseInverseCovariance
from mklopt.solvers.contract import Candidate, Method, Run, Steps
from mklopt.solvers.covariance.active_set import CovarianceActiveSet
from mklopt.solvers.covariance.admm import CovarianceADMM
from mklopt.solvers.covariance.block_coordinate import CovarianceBlockCoordinate
from mklopt.solvers.covariance.first_order import CovarianceProximalGradient
from mklopt.solvers.covariance.hessian import MOST_DIRECT
from mklopt.solvers.covariance.interior_point import CovarianceInteriorPoint
from mklopt.solvers.covariance.sweeps import Sweeps

WINDOW, RECENT = 30, 5  # sweeps crawl if the best of the recent moves is not a tenth of that a window earlier
ADMM_STEPS = 3000
# The flops of one sweep, in units of p³, at which it costs about as much as
DENSE = 8  # twenty gradient steps,
COSTLY = 150  # and a hundred steps of ADMM.


@dataclass(frozen=True)
class CovarianceAuto(CovarianceBlockCoordinate):
    """Block-coordinate ascent, which is the fastest by far on sparse answers. The result says if it hands over:

    - When the answer turns out dense, gradient steps are tried, for as long as each cuts the gap by an eighth.
    - When sweeps crawl, stall or cost too much, as on nearly equal columns, the interior-point method takes over.
      If its system is too large to factor, ADMM comes first.
    - Those two can fail where entries have no penalty, as under a known graph. There the active-set method is tried
      too, if it can factor its system, and ADMM goes on only while each 100 steps cut the gap tenfold.
    """

    def iterate(self, problem: SparseInverseCovariance, start: CovariancePoint, run: Run) -> Steps:
        sweeps = Sweeps.from_start(problem.box, start)
        if CovarianceADMM().refusal(problem):  # nothing else fits in memory
            yield from self.ascend(sweeps, run)
        elif (yield from self._ascend_while_quick(problem, start, sweeps, run)):
            yield from _ill_conditioned(problem, start, sweeps, run)

    def _ascend_while_quick(
        self, problem: SparseInverseCovariance, start: CovariancePoint, sweeps: Sweeps, run: Run
    ) -> Generator[Candidate | None, None, bool]:
        """Returns False if the problem has no solution."""
        ascent, p = self.ascend(sweeps, run), len(problem)

        def costs_over(flops: float) -> bool:
            return p * (p - 1) / 2 > MOST_DIRECT and sweeps.work > flops * p**3

        feasible = yield from _until(lambda _: _crawls(sweeps) or costs_over(DENSE), ascent)
        if not feasible or _crawls(sweeps) or not costs_over(DENSE):
            return feasible
        run.hand_over(CovarianceProximalGradient(), "The answer is dense, so auto tried first-order steps.")
        gradient = CovarianceProximalGradient().iterate(problem, start, run)
        yield from _until(lambda steps: run.gap > 4 * (7 / 8) ** steps, gradient)
        run.notes.append("It then went back to block-coordinate ascent.")
        return (yield from _until(lambda _: _crawls(sweeps) or costs_over(COSTLY), ascent))


def _ill_conditioned(problem: SparseInverseCovariance, start: CovariancePoint, sweeps: Sweeps, run: Run) -> Steps:
    p, movable = len(problem), np.count_nonzero(problem.box.half_widths) // 2
    pinned = p * (p - 1) // 2 - movable  # pairs with no penalty
    support = p + max(pinned, (sweeps.precision.nnz - p) // 2)
    suits_active_set = pinned > 0 and support <= MOST_DIRECT
    methods: list[Method] = [CovarianceInteriorPoint()]
    if suits_active_set:
        methods.append(CovarianceActiveSet(MOST_DIRECT))
    if movable > MOST_DIRECT:
        run.hand_over(CovarianceADMM(), "Block-coordinate ascent was slow here, so auto went on with admm.")
        reached, run.warm = CovariancePoint(sweeps.precision, sweeps.W), True
        admm = CovarianceADMM().iterate(problem, reached, run)
        yield from _until(lambda n: run.gap > 4 * 0.1 ** (n / 100) if suits_active_set else n >= ADMM_STEPS, admm)
        methods.reverse()  # the one that can factor its system comes first
    for method in methods:
        if not method.refusal(problem):
            run.hand_over(method, f"The problem is ill-conditioned, so auto went on with {method.name}.")
            yield from method.iterate(problem, start, run)
    run.notes.append("The solution is too ill-conditioned for a closer bound: raise the penalty, or tol.")


def _crawls(sweeps: Sweeps) -> bool:
    recent, earlier = sweeps.moves[-RECENT:], sweeps.moves[-WINDOW - RECENT : -WINDOW]
    return len(sweeps.moves) > WINDOW + RECENT and min(recent) > min(earlier) / 10


def _until(enough: Callable[[int], bool], steps: Steps) -> Generator[Candidate | None, None, bool]:
    """Pass steps on until `enough`, given the number of candidates so far. Returns False if the solver does."""
    count = 0
    while not enough(count):
        try:
            candidate = next(steps)
        except StopIteration as stop:
            return stop.value is not False
        count += candidate is not None
        yield candidate
    return True
