"""What `auto` runs on the graphical lasso."""

from dataclasses import dataclass

import numpy as np

from mklopt.formulations.covariance import CovariancePoint
from mklopt.solvers.contract import Method, Run, Steps, Work
from mklopt.solvers.covariance.active_set import CovarianceActiveSet
from mklopt.solvers.covariance.admm import CovarianceADMM
from mklopt.solvers.covariance.block_coordinate import CovarianceBlockCoordinate
from mklopt.solvers.covariance.first_order import CovarianceProximalGradient
from mklopt.solvers.covariance.hessian import MOST_DIRECT
from mklopt.solvers.covariance.interior_point import CovarianceInteriorPoint
from mklopt.solvers.covariance.method import LogDetInBox
from mklopt.solvers.covariance.sweeps import Sweeps
from mklopt.solvers.methods.sequence import hand_over, until

WINDOW, RECENT = 30, 5  # sweeps crawl if the best of the recent moves is not a tenth of that a window earlier
ADMM_STEPS = 3000
# A method on trial goes on while the gap is below HEAD_START times its rate to the power of its steps.
HEAD_START, GRADIENT_RATE, ADMM_RATE = 4, 7 / 8, 0.1 ** (1 / 100)
# The flops of one sweep, in units of p³, at which it costs about as much as
DENSE = 8  # twenty gradient steps,
COSTLY = 150  # and a hundred steps of ADMM.


@dataclass(frozen=True)
class CovarianceAuto(CovarianceBlockCoordinate):
    """Block-coordinate ascent, which is the fastest by far on sparse answers. The result says if it hands over:

    - When the answer turns out dense, gradient steps are tried, for as long as they cut the gap quickly.
    - When sweeps crawl, stall or cost too much, as on nearly equal columns, the interior-point method takes over.
      If its system is too large to factor, ADMM comes first.
    - Those two can fail where entries have no penalty, as under a known graph. There the active-set method is tried
      too, if it can factor its system, and ADMM goes on only while it is quick.
    """

    def iterate(self, problem: LogDetInBox, start: CovariancePoint, run: Run) -> Steps:
        sweeps = Sweeps.from_start(problem.box, start)
        if CovarianceADMM().refusal(problem):  # nothing else fits in memory
            yield from self.ascend(sweeps, run)
        elif (yield from self._ascend_while_quick(problem, start, sweeps, run)):
            yield from _ill_conditioned(problem, start, sweeps, run)

    def _ascend_while_quick(self, problem: LogDetInBox, start: CovariancePoint, sweeps: Sweeps, run: Run) -> Work[bool]:
        """Returns False if the problem has no solution."""
        ascent, p = self.ascend(sweeps, run), len(problem.box.S)

        def costs_over(flops: float) -> bool:
            return p * (p - 1) / 2 > MOST_DIRECT and sweeps.work > flops * p**3

        feasible = yield from until(lambda _: _crawls(sweeps) or costs_over(DENSE), ascent)
        if not feasible or _crawls(sweeps) or not costs_over(DENSE):
            return feasible
        reason = "The answer is dense, so auto tried first-order steps."
        gradient = hand_over(CovarianceProximalGradient(), reason, problem, start, run)
        yield from until(lambda steps: run.gap > HEAD_START * GRADIENT_RATE**steps, gradient)
        run.notes.append("It then went back to block-coordinate ascent.")
        return (yield from until(lambda _: _crawls(sweeps) or costs_over(COSTLY), ascent))


def _ill_conditioned(problem: LogDetInBox, start: CovariancePoint, sweeps: Sweeps, run: Run) -> Steps:
    p, movable = len(problem.box.S), np.count_nonzero(problem.box.half_widths) // 2
    pinned = p * (p - 1) // 2 - movable  # pairs with no penalty
    support = p + max(pinned, (sweeps.precision.nnz - p) // 2)
    suits_active_set = pinned > 0 and support <= MOST_DIRECT
    methods: list[Method] = [CovarianceInteriorPoint()]
    if suits_active_set:
        methods.append(CovarianceActiveSet(MOST_DIRECT))
    if movable > MOST_DIRECT:
        reached, run.warm = CovariancePoint(sweeps.precision, sweeps.W), True
        reason = "Block-coordinate ascent was slow here, so auto went on with admm."
        admm = hand_over(CovarianceADMM(), reason, problem, reached, run)
        if suits_active_set:
            yield from until(lambda steps: run.gap > HEAD_START * ADMM_RATE**steps, admm)
        else:
            yield from until(lambda steps: steps >= ADMM_STEPS, admm)
        methods.reverse()  # the one that can factor its system comes first
    for method in methods:
        if not method.refusal(problem):
            reason = f"The problem is ill-conditioned, so auto went on with {method.name}."
            yield from hand_over(method, reason, problem, start, run)
    run.notes.append("The solution is too ill-conditioned for a closer bound: raise the penalty, or tol.")


def _crawls(sweeps: Sweeps) -> bool:
    recent, earlier = sweeps.moves[-RECENT:], sweeps.moves[-WINDOW - RECENT : -WINDOW]
    return len(sweeps.moves) > WINDOW + RECENT and min(recent) > min(earlier) / 10
