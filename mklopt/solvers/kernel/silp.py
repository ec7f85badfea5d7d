"""Sonnenburg's semi-infinite linear program."""

from dataclasses import dataclass

import numpy as np

from mklopt.base.arrays import Array
from mklopt.formulations.kernel import KernelPoint
from mklopt.solvers.contract import Candidate, Run, Steps
from mklopt.solvers.kernel.method import SimplexMethod
from mklopt.solvers.kernel.objective import first_svm
from mklopt.solvers.svm import Evaluation, WeightedKernels
from mklopt.solvers.svm.estimate import sample_gap

FIRST_TOL, NEXT_TOL = 1e-3, 1e-2  # of the SVMs' margins, as shares of the gap
TIGHTEST_TOL = 1e-14
OPTIONS: dict[str, bool | float | str] = {
    "output_flag": False,
    "presolve": "off",
    "simplex_iteration_limit": 20_000,
    "primal_feasibility_tolerance": 1e-10,
    "dual_feasibility_tolerance": 1e-10,
}


@dataclass(frozen=True)
class SILP(SimplexMethod):
    """Cutting planes on M(η) (Sonnenburg, Rätsch, Schäfer and Schölkopf, 2006, algorithm 1).

    Every a gives a cut, M(η) ≥ gains(a) - ½ η'q(a). A linear program finds the η where the highest cut is lowest, and
    the SVM there gives the next cut. The iterates jump about, and a single a proves little. But the cuts' a, averaged by
    the program's multipliers, prove at least its value, so that average is offered too, with the best η so far.
    Its arguments are those of `KernelMethod`.
    """

    name = "silp"
    title = "cutting planes (SILP)"

    def steps(self, problem: WeightedKernels, start: KernelPoint, run: Run) -> Steps:
        loss, tol = problem.loss, FIRST_TOL * run.gap
        here = best = yield from first_svm(problem, start, run, tol)
        master = _Master(len(start.weights), problem.gap_unit(here.value) or 1.0)
        while answer := master.with_cut(here, run):
            weights, lower, average = answer
            gap = (_upper(best) - lower) / (problem.gap_unit(lower) or 1e-300)
            tol = min(tol, NEXT_TOL * max(gap, 0.0))
            last, here = here, here.moved_to(problem.weight_set.repair(weights), tol)
            best = min(best, here, key=_upper)
            yield Candidate(
                **here.candidate().parts,
                estimate=float(np.minimum(here.gap.total, gap)),
                alternatives=[{"weights": best.weights, "coef": loss.shaped(best.a), "alpha": loss.alpha(average)}],
            )
            if np.array_equal(last.a, here.a):
                if not tol > TIGHTEST_TOL:
                    return
                tol *= NEXT_TOL


def _upper(here: Evaluation) -> float:
    """About the primal objective of an SVM that is not solved exactly."""
    return here.value + sample_gap(here.function.loss, here.a, here.f)


class _Master:
    """min θ over η on the simplex, with θ above every cut. HiGHS keeps its basis as cuts are added."""

    def __init__(self, m: int, unit: float) -> None:
        import highspy

        self._lp, self._optimal = highspy.Highs(), highspy.HighsModelStatus.kOptimal
        self._unit, self._columns, self._cuts = unit, np.arange(m + 1, dtype=np.int32), list[Array]()
        for option, value in OPTIONS.items():
            self._lp.setOptionValue(option, value)
        self._lp.addVars(m + 1, np.r_[np.zeros(m), -np.inf], np.full(m + 1, np.inf))
        self._lp.changeColCost(m, 1.0)
        self._lp.addRow(1.0, 1.0, m, self._columns[:m], np.ones(m))

    def with_cut(self, here: Evaluation, run: Run) -> tuple[Array, float, Array] | None:
        """The next η, the lower bound and the averaged a; None if the program has become too ill-conditioned."""
        loss = here.function.loss
        # Under a hard margin M may be infinite at η, and a huge. A small multiple of a cuts that η off just as well.
        scale = min(1.0, 100 * self._unit / abs(here.value or 1.0)) if loss.is_hard else 1.0
        gains, row = loss.gains(scale * here.a).sum(), np.r_[scale**2 * here.q / (2 * self._unit), 1.0]
        self._lp.addRow(gains / self._unit, np.inf, len(row), self._columns, row)
        self._cuts.append(scale * here.a)
        self._lp.run()
        run.count("linear_programs")
        if self._lp.getModelStatus() != self._optimal:
            return None
        solution = self._lp.getSolution()
        values, shares = np.array(solution.col_value), np.array(solution.row_dual[1:])
        used = np.flatnonzero(shares > 0)
        average = np.average([self._cuts[cut] for cut in used], axis=0, weights=shares[used])
        return values[:-1], values[-1] * self._unit, average
