"""The one driver: it owns the clock, the stop, the trace and the status. Only a certificate earns "optimal"."""

import warnings
from collections.abc import Iterator
from contextlib import closing, suppress
from dataclasses import dataclass
from math import inf
from typing import Any

import numpy as np

from mklopt.base import deadline
from mklopt.base.arrays import as_positive
from mklopt.base.jit import clock
from mklopt.base.threads import serial_blas
from mklopt.formulations.problem import Bounds, Point, Problem, Reduction
from mklopt.progress import Progress
from mklopt.result import Result, trace_row
from mklopt.solvers import registry
from mklopt.solvers.contract import Candidate, Run, Solver
from mklopt.solvers.presolve import iterate_reduced
from mklopt.solvers.scoring import Scorekeeper
from mklopt.status import Status, verdict

MAX_ITERATIONS = 10_000
# A step may run past `max_time` by this share of it, or by these seconds, so that its work isn't lost.
GRACE, LEAST_GRACE = 0.08, 0.4
OVERRUN = 2.0  # and a certificate by this many times as much
NUMERICAL_ERRORS = (ArithmeticError, np.linalg.LinAlgError, MemoryError)


class NotOptimalWarning(UserWarning):
    """A convex problem ended short of "optimal"."""


@dataclass(frozen=True)
class Step:
    """One step of a solver: what it proposed, and what that proves once it is repaired."""

    iteration: int
    time: float
    candidate: Candidate
    bounds: Bounds  # of this step alone
    best: Bounds  # of all steps so far

    @property
    def point(self) -> Any:
        return self.bounds.point


def solve(
    problem: Problem,
    solver: Solver | str = "auto",
    *,
    tol: float = 1e-6,
    max_time: float | None = None,
    max_iterations: int | None = None,
    start: Point | Result | None = None,
    progress: bool | None = None,
    watch: bool = False,
) -> Result:
    """Solve `problem` until its certified relative gap is at most `tol`.

    Args:
        problem: A formulation.
        solver: A name such as "newton", or an object with an `iterate` method.
        tol: The relative gap that counts as optimal.
        max_time: Wall seconds, less compilation.
        max_iterations: The most steps that the solver may take. By default 10,000, or an outside solver's own limit.
        start: A point or result of a problem of the same shape, to start from.
        progress: Whether long runs show a bar. By default they do on a terminal.
        watch: Certify each step, for a full trace. Otherwise only as many as it takes to stop promptly.

    Ctrl-C ends the call with the status "interrupted" and the best certified point.
    """
    driver = Driver(
        problem, solver, tol=tol, max_time=max_time, max_iterations=max_iterations, start=start, watch=watch
    )
    result = driver.finish(progress)
    if problem.convex and result.status != "optimal":
        warnings.warn(f"{result.solver} ended as {result.status!r}: {result.message}", NotOptimalWarning, stacklevel=2)
    return result


def iterate(
    problem: Problem, solver: Solver | str = "auto", *, tol: float = 1e-6, start: Point | Result | None = None
) -> Iterator[Step]:
    """The steps of a solver one at a time, each certified, until `tol` is met or the solver stalls."""
    return Driver(problem, solver, tol=tol, start=start, watch=True).steps()


