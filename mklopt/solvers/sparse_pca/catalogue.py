"""The methods for sparse PCA, each on a working set of variables."""

from dataclasses import dataclass
from itertools import islice

from mklopt.formulations.problem import Problem
from mklopt.formulations.sparse_pca import SparsePCAPoint
from mklopt.solvers.contract import Method, Run, Steps, offers
from mklopt.solvers.methods.sequence import hand_over
from mklopt.solvers.sparse_pca.admm import SparsePCAADMM
from mklopt.solvers.sparse_pca.first_order import SparsePCASmoothing
from mklopt.solvers.sparse_pca.interior_point import SparsePCAInteriorPoint
from mklopt.solvers.sparse_pca.method import BudgetedVariance
from mklopt.solvers.sparse_pca.working_set import VariableWorkingSet

MOST_FOR_INTERIOR_POINT = 100  # variables, at which its step takes about a second

METHODS: tuple[Method, ...] = (
    VariableWorkingSet(SparsePCAADMM()),
    VariableWorkingSet(SparsePCASmoothing()),
    VariableWorkingSet(SparsePCAInteriorPoint()),
)


@dataclass(frozen=True)
class SparsePCAAuto(SparsePCAADMM):
    """ADMM, which is the fastest even on a few variables. It crawls where X has a high rank, as when many sets of
    variables tie. So a small problem goes to the interior-point method once ADMM has cost as much as that would.
    """

    def iterate(self, problem: BudgetedVariance, start: SparsePCAPoint, run: Run) -> Steps:
        p, other = len(problem.S), SparsePCAInteriorPoint()
        can_hand_over = p <= MOST_FOR_INTERIOR_POINT and not other.refusal(problem)
        equal_cost = 1000 + p**3 // 100  # in steps of ADMM
        yield from islice(super().iterate(problem, start, run), equal_cost if can_hand_over else None)
        yield from hand_over(other, "ADMM was slow here, so auto went on with interior-point.", problem, start, run)


def auto(problem: Problem) -> Method | None:
    return VariableWorkingSet(SparsePCAAuto()) if offers(problem, BudgetedVariance) else None
