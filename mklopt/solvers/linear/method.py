"""The working set of features that every solver of `LinearMKL` runs on."""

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


@dataclass(frozen=True)
class LinearMethod(Method):
    """Each step prices all features by ‖X_j'a‖, and lets `improve` work on those in use and the best of the others."""

    requires = LinearMKL
    needs = "one linear kernel per feature (LinearMKL)"

    def improve(self, fit: Fit, goal: float, memory: dict[str, float]) -> Progress:
        """Head for a relative gap of `goal` on the features of `fit`. `memory` lasts from one step to the next."""
        raise NotImplementedError

    def iterate(self, problem: LinearMKL, start: LinearPoint, run: Run) -> Steps:
        loss, memory = problem.loss, dict[str, float]()
        design = Design(problem.X, loss, 1 / loss.ridge[:, 0], run)
        fit = design.fit(start.coef.reshape(-1, loss.shape[1]), np.zeros(loss.shape[1]))
        while True:
            yield Candidate(coef=fit.W, estimate=fit.gap)
            if not len(features := _working_set(fit)):
                return
            part = Fit(design.take(features), fit.W[features], fit.bias, fit.g, fit.a, fit.loss)
            better = yield from self.improve(
                part, max(fit.gap * 0.2, run.tol / 2) if fit.gap > run.tol else fit.gap / 5, memory
            )
            W = np.zeros_like(fit.W)
            W[features] = better.W
            fit = design.fit(W, better.bias, better.design.times(better.W))


def _working_set(fit: Fit) -> Indices:
    used = fit.sizes > 0
    (wanted,) = np.nonzero(~used & (fit.pulls > 0.9 * fit.sizes.sum()))
    room = max(FIRST_FEATURES, int(1 * np.count_nonzero(used)))
    used[wanted[np.argsort(-fit.pulls[wanted], kind="stable")[:room]]] = True
    return np.flatnonzero(used)
