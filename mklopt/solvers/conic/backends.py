"""How each outside solver is called: its options, how it is stopped, and where it keeps its last iterate.

CVXPY discards the iterate of a run that fails, and the ray of one that ends as infeasible or unbounded. Both are worth
a certificate, so each answer is marked as solved before CVXPY reads it. The half that a ray lacks is read as zero.
"""

import signal
import sys
import threading
from collections.abc import Callable, Sequence
from contextlib import closing, redirect_stdout
from dataclasses import replace
from itertools import count
from math import inf
from types import SimpleNamespace
from typing import Any, Protocol, runtime_checkable

import numpy as np

from mklopt.base.arrays import Array
from mklopt.base.memory import too_large
from mklopt.base.threads import thread_count
from mklopt.formulations.problem import Problem
from mklopt.solvers.conic.adapter import ConicSolver, Outcome, Request, StandardForm, Timer
from mklopt.solvers.contract import Candidate, Run, SolverUnavailable, Steps

_END = Candidate()


@runtime_checkable
class Semidefinite(Protocol):
    def psd_orders(self, form: str) -> Sequence[int]:
        """The order of each semidefinite cone in that conic form."""


class Clarabel(ConicSolver):
    """Clarabel's interior-point method."""

    name = package = install = "clarabel"
    title = "Clarabel"

    def own_memory(self, problem: Problem, form: str) -> float:
        # A cone's scaling is a dense matrix on its triangle, held in the cone, the KKT system and that system's factor.
        orders = problem.psd_orders(form) if isinstance(problem, Semidefinite) else ()
        return sum(50.0 * (order * (order + 1) / 2) ** 2 for order in orders)

    def call(self, standard: StandardForm, request: Request) -> Outcome:
        import clarabel
        from cvxpy.reductions.solvers.conic_solvers.clarabel_conif import dims_to_solver_cones
        from scipy import sparse

        data, settings = standard.data, clarabel.DefaultSettings()
        settings.verbose, settings.max_iter, settings.max_threads = False, request.cap, thread_count()
        settings.tol_gap_abs = settings.tol_gap_rel = settings.tol_feas = request.tolerance
        settings.tol_infeas_rel = min(request.tolerance, settings.tol_infeas_rel)
        P = sparse.triu(data.get("P", sparse.csc_array((len(data["c"]),) * 2))).tocsc()
        solver = clarabel.DefaultSolver(
            P, data["c"], data["A"], data["b"], dims_to_solver_cones(data["dims"]), settings
        )
        solver.set_termination_callback(request.timer.is_up)
        try:
            raw = solver.solve()
        except BaseException as error:  # A panic in Rust is no Exception.
            raise ArithmeticError(f"Clarabel broke down: {error}") from None
        solution = SimpleNamespace(
            status="Solved", x=_numbers(raw.x), z=_numbers(raw.z), obj_val=0.0, solve_time=0.0, iterations=0
        )
        converged = str(raw.status) in ("Solved", "PrimalInfeasible", "DualInfeasible")
        return Outcome(solution, raw.iterations, converged, (raw.obj_val, raw.obj_val_dual))


class SCS(ConicSolver):
    """The splitting conic solver, a first-order method."""

    name = package = install = "scs"
    title = "SCS"
    margin, first_cap, cap_growth, last_cap = 10, 5, 2.0, 100_000
    _is_setting_up = threading.Event()

    def iterate(self, problem: Problem, start: Any, run: Run) -> Steps:
        """SCS prints its failures, and takes Ctrl-C for itself. While it sets up it then forgets the signal."""
        with closing(super().iterate(problem, start, run)) as steps:  # type: ignore[type-var]
            if threading.current_thread() is not threading.main_thread():
                yield from steps
                return
            while True:
                if self._is_setting_up.is_set() and (handler := signal.getsignal(signal.SIGINT)):
                    signal.signal(signal.SIGINT, handler)
                with redirect_stdout(sys.stderr):
                    step = next(steps, _END)
                if step is _END:
                    return
                yield step

    def call(self, standard: StandardForm, request: Request) -> Outcome:
        import scs
        from cvxpy.reductions.solvers.conic_solvers.scs_conif import dims_to_solver_dict

        data = {key: standard.data[key] for key in ("P", "A", "b", "c") if key in standard.data}
        settings = {"eps_abs": request.tolerance, "eps_rel": request.tolerance, "max_iters": request.cap}
        settings["eps_infeas"] = min(request.tolerance, 1e-7)
        seconds = 0.85 * request.timer.seconds  # Its clock leaves out the set-up, and is seldom read.
        settings["time_limit_secs"] = seconds if seconds < inf else 0.0
        self._is_setting_up.set()
        try:
            solver = scs.SCS(data, dims_to_solver_dict(standard.data["dims"]), verbose=False, **settings)
        finally:
            self._is_setting_up.clear()
        if request.timer.abandoned:
            raise KeyboardInterrupt
        start = {} if request.previous is None else {key: request.previous.solution[key] for key in "xys"}
        raw = solver.solve(warm_start=bool(start), **start)
        info = raw["info"]
        request.timer.expired = info["solve_time"] / 1000 >= seconds
        if info["status_val"] == scs.SIGINT:
            raise KeyboardInterrupt
        solution = {key: _numbers(raw[key]) for key in "xys"} | {"info": info | {"status_val": scs.SOLVED}}
        converged = info["status_val"] in (scs.SOLVED, scs.INFEASIBLE, scs.UNBOUNDED)
        return Outcome(solution, info["iter"], converged, (info["pobj"], info["dobj"]))


