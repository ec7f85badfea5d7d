"""What the methods that stay inside the weight set share: a model's step, the search along it, and their accuracies."""

from collections.abc import Generator
from typing import Self

import numpy as np

from mklopt.base.arrays import Array
from mklopt.formulations.signed import LanckrietSDP, SignedPoint
from mklopt.solvers.contract import Candidate, Run
from mklopt.solvers.methods.line_search import shortened
from mklopt.solvers.signed.cuts import Cuts, ModelStep
from mklopt.solvers.signed.saddle import ARMIJO, Saddle, is_spent, svm_tolerance

MOST_TRIALS = 12  # lengths in one search


class Descent:
    """A feasible e, with the SVM there in `here`. M is smoothed by a proximal term on a (see `svm.value`)."""

    def __init__(self, problem: LanckrietSDP, start: SignedPoint, run: Run) -> None:
        self.saddle, self.run = Saddle(problem, run), run
        self.cuts, self.gap, self.smoothing = Cuts(self.saddle), run.gap, run.gap
        self.here = self.saddle.first_evaluation(start)
        self.slack = max(run.gap**2 / 100, self._least_slack)  # how far below 0 the cuts may leave X
        self.failures = 0

    def begun(self, smoothing: float) -> Generator[Candidate, None, Self]:
        """Offer the plain SVM, which shows the ray of a hard margin that has one. Then bring in the proximal term."""
        yield self.saddle.first_candidate(self.here)
        self.recentre(smoothing)
        return self

    @property
    def least_curvature(self) -> float:
        """Where M is flat, this much keeps a model's minimum within a thousand times the size of the set."""
        return 1e-3 * float(np.linalg.norm(self.here.gradient @ self.saddle.tangent)) + 1e-12 * self._unit

    def plan(self, hessian: Array) -> Generator[Candidate | None, None, ModelStep]:
        """Minimise the model of M with this Hessian. Its multiplier completes the present point as a candidate."""
        here = self.here
        model = yield from self.cuts.minimise(here.weights, here.gradient, hessian, self.slack)
        estimate = self.saddle.sample_gap(here) + model.gap / self._unit
        yield self.saddle.candidate_at(here, model.root, estimate)
        self.gap = min(self.gap, estimate)
        self.failures += is_spent(estimate, self.run)
        return model

    def search(self, model: ModelStep, allowance: float = 0.0) -> float:
        """Move by Armijo's rule, and return the length: 0 if M would rise too much."""
        here, slope, length = self.here, float(self.here.gradient @ model.step), 1.0
        mass = np.vdot(model.root, model.root)  # tr Z
        allowance += self.saddle.blur(here) + self._least_slack * mass
        # Moving X inside costs about slack · tr Z, which has to stay well below what a step gains.
        self.slack = max(min(self.slack, self.gap**2 / 10, abs(slope) / 10 / (mass + 1e-300)), self._least_slack)
        if slope > allowance and self.slack > self._least_slack:  # it has cost the step its descent: plan again
            self.slack = max(self.slack / 10, self._least_slack)
            return 1.0
        for _ in range(MOST_TRIALS):
            trial = here.moved_to(here.weights + length * model.step, svm_tolerance(self.gap, self.run))
            rise = trial.value - here.value
            if rise <= ARMIJO * length * slope + allowance:
                self.here = trial
                return length
            length = shortened(length, slope, rise)
        self.failures += 1
        return 0.0

    def is_held_back(self, model: ModelStep, quadratic: bool) -> bool:
        """Whether the proximal term leaves more of the gap than e does, after a step that may have squared e's part."""
        left_by_e = model.gap / self._unit
        if quadratic:
            left_by_e *= min(1.0, 30 * left_by_e)
        return self.saddle.sample_gap(self.here) > 0.3 * left_by_e

    def recentre(self, factor: float = 1.0) -> None:
        """Centre the proximal term here, and scale it."""
        self.smoothing = min(1.0, factor * self.smoothing)
        self.here = self.here.recentred(self.smoothing, svm_tolerance(self.gap, self.run))

    @property
    def _unit(self) -> float:
        return self.saddle.unit(self.here.a, self.here.f)

    @property
    def _least_slack(self) -> float:
        return max(self.run.tol / 100, 1e-13)