class Driver:
    """One run of one solver. Input is checked, and a problem that is too large refused, on construction."""

    def __init__(
        self,
        problem: Problem,
        solver: Solver | str,
        *,
        tol: float = 1e-6,
        max_time: float | None = None,
        max_iterations: int | None = None,
        start: Point | Result | None = None,
        watch: bool = False,
        keep_points: bool = False,
    ) -> None:
        if not isinstance(problem, Problem):
            raise ValueError(f"problem must be a formulation, such as SKM(K, y), not {type(problem).__name__}")
        self.problem, self.solver = problem, registry.resolve(solver, problem)
        self.max_time = _limit(max_time, "max_time")
        self.max_iterations = MAX_ITERATIONS if max_iterations is None else max_iterations
        self.start = _as_start(start, problem)
        self.run = Run(as_positive(tol, "tol", allow_zero=True), warm=start is not None, watched=watch)
        self.run.max_iterations = _limit(max_iterations, "max_iterations")
        began = clock()
        self._grace = max(LEAST_GRACE, GRACE * self.max_time)
        self.reduction: Reduction | None = None  # if the presolve alone would take too long
        with serial_blas(), suppress(deadline.OutOfTime), deadline.until(began + self.max_time + self._grace):
            self.reduction = problem.reduce()
            registry.refuse_if_too_large(self.solver, problem, self.reduction.problems)
        if self.max_time < inf:
            self.run.set_aside(deadline.seconds_for(problem.certificate_flops))
        self.iteration, self.time = 0, clock() - began
        self.scores = Scorekeeper(problem, self.run)
        self.records: list[dict[str, float]] = []
        self.points: list[Point] | None = [] if keep_points else None
        self._unscored: Candidate | None = None
        self._stationary = False

    def steps(self) -> Iterator[Step]:
        """Every step, certified. The caller's code between steps keeps its BLAS threads."""
        with closing(self._advance(every_step=True)) as steps:
            while True:
                with serial_blas():
                    step = next(filter(None, steps), None)
                if step is None:
                    return
                yield step

    def finish(self, progress: bool | None = None, failures: tuple[type[Exception], ...] = NUMERICAL_ERRORS) -> Result:
        """Run to the end. An exception among `failures` ends the run as "failed", with its best point."""
        if self.reduction is None:
            reason = (
                f"The presolve alone would pass the limit of {self.max_time:g} s, so there is no point and no bound."
            )
            return Result.of_no_run(self.problem, self.solver, "time_limit", reason, self.run.tol)
        bar = Progress(registry.name_of(self.solver), self.run.tol, progress)
        with serial_blas(), closing(bar), closing(self._advance()) as steps:
            try:
                status, reason = self._run_out(steps, bar)
            except KeyboardInterrupt:
                status, reason = "interrupted", "Interrupted"
                if self.scores.best is None:
                    self._score_last()
            except failures as error:
                status, reason, self._unscored = "failed", f"{type(error).__name__}: {error}".rstrip("."), None
                self._score_last()
        if not self.records:  # cut short between two readings of the first candidate
            self._record(Candidate(), self.scores.best)
        return self._result(status, reason)

    def _run_out(self, steps: Iterator[Step | None], bar: Progress) -> tuple[Status, str]:
        """Take the steps and certify the last, unless that would end too long after `max_time`."""
        fallback = deadline.seconds_for(self.problem.certificate_flops)
        try:
            with deadline.until(clock() + self.max_time - self.time + OVERRUN * self._grace - fallback / 2):
                for _ in steps:
                    bar.update(self.iteration, self.run.gap)
                ending = self._short_of_optimal()
                self._score_last()
                return ending
        except deadline.OutOfTime:
            self.run.deadline, self._unscored = -inf, None
            self.run.notes.append("There was no time to certify the solver's last point.")
            self._score_last()
            return self._short_of_optimal()

    def _advance(self, every_step: bool = False) -> Any:
        """Pull from the solver until the run is over; yield a `Step` for each certificate, and None in between."""
        self.run.deadline = clock() + self.max_time - self.time
        assert self.reduction is not None
        start = None if self.start is None or self.run.watched else self.problem.resume(self.start)
        if start is None and self.start is not None:
            step = self._scored(Candidate(**self.start.parts()))
            start = step.point
            yield step
        with closing(iterate_reduced(self.solver, self.reduction, start, self.run)) as candidates:  # type: ignore[type-var]
            while not self._is_over():
                began = clock()
                try:
                    with np.errstate(all="ignore"), deadline.until(began + self.run.time_left + self._grace):
                        candidate = next(candidates)
                except StopIteration:
                    return
                except deadline.OutOfTime:
                    self.run.deadline = -inf
                    return
                finally:
                    self.time += clock() - began
                yield None if candidate is None else self._take(candidate, every_step)

    def _take(self, candidate: Candidate, always: bool) -> Step | None:
        self.iteration += 1
        self._unscored = candidate
        if not self.problem.convex and candidate.estimate is not None:
            self._stationary = candidate.estimate <= self.run.tol
        return self._scored(candidate) if always else self._record(candidate, self._offer(candidate))

    def _offer(self, candidate: Candidate) -> Bounds | None:
        try:
            return self.scores.offer(candidate, self.iteration)
        except ValueError as error:
            raise ArithmeticError(f"the solver proposed a point that is not valid: {error}") from error

    def _scored(self, candidate: Candidate) -> Step:
        step = self._record(candidate, self.scores.score(candidate, self.iteration))
        assert step is not None
        return step

    def _score_last(self) -> None:
        if self._unscored is not None:
            self._scored(self._unscored)
        elif self.scores.best is None:
            self._scored(Candidate(**self.problem.start().parts()))

    def _record(self, candidate: Candidate, own: Bounds | None) -> Step | None:
        best = self.scores.best
        if own is None or best is None:
            return None
        self._unscored = None
        iteration, time = candidate.replayed or (self.iteration, self.time)
        self.records.append(trace_row(iteration, time, best, own, candidate.reported) | dict(self.run.counts))
        if self.points is not None:
            self.points.append(own.point)
        return Step(iteration, time, candidate, own, best)

    def _is_over(self) -> bool:
        done = self.scores.solved or self.scores.stalled or self._stationary
        return done or self.iteration >= self.max_iterations or self.run.time_left <= 0

    def _short_of_optimal(self) -> tuple[Status, str]:
        """Why the run ended, should its certificate not say that it is solved."""
        if self._stationary:
            return "stationary", "The method has converged to a stationary point"
        if self.run.time_left <= 0:
            return "time_limit", f"The limit of {self.max_time:g} s was reached"
        replayed = self.records[-1]["iteration"] if self.records else 0
        if self.iteration >= self.max_iterations or replayed >= self.run.max_iterations:
            return "iteration_limit", f"The limit of {self.max_iterations:g} iterations was reached"
        return "stalled", "The solver makes no more progress"

    def _result(self, status: Status, reason: str) -> Result:
        best, last = self.scores.best, self.records[-1]
        assert best is not None
        status, message = verdict(self.problem, best, self.run.tol, status, reason)
        notes = tuple(dict.fromkeys([*self.problem.notes, *self.run.notes]))
        ran = [self.solver, *self.run.successors]
        return Result(
            problem=self.problem,
            solver=" + ".join(dict.fromkeys(map(registry.name_of, ran))),
            method=", then ".join(dict.fromkeys(map(registry.title_of, ran))),
            status=status,
            message=" ".join([message, *notes]),
            primal=best.primal,
            dual=best.dual,
            gap=best.gap,
            relative_gap=best.relative_gap,
            point=best.point,
            ray=None if best.ray is None else best.ray.direction,
            tol=self.run.tol,
            iterations=int(last["iteration"]),
            time=last["time"],
            notes=notes,
            records=self.records,
            points=self.points or (),
        )


def _limit(value: float | None, name: str) -> float:
    return inf if value is None else as_positive(value, name, allow_zero=True, allow_infinite=True)


def _as_start(start: Point | Result | None, problem: Problem) -> Point | None:
    point = start.point if isinstance(start, Result) else start
    if point is not None and not isinstance(point, kind := type(problem.start())):
        raise ValueError(f"start must be a {kind.__name__}, such as result.point, not {type(point).__name__}")
    return point
