"""Sequential quadratic programming on the QCQP, with working sets of support vectors and support kernels."""

from __future__ import annotations

from dataclasses import KW_ONLY, dataclass
from functools import cached_property

import numpy as np

from mklopt.base.arrays import Array
from mklopt.base.memory import too_large
from mklopt.formulations.kernel import KernelPoint
from mklopt.solvers.contract import Candidate, Run, Steps, Work
from mklopt.solvers.kernel.active_set_qp import StepQP
from mklopt.solvers.kernel.boundary import boundary_at
from mklopt.solvers.kernel.method import KernelMethod
from mklopt.solvers.kernel.objective import LEAST_GAP, first_svm
from mklopt.solvers.methods import Armijo, DampingRule
from mklopt.solvers.methods.damping import Damping
from mklopt.solvers.methods.line_search import Line, LineSearch
from mklopt.solvers.svm import WeightedKernels
from mklopt.solvers.svm.estimate import estimate_gap
from mklopt.solvers.svm.value import margin_unit

GUESS_TOL = 1e-2  # of the SVM that gives a first guess at the support vectors
QP_TOL = 1e-2  # of each QP's multipliers, as a share of the gap
LOOSEST_QP_TOL, TIGHTEST_QP_TOL = 1e-4, 1e-13
ROUNDING = 1e-14  # of the dual objective


@dataclass(frozen=True)
class KernelActiveSet(KernelMethod):
    """Maximise the dual, gains(a) - t with ½ a'K_m a ≤ t for every kernel, by active-set SQP (Han, 1977; Powell, 1978).

    The iterate is a, and η are the multipliers of the kernels' constraints. Each step linearises those constraints,
    takes K_η as the curvature, and solves that QP by pivots. The dual objective is the merit function. No SVM is solved,
    except roughly for a first guess at the support vectors. The arguments not listed here are those of `KernelMethod`.

    Args:
        line_search: How far to go toward each QP's solution.
        damping: The curvature that is added for the flat directions of K_η, as a share of the margin.
        watchdog: Whether a full step that halves the least gap so far is taken with no search. Near the solution a good
            step may lower the merit function, which is the Maratos effect.
        patience: The method ends after this many failed steps in a row.
    """

    _: KW_ONLY
    line_search: LineSearch = Armijo(share=0.0, shrink=0.6, most_trials=50)
    damping: DampingRule = DampingRule(first=1.0, long_step=0.7, short_step=0.25, decrease=0.1, least=1e-12)
    watchdog: bool = True
    patience: int = 8

    name = "active-set"
    title = "active-set SQP"

    def refusal(self, problem: WeightedKernels) -> str | None:
        n, outputs = problem.loss.shape
        m = 0 if self.uses_working_set(problem) else len(problem.kernels)
        return too_large(8 * ((3 + outputs) * n**2 + 4 * m * (m + n * outputs)))

    def steps(self, problem: WeightedKernels, start: KernelPoint, run: Run) -> Steps:
        here = yield from _first_iterate(problem, start, run)
        damping = Damping(self.damping, scale=min(run.gap, here.gap))
        least_gap, failures = np.inf, 0
        while failures < self.patience:
            least_gap = min(least_gap, here.gap)
            full = yield from _full_step(here, damping.value, run)
            if self.watchdog and full.gap < least_gap / 2:
                here, length = full, 1.0
            else:
                _, length = self.line_search(here.line_to(full), run)
                here = here.towards(full, length)  # The multipliers move even if a doesn't.
            yield Candidate(weights=here.weights, alpha=problem.loss.alpha(here.a), estimate=here.gap)
            damping.update(length)
            has_failed = length == 0 or not here.gap > LEAST_GAP
            failures = failures + 1 if has_failed else 0


def _first_iterate(problem: WeightedKernels, start: KernelPoint, run: Run) -> Work[_Iterate]:
    if run.warm:
        return _Iterate.at(problem, start.weights, problem.loss.repair(problem.loss.signed(start.alpha)), run)
    guess = yield from first_svm(problem, start, run, GUESS_TOL)
    return _Iterate.at(problem, guess.weights, guess.a, run)


def _full_step(here: _Iterate, damping: float, run: Run) -> Work[_Iterate]:
    """The QP's solution and multipliers."""
    problem, loss = here.problem, here.problem.loss
    margin = margin_unit(problem, here.a, here.f)
    rho = damping * margin / (np.abs(here.a).max() or 1.0)
    boundary = boundary_at(problem.weight_set, here.weights, here.q)
    qp = StepQP(loss, problem.kernels.combine(here.weights), rho, here.a, here.weights, here.G, here.q, boundary)
    yield from qp.solve(margin * max(min(LOOSEST_QP_TOL, QP_TOL * here.gap), TIGHTEST_QP_TOL), run)
    weights = problem.weight_set.repair(np.maximum(qp.weights, boundary.floor))
    return here.moved_to(weights, np.clip(qp.x.T, loss.lower, loss.upper), run)


@dataclass(frozen=True, eq=False)
class _Iterate:
    problem: WeightedKernels
    weights: Array  # (m,) η
    a: Array  # (n, outputs)
    G: Array  # (m, n, outputs) K_m a
    q: Array  # (m,) a'K_m a

    @staticmethod
    def at(problem: WeightedKernels, weights: Array, a: Array, run: Run) -> _Iterate:
        run.count("kernel_passes")
        G = problem.kernels.products(a)
        return _Iterate(problem, weights, a, G, np.maximum(np.tensordot(G, a), 0.0))

    @cached_property
    def f(self) -> Array:
        return np.tensordot(self.weights, self.G, 1)

    @cached_property
    def gap(self) -> float:
        return estimate_gap(self.problem, self.weights, self.a, self.f, self.q).total

    @cached_property
    def value(self) -> float:
        """The merit function: minus the dual objective."""
        return self.problem.weight_set.support(self.q) / 2 - float(self.problem.loss.gains(self.a).sum())

    def line_to(self, other: _Iterate) -> Line[_Iterate]:
        """The merit function has kinks, so the search asks only that it gets no worse, to rounding."""
        return Line(self, lambda length: self.towards(other, length), slope=0.0, allowance=ROUNDING * abs(self.value))

    def moved_to(self, weights: Array, a: Array, run: Run) -> _Iterate:
        """G and q are updated, not recomputed: fresh rounding errors would make η jitter when a is large."""
        change = _Iterate.at(self.problem, weights, a - self.a, run)
        q = self.q + 2 * np.tensordot(self.G, change.a) + change.q
        return _Iterate(self.problem, weights, a, self.G + change.G, np.maximum(q, 0.0))

    def towards(self, other: _Iterate, length: float) -> _Iterate:
        """Part of the way in a, along which G is linear and q a parabola, with the other's multipliers."""
        if length == 1:
            return other
        d, change = other.a - self.a, other.G - self.G
        q = self.q + length * np.tensordot(2 * self.G + length * change, d)
        return _Iterate(self.problem, other.weights, self.a + length * d, self.G + length * change, np.maximum(q, 0.0))
