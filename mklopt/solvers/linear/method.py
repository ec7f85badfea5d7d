"""The outer loop of every solver of `LinearMKL`: a working set of features, and continuation in C."""

from collections.abc import Generator
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from mklopt.base.arrays import Indices
from mklopt.formulations.linear import LinearMKL, LinearPoint
from mklopt.solvers.contract import Candidate, Method, Run, Steps
from mklopt.solvers.linear.fit import Design, Fit

Progress: TypeAlias = Generator[None, None, Fit]  # heartbeats, and then a better fit

FIRST_FEATURES = 32
EASY_CURVATURE = 1e3  # of the loss along one feature, where the regulariser's is 1
STAGE = 10  # the factor between one C and the next
PATIENCE = 12  # steps that lower neither the objective nor the gap


@dataclass(frozen=True)
class LinearMethod(Method):
    """Each step prices all features by ‖X_j'a‖, and lets `improve` work on those in use and the best of the others.

    With a large C few samples are support vectors, and a step can't foresee the others. So C is raised in stages, each
    solved until its gap is below the loss's share of the objective.
    """

    requires = LinearMKL
    needs = "one linear kernel per feature (LinearMKL)"

    def improve(self, fit: Fit, goal: float, memory: dict[str, float]) -> Progress:
        """Head for a relative gap of `goal` on the features of `fit`. `memory` lasts from one step to the next."""
        raise NotImplementedError

    def iterate(self, problem: LinearMKL, start: LinearPoint, run: Run) -> Steps:
        costs, memory = 1 / problem.loss.ridge[:, 0], dict[str, float]()
        fit, share = _first_stage(Design(problem.X, problem.loss, costs, run), start)
        least_value, least_gap, idle = np.inf, np.inf, 0
        proof = fit  # any stage's α is feasible, and at a huge C the slacks are too small to give a better one
        while True:
            proof, primal = max(fit, proof, key=lambda each: each.dual), fit.value + fit.loss * (1 / share - 1)
            estimate = min(1 - proof.dual / primal, fit.gap if share == 1 else 1.0)
            yield Candidate(coef=fit.W, alpha=problem.loss.alpha(proof.a), estimate=estimate)
            if share < 1 and (fit.gap <= min(0.3, fit.loss / fit.value) or idle > 2):
                share, least_value, least_gap = min(1.0, STAGE * share), np.inf, np.inf
                fit = fit.with_costs(share * costs)
            idle = 0 if fit.value < least_value * (1 - 1e-14) or fit.gap < least_gap else idle + 1
            least_value, least_gap = min(least_value, fit.value), min(least_gap, fit.gap)
            if idle > PATIENCE or not len(features := _working_set(fit)):
                return
            goal = max(fit.gap / 5, run.tol / 2 if fit.gap > run.tol else 0.0, 1e-14)
            part = yield from self.improve(fit.on(features), goal, memory)
            W = np.zeros_like(fit.W)
            W[features] = part.W
            fit = fit.design.fit(W, part.bias, part.design.times(part.W))


def _first_stage(design: Design, start: LinearPoint) -> tuple[Fit, float]:
    """The start under a share of C: an easy one or, if it is warm, a stage beyond the one that it solves."""
    curvatures, classes = design.curvatures(), design.loss.shape[1]
    fit = design.fit(start.coef.reshape(-1, classes) * (curvatures > 0)[:, None], np.zeros(classes))
    if not fit.pulls.any():
        return fit, 1.0
    share = min(1.0, max(EASY_CURVATURE / curvatures.max(), STAGE * fit.sizes.sum() / fit.pulls.max()))
    return fit if share == 1 else fit.with_costs(share * design.costs), share


def _working_set(fit: Fit) -> Indices:
    """The features in use, and as many again of those that deserve to be, or nearly."""
    used = fit.sizes > 0
    (wanted,) = np.nonzero(~used & (fit.pulls > 0.9 * fit.sizes.sum()))
    used[wanted[np.argsort(-fit.pulls[wanted], kind="stable")[: max(FIRST_FEATURES, used.sum())]]] = True
    return np.flatnonzero(used)
