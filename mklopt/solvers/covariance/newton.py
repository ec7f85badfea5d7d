"""`ProximalNewton` on the graphical lasso."""

from dataclasses import KW_ONLY, dataclass, replace

from mklopt.base.arrays import Array
from mklopt.formulations.covariance import CovariancePoint
from mklopt.solvers.contract import Candidate, Run, Steps, Work
from mklopt.solvers.covariance.hessian import Entries
from mklopt.solvers.covariance.method import CovarianceMethod, GapEstimator, LogDetInBox
from mklopt.solvers.covariance.newton_model import QuadraticModel, coordinate_descent, exact_minimiser, polished
from mklopt.solvers.covariance.primal import Iterate, first_iterate
from mklopt.solvers.methods import Armijo, ProximalNewton, WorkingSetRule
from mklopt.solvers.methods.damping import Damping
from mklopt.solvers.methods.line_search import Line, LineSearch
from mklopt.solvers.methods.proximal_newton import Modelled


@dataclass(frozen=True)
class CovarianceNewton(CovarianceMethod, ProximalNewton):
    """QUIC (Hsieh, Sustik, Dhillon and Ravikumar, 2014): replace -log det by its quadratic model, and keep the ℓ1 term.

        D = argmin  tr((S - W)D) + ½ tr(WDWD) + Σ Λ_ij |Θ_ij + D_ij|,     W = Θ⁻¹

    is a Lasso over a free set: the support of Θ and the zeros whose gradient most exceeds their penalty. Coordinate
    descent finds its signs, conjugate gradients finish it, and a line search keeps Θ + tD definite. The arguments not listed
    here are those of `ProximalNewton`.

    Args:
        direct_limit: Up to this many free entries, the Hessian is formed and the Lasso solved exactly.
        pricing: How many zeros may enter the free set at once. As many again as there are variables may too.
        damping: The step is divided by 1 + damping, which loses its exact zeros. By default there is none.
    """

    direct_limit: int = 1000
    _: KW_ONLY
    line_search: LineSearch = Armijo(share=0.1, shrink=0.5, most_trials=40)
    pricing: WorkingSetRule = WorkingSetRule(growth=0.5)
    patience: int = 1

    name = "newton"
    title = "proximal Newton (QUIC)"
    matrices = 20

    def iterate(self, problem: LogDetInBox, start: CovariancePoint, run: Run) -> Steps:
        if (here := (yield from first_iterate(problem.box, start, run))) is None:
            return
        objective = _Primal(self, run)
        yield objective.candidate(here)
        last, _ = yield from self.descend(objective, here, Damping(self.damping), run)
        yield from last.careful_candidate(run)


class _Primal(Modelled[Iterate]):
    """Steps are vectors on the entries of the latest model."""

    def __init__(self, method: CovarianceNewton, run: Run) -> None:
        self.method, self.run = method, run
        self.estimator = GapEstimator(run, factor=0.5)

    def minimise_model(self, here: Iterate, damping: float) -> Work[Array]:
        p, prices = len(here.precision), here.prices()
        pricing = replace(self.method.pricing, fewest=p + self.method.pricing.room(len(prices.kept) - p // 2))
        self.model = model = QuadraticModel.around(here, Entries.at(pricing.members(prices), p))
        if len(model.entries) <= self.method.direct_limit:
            z = exact_minimiser(model)
        else:
            z = yield from coordinate_descent(model)
            z = yield from polished(model, z, self.run)
        return (z - model.x) / (1 + damping)

    def line(self, here: Iterate, step: Array) -> Line[Iterate]:
        slope = min(self.model.promised(step), 0.0)

        def at(length: float) -> Iterate | None:
            is_lost_in_rounding = length < 1 and -length * slope < here.rounding
            return None if is_lost_in_rounding else here.moved(self.model.entries, length * step, length * slope)

        return Line(here, at, slope, -here.rounding, resolution=here.rounding, residual=lambda point: point.residual)

    def candidate(self, here: Iterate) -> Candidate:
        return here.candidate(self.estimator)
