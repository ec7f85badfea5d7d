"""How Clarabel is called and stopped, and where it keeps its last iterate."""

from collections.abc import Sequence
from types import SimpleNamespace

from mklopt.base.threads import thread_count
from mklopt.solvers.outside.adapter import Attempt, ConicSolver
from mklopt.solvers.outside.standard import Outcome, StandardForm, numbers


class Clarabel(ConicSolver):
    """Clarabel's interior-point method."""

    name = package = install = "clarabel"
    title = "Clarabel"

    def own_memory(self, orders: Sequence[int]) -> float:
        # A cone's scaling is a dense matrix on its triangle, held in the cone, the KKT system and that system's factor.
        return sum(50.0 * (order * (order + 1) / 2) ** 2 for order in orders)

    def call(self, standard: StandardForm, attempt: Attempt) -> Outcome:
        import clarabel
        from cvxpy.reductions.solvers.conic_solvers.clarabel_conif import dims_to_solver_cones
        from scipy import sparse

        data, settings = standard.data, clarabel.DefaultSettings()
        settings.verbose, settings.max_iter, settings.max_threads = False, attempt.cap, thread_count()
        settings.tol_gap_abs = settings.tol_gap_rel = settings.tol_feas = attempt.tolerance
        settings.tol_infeas_rel = min(attempt.tolerance, settings.tol_infeas_rel)
        P = sparse.triu(data.get("P", sparse.csc_array((len(data["c"]),) * 2))).tocsc()
        solver = clarabel.DefaultSolver(
            P, data["c"], data["A"], data["b"], dims_to_solver_cones(data["dims"]), settings
        )
        solver.set_termination_callback(attempt.timer.is_up)
        try:
            raw = solver.solve()
        except BaseException as error:  # A panic in Rust is no Exception.
            raise ArithmeticError(f"Clarabel broke down: {error}") from None
        solution = SimpleNamespace(
            status="Solved", x=numbers(raw.x), z=numbers(raw.z), obj_val=0.0, solve_time=0.0, iterations=0
        )
        converged = str(raw.status) in ("Solved", "PrimalInfeasible", "DualInfeasible")
        return Outcome(solution, raw.iterations, converged, (raw.obj_val, raw.obj_val_dual))