class CVXOPT(ConicSolver):
    """CVXOPT's interior-point method for cone programs, with its QR solver for the KKT systems."""

    name = package = "cvxopt"
    title, install = "CVXOPT", "mklopt[cvxopt]"
    margin, last_cap = 10, 100

    def form_of(self, problem: Problem) -> str:
        # It has no exponential cone, so it takes a logarithm only by quadrature.
        return "quadrature" if self.form is None and "quadrature" in problem.conic_forms else super().form_of(problem)

    def side_of(self, form: str) -> str | None:
        # Its cost is cubic in the variables, and the dual of a learning problem has only one for each sample.
        return "dual" if form in ("socp", "qcqp") else None

    def call(self, standard: StandardForm, request: Request) -> Outcome:
        from cvxopt import misc, solvers
        from cvxpy.reductions.solvers.conic_solvers.cvxopt_conif import dims_to_solver_dict

        if reason := too_large(24.0 * np.prod(standard.data["G"].shape, dtype=float)):  # QR makes it dense
            raise ValueError(f"this problem is too large for cvxopt: {reason}. Use scs, or the solver auto.")
        data, dims = standard.chain.solver._prepare_cvxopt_matrices(standard.data), standard.data["dims"]
        c, G, h, dims, A, b = data["c"], data["G"], data["h"], dims_to_solver_dict(dims), data["A"], data["b"]
        factorise = _until_time_is_up(misc.kkt_qr(G, dims, A), request.timer)
        options = dict.fromkeys(("abstol", "reltol", "feastol"), request.tolerance)
        options |= {"show_progress": False, "maxiters": request.cap}
        try:
            raw = solvers.conelp(c, G, h, dims, A, b, kktsolver=factorise, options=options)
        except (ArithmeticError, ValueError) as error:
            if request.tolerance > 1e-5:
                raise ArithmeticError(f"CVXOPT broke down: {error}") from None
            raw = None
        # Past the accuracy that it can reach, CVXOPT drifts away until it raises or meets its cap. So ask for less.
        if raw is None or (raw["iterations"] == self.last_cap and request.tolerance <= 1e-5):
            looser = replace(request, tolerance=30 * request.tolerance)
            return replace(self.call(standard, looser), converged=False)
        halves = {"primal": ("x", c), "eq_dual": ("y", b), "ineq_dual": ("z", h)}
        solution = {name: _numbers(0 * like if raw[key] is None else raw[key]) for name, (key, like) in halves.items()}
        objectives = raw["primal objective"], raw["dual objective"]
        return Outcome(
            solution | {"status": "optimal", "value": 0.0},
            raw["iterations"],
            raw["status"] != "unknown",
            None if None in objectives else objectives,
        )


def _until_time_is_up(factorise: Callable[[Any], Any], timer: Timer) -> Callable[[Any], Any]:
    """CVXOPT has no time limit, but hands in its iterate when a KKT system fails. So one fails when the time is up."""
    calls = count()

    def limited(scaling: Any) -> Any:
        if next(calls) >= 2 and timer.is_up():  # The first two make its start.
            raise ArithmeticError
        return factorise(scaling)

    return limited


class MOSEK(ConicSolver):
    """MOSEK's interior-point method. It needs a licence."""

    name = package = "mosek"
    title, install = "MOSEK", "mklopt[mosek]"

    def check_available(self) -> None:
        super().check_available()
        import mosek

        try:
            with mosek.Env() as environment:
                environment.checkoutlicense(mosek.feature.pts)
        except mosek.Error as error:
            raise SolverUnavailable(
                f"mosek has no valid licence ({error.errno}): put mosek.lic in ~/mosek, or set MOSEKLM_LICENSE_FILE"
            ) from None

    def call(self, standard: StandardForm, request: Request) -> Outcome:
        import mosek

        tolerances = (f"MSK_DPAR_INTPNT_CO_TOL_{kind}" for kind in ("PFEAS", "DFEAS", "REL_GAP", "MU_RED"))
        parameters = dict.fromkeys(tolerances, request.tolerance) | {
            "MSK_IPAR_INTPNT_MAX_ITERATIONS": request.cap,
            "MSK_IPAR_NUM_THREADS": thread_count(),
            "MSK_DPAR_OPTIMIZER_MAX_TIME": request.timer.seconds if request.timer.seconds < inf else -1.0,
        }
        raw = standard.solve(mosek_params=parameters, accept_unknown=True)
        task, interior = raw["task"], mosek.soltype.itr
        converged = task.getsolsta(interior) == mosek.solsta.optimal
        objectives = task.getdualobj(interior), task.getprimalobj(interior)  # CVXPY gives MOSEK the dual.
        return Outcome(raw, task.getintinf(mosek.iinfitem.intpnt_iter), converged, objectives)


def _numbers(values: Any) -> Array:
    return np.nan_to_num(np.array(values, dtype=float).ravel(), posinf=0.0, neginf=0.0)
