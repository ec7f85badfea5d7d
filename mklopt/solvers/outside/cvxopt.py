"""How CVXOPT is called and stopped, and where it keeps its last iterate."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import count
from typing import Any

import numpy as np

from mklopt.base.memory import too_large
from mklopt.formulations.problem import Problem
from mklopt.solvers.outside.adapter import Attempt, ConicSolver
from mklopt.solvers.outside.standard import Outcome, StandardForm, numbers
from mklopt.solvers.outside.waiting import Timer

DENSE_BYTES = 24.0  # for each entry of the constraints' matrix, which QR makes dense
EASY = 1e-5  # a tolerance that it reaches on any problem that it can solve at all
LOOSENING = 30


class CVXOPT(ConicSolver):
    """CVXOPT's interior-point method for cone programs, with its QR solver for the KKT systems."""

    name = package = "cvxopt"
    title, install = "CVXOPT", "mklopt[cvxopt]"
    margin, last_cap = 10, 100
    knows_its_memory = False

    def own_memory(self, orders: Sequence[int]) -> float:
        # At least: a cone has a constraint for each of its entries, and a variable for each of its rows.
        return sum(DENSE_BYTES * order**3 for order in orders)

    def form_of(self, problem: Problem) -> str:
        # It has no exponential cone, so it takes a logarithm only by quadrature.
        return "quadrature" if self.form is None and "quadrature" in problem.conic_forms else super().form_of(problem)

    def side_of(self, form: str) -> str | None:
        # Its cost is cubic in the variables, and the dual of a learning problem has only one for each sample.
        return "dual" if form in ("socp", "qcqp") else None

    def call(self, standard: StandardForm, attempt: Attempt) -> Outcome:
        """Past the accuracy that it can reach, CVXOPT drifts away until it raises or meets its cap. It then gets less."""
        if reason := too_large(DENSE_BYTES * np.prod(standard.data["G"].shape, dtype=float)):
            raise ValueError(f"this problem is too large for cvxopt: {reason}. Use scs, or the solver auto.")
        try:
            outcome = _conelp(standard, attempt)
            if outcome.iterations < self.last_cap or attempt.tolerance > EASY:
                return outcome
        except (ArithmeticError, ValueError) as error:
            if attempt.tolerance > EASY:
                raise ArithmeticError(f"CVXOPT broke down: {error}") from None
        looser = replace(attempt, tolerance=LOOSENING * attempt.tolerance)
        return replace(self.call(standard, looser), converged=False)


def _conelp(standard: StandardForm, attempt: Attempt) -> Outcome:
    from cvxopt import misc, solvers
    from cvxpy.reductions.solvers.conic_solvers.cvxopt_conif import dims_to_solver_dict

    data, dims = (
        standard.chain.solver._prepare_cvxopt_matrices(standard.data),
        dims_to_solver_dict(standard.data["dims"]),
    )
    c, G, h, A, b = (data[key] for key in "cGhAb")
    options = dict.fromkeys(("abstol", "reltol", "feastol"), attempt.tolerance)
    options |= {"show_progress": False, "maxiters": attempt.cap}
    factorise = _until_time_is_up(misc.kkt_qr(G, dims, A), attempt.timer)
    raw = solvers.conelp(c, G, h, dims, A, b, kktsolver=factorise, options=options)
    x, y, z = (numbers(0 * like if raw[key] is None else raw[key]) for key, like in zip("xyz", (c, b, h), strict=True))
    solution = {"primal": x, "eq_dual": y, "ineq_dual": z, "status": "optimal", "value": 0.0}
    objectives = raw["primal objective"], raw["dual objective"]
    return Outcome(solution, raw["iterations"], raw["status"] != "unknown", None if None in objectives else objectives)


def _until_time_is_up(factorise: Callable[[Any], Any], timer: Timer) -> Callable[[Any], Any]:
    """CVXOPT has no time limit, but hands in its iterate when a KKT system fails. So one fails when the time is up."""
    calls = count()

    def limited(scaling: Any) -> Any:
        is_started = next(calls) >= 2  # The first two make its start, and show how long one takes.
        if timer.is_up() and is_started:
            raise ArithmeticError
        return factorise(scaling)

    return limited
