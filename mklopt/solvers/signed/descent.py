"""M(e) as an objective for the methods that stay inside the weight set. Their steps are minimised by an exchange of cuts.

The coordinates e, the matrix X and its multiplier Z are defined in saddle.py.
"""

import numpy as np

from mklopt.base.arrays import Array
from mklopt.formulations.signed import SignedPoint
from mklopt.solvers.contract import Run, Work
from mklopt.solvers.methods.line_search import Line
from mklopt.solvers.methods.objective import Objective
from mklopt.solvers.methods.proximal_point import ProximalRule, ProximalTerm
from mklopt.solvers.signed.cuts import Cuts
from mklopt.solvers.signed.method import SemidefiniteWeights
from mklopt.solvers.signed.saddle import Saddle, is_spent, least_slack, svm_tolerance
from mklopt.solvers.svm import Evaluation

LAGGING = 0.3  # the proximal term lags if α's part of the gap is above this share of e's part
SQUARING = 30  # a full Newton step leaves about this many times the square of e's part
SLACK_SHARE = 0.1  # of what a step gains, that moving X inside may cost


class FeasibleValue(Objective[Evaluation]):
    """M is smoothed by a proximal term on a (see `svm.value`)."""

    def __init__(self, problem: SemidefiniteWeights, smoothing: ProximalRule, run: Run) -> None:
        self.saddle, self.run = Saddle(problem, run), run
        self.cuts, self.term = Cuts(self.saddle), ProximalTerm(smoothing, run.gap)
        self.gap = run.gap  # the least estimate so far
        self.slack = max(run.gap**2 / 100, least_slack(run))  # how far below 0 the cuts may leave X

    def first_point(self, start: SignedPoint) -> Work[Evaluation]:
        """Offer the plain SVM, which shows the ray of a hard margin that has one. Then bring in the proximal term."""
        here = self.saddle.first_evaluation(start)
        yield self.saddle.first_candidate(here)
        return self.recentred(here)

    def step_for(self, here: Evaluation, hessian: Array) -> Work[Array]:
        """Minimise the model of M with this Hessian. Its multiplier completes the present point as a candidate."""
        self.model = yield from self.cuts.minimise(here.weights, here.gradient, hessian, self.slack)
        estimate = self.saddle.sample_gap(here) + self.model.gap / self.saddle.unit(here.a, here.f)
        yield self.saddle.candidate_at(here, self.model.root, estimate)
        self.gap = min(self.gap, estimate)
        return self.model.step

    def candidate(self, here: Evaluation) -> None:
        """A point has no multiplier until its step is known."""

    def line(self, here: Evaluation, step: Array) -> Line[Evaluation]:
        slope, least = float(here.gradient @ step), least_slack(self.run)
        trace = float(np.vdot(self.model.root, self.model.root))  # of Z; moving X inside costs about slack · tr Z
        allowance = self.saddle.rounding_error(here) + least * trace
        affordable = SLACK_SHARE * min(self.gap**2, abs(slope) / (trace + 1e-300))
        self.slack = max(min(self.slack, affordable), least)
        if slope > allowance and self.slack > least:  # The slack has cost the step its descent, so try again with less.
            self.slack = max(SLACK_SHARE * self.slack, least)
            return Line.nowhere(here)  # It counts as a full step, since no kink of M was to blame.
        tol = svm_tolerance(self.gap, self.run)
        return Line(here, lambda length: here.moved_to(here.weights + length * step, tol), slope, allowance)

    def lags(self, here: Evaluation, has_squared: bool) -> bool:
        """Whether the proximal term leaves more of the gap than e does, after a step that may have squared e's part."""
        left_by_e = self.model.gap / self.saddle.unit(here.a, here.f)
        if has_squared:
            left_by_e *= min(1.0, SQUARING * left_by_e)
        return self.saddle.sample_gap(here) > LAGGING * left_by_e

    def recentred(self, here: Evaluation) -> Evaluation:
        return here.recentred(self.term.size, svm_tolerance(self.gap, self.run))

    def is_at_rounding(self, here: Evaluation) -> bool:
        return is_spent(self.gap, self.run)
