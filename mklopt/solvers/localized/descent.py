"""Localized MKL by descent on the gate, with an SVM solved at each point."""

from __future__ import annotations

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from mklopt.base.arrays import Array
from mklopt.formulations.kernel import Loss
from mklopt.formulations.localized import LocalizedMKL, LocalizedPoint
from mklopt.kernels.stack import KernelStack
from mklopt.solvers.contract import Candidate, Method, Run, Steps
from mklopt.solvers.methods.line_search import shortened
from mklopt.solvers.svm import Evaluation, ValueFunction
from mklopt.solvers.svm.estimate import sample_gap

FIRST_TOL = 1e-3  # of the SVM's margins
MOST_FAILURES = 4  # line searches in a row
SMOOTHING = 0.02  # the most; see `Evaluation.recentred`
LONGEST_STEP = 4.0  # in ‖V‖; a longer one can saturate the softmax, where J is flat
ONE = np.ones(1)  # the weight of the inner problem's only kernel


@dataclass(frozen=True)
class GateDescent(Method):
    """Alternate an SVM on K_η with a step of the gate V down the gradient of J (Gönen and Alpaydın, 2008).

    The measure of stationarity is the larger of ‖∇J‖ and the inner SVM's gap, relative to J. With kernels of low rank J has
    kinks, where no one gradient is small, so α gets a proximal term whose centre follows it.

    Args:
        memory: How many past steps shape the direction, by L-BFGS. With 0 it is the paper's steepest descent.
    """

    memory: int = 20

    name = "first-order"
    title = "gate descent"
    requires = LocalizedMKL
    needs = "a LocalizedMKL problem"

    def iterate(self, problem: LocalizedMKL, start: LocalizedPoint, run: Run) -> Steps:
        failures, tol = 0, FIRST_TOL
        here = Objective(problem, problem.bank.stored(), run).at(
            start.gate, problem.loss.signed(start.alpha), None, tol
        )
        pairs: deque[tuple[Array, Array]] = deque(maxlen=self.memory)  # steps, and the changes of the gradient
        while failures < MOST_FAILURES:
            yield here.candidate()
            tol = min(tol, max(here.slope, run.tol) / 100)  # the SVM is solved well beyond what is left of ∇J
            if here.svm.function.smoothed is None or here.svm_gap > here.slope / 3:
                here = here.recentred(tol)
            if here.slope < here.svm_gap / 100:  # the gate is done, and only the SVM is left
                continue
            there = _line_search(here, _direction(here.gradient, pairs), tol)
            if there is None:  # start afresh, with a more exact gradient
                failures, tol = failures + 1, tol / 100
                pairs.clear()
                here = here.moved_to(here.V, tol)
                continue
            step, change = there.V - here.V, there.gradient - here.gradient
            if np.vdot(step, change) > 0:
                pairs.append((step, change))
            else:  # J bends down here, so what the earlier steps learnt is of no use
                pairs.clear()
            here, failures = there, 0


@dataclass(frozen=True, eq=False)
class Objective:
    """J, on kernels that are stored if that pays."""

    problem: LocalizedMKL
    kernels: KernelStack
    run: Run

    def at(self, V: Array, start: Array, smoothed: Loss | None, tol: float) -> Iterate:
        function = ValueFunction(self.problem.inner(V, self.kernels), self.run, smoothed)
        return Iterate(self, V, function.at(ONE, start, tol))


@dataclass(frozen=True, eq=False)
class Iterate:
    """A gate, and the SVM on its kernel."""

    objective: Objective
    V: Array  # (features + 1, m)
    svm: Evaluation

    @cached_property
    def value(self) -> float:
        """J(V), up to a constant if the SVM is smoothed."""
        return self.svm.value + self.objective.problem.penalty * float(np.vdot(self.V, self.V)) / 2

    @cached_property
    def gradient(self) -> Array:
        self.objective.run.count("kernel_passes")
        return self.objective.problem.gradient(self.V, self.svm.a, self.objective.kernels)

    @cached_property
    def unit(self) -> float:
        """The size of J without the smoothing, which the measures of stationarity are relative to."""
        problem, a = self.objective.problem, self.svm.a
        value = problem.loss.gains(a).sum() - (np.vdot(a, self.svm.f) - problem.penalty * np.vdot(self.V, self.V)) / 2
        return problem.gap_unit(float(value)) or 1e-300

    @cached_property
    def slope(self) -> float:
        """‖∇J‖, relative to J."""
        return float(np.linalg.norm(self.gradient)) / self.unit

    @cached_property
    def svm_gap(self) -> float:
        return sample_gap(self.objective.problem.loss, self.svm.a, self.svm.f) / self.unit

    def candidate(self) -> Candidate:
        alpha = self.objective.problem.loss.alpha(self.svm.a)
        return Candidate(gate=self.V, alpha=alpha, estimate=max(self.slope, self.svm_gap))

    def recentred(self, tol: float) -> Iterate:
        """With the proximal term centred at this α. It fades with the SVM's gap, to a twentieth."""
        return replace(self, svm=self.svm.recentred(SMOOTHING * min(1.0, 30 * self.svm_gap + 0.05), tol))

    def moved_to(self, V: Array, tol: float) -> Iterate:
        return self.objective.at(V, self.svm.a, self.svm.function.smoothed, tol)


def _direction(gradient: Array, pairs: Sequence[tuple[Array, Array]]) -> Array:
    """-H ∇J by the two-loop recursion, H being the L-BFGS estimate of the inverse Hessian."""
    if not pairs:
        return -gradient / (np.linalg.norm(gradient) or 1.0)
    direction, shares = -gradient, []
    for step, change in reversed(pairs):
        shares.append(np.vdot(step, direction) / np.vdot(step, change))
        direction = direction - shares[-1] * change
    direction *= np.vdot(*pairs[-1]) / np.vdot(pairs[-1][1], pairs[-1][1])
    for (step, change), share in zip(pairs, reversed(shares), strict=True):
        direction += (share - np.vdot(change, direction) / np.vdot(step, change)) * step
    return direction * LONGEST_STEP / max(float(np.linalg.norm(direction)), LONGEST_STEP)


def _line_search(here: Iterate, direction: Array, tol: float) -> Iterate | None:
    """Armijo's rule with quadratic interpolation. Once J can't resolve the gain, a smaller gradient will do."""
    slope, length = float(np.vdot(here.gradient, direction)), 1.0
    for _ in range(12):
        trial = here.moved_to(here.V + length * direction, tol)
        if here.objective.run.time_left <= 0:  # an unfinished SVM understates J
            break
        rise = trial.value - here.value
        if rise < 1e-2 * length * slope or (rise < 1e-11 * here.unit and trial.slope < here.slope):
            return trial
        length = shortened(length, slope, rise)
    return None
