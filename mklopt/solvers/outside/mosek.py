"""How MOSEK is called and stopped, and where it keeps its last iterate."""

from math import inf
from typing import Any

from mklopt.base.threads import thread_count
from mklopt.solvers.contract import SolverUnavailable
from mklopt.solvers.outside.adapter import Attempt, ConicSolver
from mklopt.solvers.outside.standard import Outcome, StandardForm


class MOSEK(ConicSolver):
    """MOSEK's interior-point method. It needs a licence."""

    name = package = "mosek"
    title, install = "MOSEK", "mklopt[mosek]"
    knows_its_memory = False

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

    def call(self, standard: StandardForm, attempt: Attempt) -> Outcome:
        import mosek

        tolerances = (f"MSK_DPAR_INTPNT_CO_TOL_{kind}" for kind in ("PFEAS", "DFEAS", "REL_GAP", "MU_RED"))
        parameters = dict.fromkeys(tolerances, attempt.tolerance) | {
            "MSK_IPAR_INTPNT_MAX_ITERATIONS": attempt.cap,
            "MSK_IPAR_NUM_THREADS": thread_count(),
            "MSK_DPAR_OPTIMIZER_MAX_TIME": attempt.timer.seconds if attempt.timer.seconds < inf else -1.0,
        }
        options = {"mosek_params": parameters}
        raw = standard.chain.solve_via_data(standard.model.problem, dict(standard.data), solver_opts=options)
        task, interior, status = raw["task"], mosek.soltype.itr, mosek.solsta
        is_ray = task.getsolsta(interior) in (status.prim_infeas_cer, status.dual_infeas_cer)
        converged = is_ray or task.getsolsta(interior) == status.optimal
        # CVXPY gives MOSEK the dual.
        objectives = None if is_ray else (task.getdualobj(interior), task.getprimalobj(interior))
        iterations = task.getintinf(mosek.iinfitem.intpnt_iter)
        return Outcome(raw | {"task": _MarkedSolved(task)}, iterations, converged, objectives)


class _MarkedSolved:
    """A task that says it is solved, so that CVXPY reads its variables even if they hold a ray."""

    def __init__(self, task: Any) -> None:
        import mosek

        self._task, self._mosek = task, mosek

    def getsolsta(self, which: Any) -> Any:
        return self._mosek.solsta.optimal

    def getprosta(self, which: Any) -> Any:
        return self._mosek.prosta.prim_and_dual_feas

    def __getattr__(self, name: str) -> Any:
        return getattr(self._task, name)
