"""The methods for the graphical lasso, and the rule by which `auto` picks one."""

from collections.abc import Callable, Generator
from dataclasses import dataclass
from functools import partial
from math import inf
from operator import le

from mklopt.formulations.covariance import CovariancePoint, SparseInverseCovariance
from mklopt.formulations.problem import Problem
from mklopt.solvers.active_set.covariance import CovarianceActiveSet
from mklopt.solvers.contract import Candidate, Method, Run, Steps
from mklopt.solvers.coordinate.covariance import CovarianceBlockCoordinate
from mklopt.solvers.coordinate.covariance_sweeps import Sweeps
from mklopt.solvers.first_order.covariance import CovarianceProximalGradient
from mklopt.solvers.first_order.covariance_admm import CovarianceADMM
from mklopt.solvers.interior_point.covariance import DIRECT_UP_TO, CovarianceInteriorPoint
from mklopt.solvers.newton.covariance import CovarianceNewton

METHODS: tuple[Method, ...] = (
    CovarianceBlockCoordinate(),
    CovarianceInteriorPoint(),
    CovarianceActiveSet(),
    CovarianceProximalGradient(),
    CovarianceNewton(),
    CovarianceADMM(),
)
WINDOW = 30  # sweeps
DENSE = 8  # a sweep of more than this many times p³ flops costs as much as a whole run of a dense method


@dataclass(frozen=True)
class CovarianceAuto(CovarianceBlockCoordinate):
    """Block-coordinate ascent, which is the fastest by far on sparse answers. The result says if it hands over:

    - when a sweep is costly, since the answer is dense: to 80 gradient steps, and then as below;
    - when it crawls or stalls, as on nearly equal columns: to the interior-point method if that can factor its
      system, and otherwise first to 3,000 steps of ADMM.
    """

    def iterate(self, problem: SparseInverseCovariance, start: CovariancePoint, run: Run) -> Steps:
        sweeps, p = Sweeps.from_start(problem.box, start), len(problem)
        plan: list[tuple[Method, float]] = [(CovarianceADMM(), 3000)] if p > DIRECT_UP_TO else []
        plan = [stage for stage in (*plan, (CovarianceInteriorPoint(), inf)) if stage[0].refusal(problem) is None]

        def is_dense() -> bool:
            return p > DIRECT_UP_TO and sweeps.work > DENSE * p**3

        feasible = yield from _until(lambda _: bool(plan) and (is_dense() or _crawls(sweeps)), self.ascend(sweeps, run))
        if plan and is_dense():
            plan.insert(0, (CovarianceProximalGradient(), 80))
        for method, steps in plan if feasible else ():
            run.notes.append(f"Block-coordinate ascent was slow here, so auto went on with {method.name}.")
            yield from _until(partial(le, steps), method.iterate(problem, start, run))


def _until(enough: Callable[[int], bool], steps: Steps) -> Generator[Candidate | None, None, bool]:
    """Pass steps on until `enough`, given the number of candidates so far. Returns False if the solver did."""
    count = 0
    while not enough(count):
        try:
            candidate = next(steps)
        except StopIteration as stop:
            return stop.value is not False
        count += candidate is not None
        yield candidate
    return True


def _crawls(sweeps: Sweeps) -> bool:
    moves = sweeps.moves
    return len(moves) > WINDOW + 5 and min(moves[-5:]) > min(moves[-WINDOW - 5 : -WINDOW]) / 10


def auto(problem: Problem) -> Method | None:
    return CovarianceAuto() if isinstance(problem, SparseInverseCovariance) else None
