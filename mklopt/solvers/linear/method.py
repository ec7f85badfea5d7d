"""The outer loop of every solver of `LinearMKL`: a working set of features, on each stage of C."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from mklopt.base.arrays import Indices
from mklopt.formulations.linear import LinearPoint
from mklopt.solvers.contract import Candidate, Method, Run, Steps, Work
from mklopt.solvers.linear.capability import LinearFeatures
from mklopt.solvers.linear.fit import Fit
from mklopt.solvers.linear.stages import first_stage
from mklopt.solvers.methods import WorkingSetRule
from mklopt.solvers.methods.working_set import Prices

Improve: TypeAlias = Callable[[Fit, float], Work[Fit]]  # heads for a relative gap, on the features of a fit

NEARLY = 0.9  # a feature may enter once its correlation ‖X_j'a‖ has this share of what it needs to be used
ACCURACY = 0.2  # the goal on a set, as a share of the whole problem's gap
STAGE_PATIENCE = 2  # more idle steps end a stage of C
ROUNDING = 1e-14


@dataclass(frozen=True, kw_only=True)
class LinearMethod(Method):
    """Each step prices all features by ‖X_j'a‖, and works on those in use and the best of the others.

    Args:
        pricing: How many features enter the working set at once.
        idle_steps: The method ends after more than this many steps that lower neither the objective nor the gap.
    """

    pricing: WorkingSetRule = WorkingSetRule(fewest=32, growth=1.0)
    idle_steps: int = 12

    requires = LinearFeatures
    needs = "one linear kernel per feature (LinearMKL)"

    def inner_solver(self, run: Run) -> Improve:
        """The method for one run. It may remember what it learns from one working set to the next."""
        raise NotImplementedError

    def iterate(self, problem: LinearFeatures, start: LinearPoint, run: Run) -> Steps:
        yield from self.pricing.solve(_SomeFeatures(problem, start, self.inner_solver(run), self.idle_steps, run))


class _SomeFeatures:
    """The fit on all features, and the stage of C that it is under."""

    def __init__(self, problem: LinearFeatures, start: LinearPoint, improve: Improve, patience: int, run: Run) -> None:
        self.improve, self.patience, self.run = improve, patience, run
        self.stage, self.fit = first_stage(problem, start, run)
        self.proof, self.idling = _Proof(problem, self.fit), _Idling()

    def price(self) -> Work[Prices | None]:
        yield self.proof.candidate(self.fit)
        if not self.stage.is_last and (self.stage.is_solved_by(self.fit) or self.idling.steps > STAGE_PATIENCE):
            self.stage, self.idling = self.stage.after(self.fit), _Idling()
            self.fit = self.fit.under(self.stage.loss)
        fit = self.fit
        self.idling.see(fit)
        is_used = fit.sizes > 0
        is_wanted = ~is_used & (fit.correlations > NEARLY * fit.sizes.sum())
        if self.idling.steps > self.patience or not (is_used.any() or is_wanted.any()):
            return None
        return Prices(np.flatnonzero(is_used), np.flatnonzero(is_wanted), fit.correlations)

    def solve_on(self, members: Indices) -> Work[None]:
        fit, tol = self.fit, self.run.tol
        goal = max(ACCURACY * fit.gap, tol / 2 if fit.gap > tol else ROUNDING)
        part = yield from self.improve(fit.on(members), goal)
        W = np.zeros_like(fit.W)
        W[members] = part.W
        self.fit = fit.design.fit(W, part.bias, part.design.times(part.W))


class _Proof:
    """The best a so far. That of any stage is feasible, and at a huge C the slacks are too small to give a better one."""

    def __init__(self, problem: LinearFeatures, fit: Fit) -> None:
        self.problem, self.a, self.dual = problem, fit.a, 0.0

    def candidate(self, fit: Fit) -> Candidate:
        problem = self.problem
        if problem.classes_may_coincide(fit.a, fit.V):
            return Candidate(coef=fit.W, alpha=problem.loss.alpha(fit.a), estimate=0.0)
        if (dual := problem.dual_bound(fit.a, fit.V)) >= self.dual:
            self.a, self.dual = fit.a, dual
        primal = fit.value if fit.design.loss is problem.loss else problem.primal_bound(fit.W, fit.g)[0]
        return Candidate(coef=fit.W, alpha=problem.loss.alpha(self.a), estimate=max(1 - self.dual / primal, 0.0))


@dataclass
class _Idling:
    """Counts the steps since the objective or the gap last fell."""

    value: float = np.inf
    gap: float = np.inf
    steps: int = 0

    def see(self, fit: Fit) -> None:
        gained = fit.value < self.value * (1 - ROUNDING) or fit.gap < self.gap
        self.value, self.gap = min(self.value, fit.value), min(self.gap, fit.gap)
        self.steps = 0 if gained else self.steps + 1
