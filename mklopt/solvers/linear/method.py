"""The outer loop of every solver of `LinearMKL`: a working set of features, on each stage of C."""

from collections.abc import Generator
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from mklopt.base.arrays import Indices
from mklopt.formulations.linear import LinearMKL, LinearPoint
from mklopt.solvers.contract import Candidate, Method, Run, Steps
from mklopt.solvers.linear.fit import Fit
from mklopt.solvers.linear.stages import first_stage

Progress: TypeAlias = Generator[None, None, Fit]  # heartbeats, and then a better fit

FIRST_FEATURES = 32
NEARLY = 0.9  # of the pull at which a feature enters, from which it is in the working set
PATIENCE, STAGE_PATIENCE = 12, 2  # steps that lower neither the objective nor the gap
ROUNDING = 1e-14


@dataclass(frozen=True)
class LinearMethod(Method):
    """Each step prices all features by ‖X_j'a‖, and lets `improve` work on those in use and the best of the others."""

    requires = LinearMKL
    needs = "one linear kernel per feature (LinearMKL)"

    def improve(self, fit: Fit, goal: float, memory: dict[str, float]) -> Progress:
        """Head for a relative gap of `goal` on the features of `fit`. `memory` lasts from one step to the next."""
        raise NotImplementedError

    def iterate(self, problem: LinearMKL, start: LinearPoint, run: Run) -> Steps:
        stage, fit = first_stage(problem, start, run)
        proof, idling, memory = _Proof(problem, fit), _Idling(), dict[str, float]()
        while True:
            yield proof.candidate(fit)
            if not stage.is_last and (stage.is_solved_by(fit) or idling.steps > STAGE_PATIENCE):
                stage, idling = stage.after(fit), _Idling()
                fit = fit.under(stage.loss)
            idling.see(fit)
            if idling.steps > PATIENCE or not len(features := _working_set(fit)):
                return
            goal = max(fit.gap / 5, run.tol / 2 if fit.gap > run.tol else ROUNDING)
            part = yield from self.improve(fit.on(features), goal, memory)
            W = np.zeros_like(fit.W)
            W[features] = part.W
            fit = fit.design.fit(W, part.bias, part.design.times(part.W))


class _Proof:
    """The best a so far. That of any stage is feasible, and at a huge C the slacks are too small to give a better one."""

    def __init__(self, problem: LinearMKL, fit: Fit) -> None:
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


def _working_set(fit: Fit) -> Indices:
    """The features in use, and as many again of those that deserve to be, or nearly."""
    used = fit.sizes > 0
    (wanted,) = np.nonzero(~used & (fit.pulls > NEARLY * fit.sizes.sum()))
    used[wanted[np.argsort(-fit.pulls[wanted], kind="stable")[: max(FIRST_FEATURES, used.sum())]]] = True
    return np.flatnonzero(used)
