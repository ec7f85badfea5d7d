"""Sequential quadratic programming on the QCQP, with working sets of support vectors and support kernels."""

from __future__ import annotations

from collections.abc import Generator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mklopt.base.arrays import Array
from mklopt.base.memory import too_large
from mklopt.formulations.kernel import KernelPoint, KernelProblem, NormBall
from mklopt.solvers.contract import Candidate, Run, Steps
from mklopt.solvers.kernel.active_set_qp import StepQP
from mklopt.solvers.kernel.ball_model import ball_model
from mklopt.solvers.kernel.method import KernelMethod
from mklopt.solvers.kernel.weight_steps import first_svm
from mklopt.solvers.svm.estimate import estimate_gap
from mklopt.solvers.svm.value import margin_unit


@dataclass(frozen=True)
class KernelActiveSet(KernelMethod):
    """Maximise the dual, gains(a) - t with ½ a'K_m a ≤ t for every kernel, by active-set SQP (Han, 1977; Powell, 1978).

    The iterate is a, and η are the multipliers of the kernels' constraints. Each step linearises those constraints,
    takes K_η as the curvature, and solves that QP by pivots. The dual objective is the merit function. No SVM is solved,
    except roughly for a first guess at the support vectors.
    """

    name = "active-set"
    title = "active-set SQP"

    def refusal(self, problem: KernelProblem) -> str | None:
        n, outputs = problem.loss.shape
        m = 0 if self.uses_working_set(problem) else len(problem.kernels)
        return too_large(8 * ((3 + outputs) * n**2 + 4 * m * (m + n * outputs)))

    def steps(self, problem: KernelProblem, start: KernelPoint, run: Run) -> Steps:
        weights, a = start.weights, problem.loss.repair(problem.loss.signed(start.alpha))
        if not run.warm:
            guess = yield from first_svm(problem, start, run, 1e-2)
            weights, a = guess.weights, guess.a
        here = _Iterate.at(problem, weights, a, run)
        damping, least_gap, failures = min(run.gap, here.gap), np.inf, 0
        while failures < 8:
            least_gap = min(least_gap, here.gap)
            full = yield from _full_step(here, damping, run)
            # Near the solution a good step may lower the dual objective (the Maratos effect), but it closes the gap.
            length = 1.0 if full.gap < least_gap / 2 else _backtrack(here, full)
            here = here.towards(full, length)
            yield Candidate(weights=here.weights, alpha=problem.loss.alpha(here.a), estimate=here.gap)
            damping = max(damping * (0.1 if length > 0.7 else 1.0 if length > 0.25 else 4.0), 1e-12)
            failures = failures + 1 if length == 0 or not here.gap > 1e-15 else 0


def _full_step(here: _Iterate, damping: float, run: Run) -> Generator[None, None, _Iterate]:
    """The QP's solution and multipliers. `damping` is ρ as a share of the margin, for flat directions of K_η."""
    problem, ball = here.problem, here.problem.weight_set
    assert isinstance(ball, NormBall)
    unit, model = margin_unit(problem, here.a, here.f), ball_model(ball, here.weights, here.q)
    rho = damping * unit / (np.abs(here.a).max() or 1.0)
    qp = StepQP(problem.loss, problem.kernels.combine(here.weights), rho, here.a, here.weights, here.G, here.q, model)
    yield from qp.solve(unit * max(min(1e-2, here.gap) / 100, 1e-13), run)
    floor = 0.0 if ball.p == 1 else np.minimum(here.weights, model.best) / 10  # for p > 1 no weight belongs at 0
    a = np.clip(qp.x.T, problem.loss.lower, problem.loss.upper)
    return here.moved_to(ball.repair(np.maximum(qp.weights, floor)), a, run)


def _backtrack(here: _Iterate, full: _Iterate) -> float:
    """A length at which the dual objective is no worse, to rounding."""
    floor = here.dual - 1e-14 * abs(here.dual)
    return next((length for length in 0.6 ** np.arange(50) if here.towards(full, length).dual >= floor), 0.0)


@dataclass(frozen=True, eq=False)
class _Iterate:
    problem: KernelProblem
    weights: Array  # (m,) η
    a: Array  # (n, outputs)
    G: Array  # (m, n, outputs) K_m a
    q: Array  # (m,) a'K_m a

    @staticmethod
    def at(problem: KernelProblem, weights: Array, a: Array, run: Run) -> _Iterate:
        run.count("kernel_passes")
        G = problem.kernels.products(a)
        return _Iterate(problem, weights, a, G, np.maximum(np.tensordot(G, a), 0.0))

    @cached_property
    def f(self) -> Array:
        return np.tensordot(self.weights, self.G, 1)

    @cached_property
    def gap(self) -> float:
        return estimate_gap(self.problem, self.weights, self.a, self.f, self.q).total

    @property
    def dual(self) -> float:
        return float(self.problem.loss.gains(self.a).sum()) - self.problem.weight_set.support(self.q) / 2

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
