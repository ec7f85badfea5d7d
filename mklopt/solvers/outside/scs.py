"""How SCS is called and stopped, and where it keeps its last iterate."""

import signal
import sys
import threading
from contextlib import closing, redirect_stdout
from math import inf
from typing import Any

from mklopt.formulations.problem import Problem
from mklopt.solvers.contract import Candidate, Run, Steps
from mklopt.solvers.outside.adapter import Attempt, ConicSolver
from mklopt.solvers.outside.standard import Outcome, StandardForm, numbers

SHARE_OF_TIME = 0.85  # that it is given: its clock leaves out the set-up, and is seldom read
_END = Candidate()


class SCS(ConicSolver):
    """The splitting conic solver, a first-order method."""

    name = package = install = "scs"
    title = "SCS"
    margin, first_cap, cap_growth, last_cap = 10, 5, 2.0, 100_000
    _is_setting_up = threading.Event()

    def iterate(self, problem: Problem, start: Any, run: Run) -> Steps:
        with closing(super().iterate(problem, start, run)) as steps:  # type: ignore[type-var]
            yield from iter(lambda: self._next_step(steps), _END)

    def _next_step(self, steps: Steps) -> Candidate | None:
        """SCS prints its failures, and takes Ctrl-C for itself. While it sets up it then forgets the signal."""
        if threading.current_thread() is not threading.main_thread():  # one of several pieces may move between threads
            return next(steps, _END)
        if self._is_setting_up.is_set() and (handler := signal.getsignal(signal.SIGINT)):
            signal.signal(signal.SIGINT, handler)
        with redirect_stdout(sys.stderr):
            return next(steps, _END)

    def call(self, standard: StandardForm, attempt: Attempt) -> Outcome:
        import scs
        from cvxpy.reductions.solvers.conic_solvers.scs_conif import dims_to_solver_dict

        data = {key: standard.data[key] for key in ("P", "A", "b", "c") if key in standard.data}
        settings = {"eps_abs": attempt.tolerance, "eps_rel": attempt.tolerance, "max_iters": attempt.cap}
        settings["eps_infeas"] = min(attempt.tolerance, 1e-7)
        seconds = SHARE_OF_TIME * attempt.timer.seconds
        settings["time_limit_secs"] = seconds if seconds < inf else 0.0
        self._is_setting_up.set()
        try:
            solver = scs.SCS(data, dims_to_solver_dict(standard.data["dims"]), verbose=False, **settings)
        finally:
            self._is_setting_up.clear()
        if attempt.timer.abandoned:
            raise KeyboardInterrupt
        start = {} if attempt.previous is None else {key: attempt.previous.solution[key] for key in "xys"}
        raw = solver.solve(warm_start=bool(start), **start)
        info = raw["info"]
        attempt.timer.expired = info["solve_time"] / 1000 >= seconds
        if info["status_val"] == scs.SIGINT:
            raise KeyboardInterrupt
        solution = {key: numbers(raw[key]) for key in "xys"} | {"info": info | {"status_val": scs.SOLVED}}
        converged = info["status_val"] in (scs.SOLVED, scs.INFEASIBLE, scs.UNBOUNDED)
        return Outcome(solution, info["iter"], converged, (info["pobj"], info["dobj"]))
