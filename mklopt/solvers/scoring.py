"""Keep the best bounds seen, and decide which candidates are worth a certificate."""

from contextlib import suppress
from math import inf, isfinite

from mklopt.base.deadline import OutOfTime
from mklopt.base.jit import clock
from mklopt.formulations.problem import Bounds, Parts, Problem
from mklopt.solvers.contract import Candidate, Run


class Scorekeeper:
    """Certifies candidates, and pairs the best primal half seen with the best dual half."""

    def __init__(self, problem: Problem, run: Run) -> None:
        self.problem, self.run = problem, run
        self.best: Bounds | None = None
        self.stalled = False
        self._scored_step, self._scored_at, self._cost = 0, clock(), 0.0
        self._progress_step, self._progress_mark = 0, (inf, inf)

    @property
    def solved(self) -> bool:
        return self.best is not None and (self.best.relative_gap <= self.run.tol or self.best.ray is not None)

    def offer(self, candidate: Candidate, step: int) -> Bounds | None:
        """Score the candidate if it is due, and return its own bounds if so."""
        if self._is_due(candidate, step):
            return self.score(candidate, step)
        if candidate.estimate is not None:
            self.run.gap = min(self.run.gap, candidate.estimate)
        return None

    def score(self, candidate: Candidate, step: int) -> Bounds:
        began = clock()
        own = self._certify(candidate.parts)
        with suppress(OutOfTime):
            for parts in candidate.alternatives:
                if not self.solved:
                    own = self._better_halves(own, self._certify(parts))
        assert self.best is not None
        gap = self.best.relative_gap if self.problem.convex else candidate.estimate or 1.0
        self.run.gap = min(1.0, max(gap, 0.0))
        self._scored_step, self._scored_at, self._cost = step, clock(), clock() - began
        self.run.set_aside(self._cost)
        self._watch_progress(self.best, step)
        return own

    def _is_due(self, candidate: Candidate, step: int) -> bool:
        # The schedule counts steps, not seconds, so that a short run gives the same answer every time.
        if candidate.estimate is None or self.run.watched or self.problem.cheap_to_certify:
            if step - self._scored_step > step // 32:
                return True
        elif step >= max(64, 2 * self._scored_step):
            return True
        looks_done = candidate.estimate is not None and not candidate.estimate > self.run.tol
        return looks_done or clock() - self._scored_at > max(2.0, 20 * self._cost)

    def _certify(self, parts: Parts) -> Bounds:
        bounds = self.problem.certify(**parts)
        self.best = bounds if self.best is None else self._better_halves(self.best, bounds)
        return bounds

    def _better_halves(self, old: Bounds, new: Bounds) -> Bounds:
        sign = -1 if self.problem.maximises else 1
        primal = old if sign * old.primal < sign * new.primal else new
        if not self.problem.convex:
            return primal
        dual = old if sign * old.dual > sign * new.dual else new
        point = primal.point if primal is dual else primal.point.with_dual_of(dual.point)
        rounding = max(primal.rounding, dual.rounding)
        return self.problem.bounds(primal.primal, dual.dual, point, new.ray or old.ray, rounding)

    def _watch_progress(self, best: Bounds, step: int) -> None:
        """A run has stalled when three quarters of it, and 200 steps more, brought no gain of one percent."""
        bound = best.primal if isfinite(best.primal) else best.dual
        gap_then, bound_then = self._progress_mark
        if isfinite(best.gap):
            gained = best.gap < 0.99 * gap_then
        else:
            gained = isfinite(bound) and not abs(bound - bound_then) <= self.run.tol * abs(bound)
        if gained:
            self._progress_step, self._progress_mark = step, (best.gap if isfinite(best.gap) else inf, bound)
        self.stalled = step > 4 * self._progress_step + 200
