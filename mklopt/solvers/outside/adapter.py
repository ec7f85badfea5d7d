"""Hand a problem's conic model to an outside solver, and read candidates from what it returns.

These solvers expose no iterates. So one runs to its own tolerance, and again with a tighter one for as long as the
certificate asks for more. When every step is watched it is replayed from scratch under growing caps on its iterations,
because a warm restart would be a different algorithm.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from math import ceil
from time import sleep
from typing import Any, ClassVar

from mklopt.base.jit import clock
from mklopt.base.memory import too_large
from mklopt.formulations.problem import Problem
from mklopt.solvers.contract import Candidate, Method, Run, SolverUnavailable, Steps
from mklopt.solvers.outside.standard import Outcome, StandardForm
from mklopt.solvers.outside.waiting import HEARTBEAT, Timer, in_process, on_thread

TIGHTEST_FIRST, TIGHTEST = 1e-10, 1e-13  # tolerances: of the first run, and of any
WORTH_A_PROCESS = 2e8  # bytes; a model of this size takes far longer to solve than a process to start
TIME_IN_HAND = 8  # replays as long as the last; with less, the next run is the one that counts


@dataclass(frozen=True)
class Attempt:
    """What one run is asked for."""

    tolerance: float
    cap: int  # on the iterations
    timer: Timer
    previous: Outcome | None  # a run that it may continue from


@dataclass(frozen=True)
class ConicSolver(Method):
    """What the outside solvers share. `form` is one of the problem's `conic_forms`, by default the first."""

    form: str | None = None

    is_outside = True
    package: ClassVar[str]
    install: ClassVar[str]  # what to give pip
    knows_its_memory: ClassVar[bool] = True  # or else it may fail on a problem that it doesn't refuse
    margin: ClassVar[float] = 100  # its tolerance is this much tighter than ours, and again at each new attempt
    first_cap: ClassVar[int] = 1  # on the iterations of a replay
    cap_growth: ClassVar[float] = 1.5
    last_cap: ClassVar[int] = 200

    def lacks(self, problem: Problem) -> str | None:
        if self.form is None or not problem.conic_forms:
            return None if problem.conic_forms else "a conic form"
        has = ", ".join(problem.conic_forms)
        return None if self.form in problem.conic_forms else f"the conic form {self.form!r}, which is not among {has}"

    def refusal(self, problem: Problem) -> str | None:
        return too_large(self.memory(problem))

    def memory(self, problem: Problem) -> float:
        form = self.form_of(problem)
        return problem.conic_memory(form) + self.own_memory(problem.psd_orders(form))

    def own_memory(self, orders: Sequence[int]) -> float:
        """The bytes that this solver needs beyond those that any would, for semidefinite cones of these orders."""
        return 0.0

    def form_of(self, problem: Problem) -> str:
        return problem.conic_form(self.form)

    def side_of(self, form: str) -> str | None:
        """The side of the problem to model, or None to leave that to the problem."""
        return None

    def check_available(self) -> None:
        try:
            import_module(self.package)
        except ImportError:
            raise SolverUnavailable(f'{self.name} is not installed: pip install "{self.install}"') from None

    def call(self, standard: StandardForm, attempt: Attempt) -> Outcome:
        raise NotImplementedError

    def iterate(self, problem: Problem, start: Any, run: Run) -> Steps:
        self.check_available()
        import_module("cvxpy")  # here, so that no thread is given up in the middle of an import
        host = in_process if self.memory(problem) > WORTH_A_PROCESS else on_thread
        yield from host(partial(self._runs, problem), run)

    def _runs(self, problem: Problem, run: Run) -> Steps:
        import_module("cvxpy")  # off the solver's clock, in a new process too
        began, form = clock(), self.form_of(problem)
        standard = StandardForm(problem, form, self.side_of(form), self.name)
        setup, runs = clock() - began, self._replayed if run.watched else self._tightened
        yield None
        yield from runs(standard, setup, run)

    def _tightened(self, standard: StandardForm, time: float, run: Run) -> Steps:
        """Each run has a tighter tolerance, and may continue from the last. Their iterations and times add up."""
        iterations, outcome = 0, None
        for tolerance in self._tolerances(run.tol):
            began, timer, cap = clock(), Timer(run), int(min(self.last_cap, run.max_iterations - iterations))
            outcome = self.call(standard, Attempt(tolerance, cap, timer, outcome))
            iterations, time = iterations + outcome.iterations, time + clock() - began
            yield _candidate(standard, outcome, iterations, time)
            yield from _rest_if_expired(timer)
            if not outcome.converged or iterations >= run.max_iterations:
                return

    def _replayed(self, standard: StandardForm, setup: float, run: Run) -> Steps:
        """Each run starts from scratch, with a higher cap or else, if the last converged, a tighter tolerance."""
        reached, cap = 0, self.first_cap
        for tolerance in self._tolerances(run.tol):
            while True:
                began, timer = clock(), Timer(run)
                outcome = self.call(standard, Attempt(tolerance, int(min(cap, run.max_iterations)), timer, None))
                seconds = clock() - began
                if outcome.iterations > reached or not reached:
                    reached = outcome.iterations
                    yield _candidate(standard, outcome, reached, setup + seconds)
                yield from _rest_if_expired(timer)
                gave_up = not outcome.converged and (outcome.iterations < cap or cap == self.last_cap)
                if gave_up or reached >= run.max_iterations:
                    return
                if outcome.converged:
                    break
                hurried = run.time_left < TIME_IN_HAND * seconds
                cap = self.last_cap if hurried else min(ceil(cap * self.cap_growth), self.last_cap)

    def _tolerances(self, tol: float) -> Iterator[float]:
        tolerance = max(min(tol, 1.0) / self.margin, TIGHTEST_FIRST)
        while tolerance > TIGHTEST:
            yield tolerance
            tolerance /= self.margin
        yield TIGHTEST


def _candidate(standard: StandardForm, outcome: Outcome, iteration: int, time: float) -> Candidate | None:
    if not (readings := standard.readings(outcome)):
        return None
    first, *others = readings
    return Candidate(alternatives=others, reported=standard.reported(outcome), replayed=(iteration, time), **first)


def _rest_if_expired(timer: Timer) -> Steps:
    """A solver stops a little before the deadline, and the driver would take a return then for a stall."""
    while timer.expired:
        sleep(min(HEARTBEAT, timer.seconds))
        yield None
