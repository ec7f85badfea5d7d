"""Chapelle's primal Newton method for one linear kernel per feature: `ProximalNewton`, one step for each working set."""

from dataclasses import KW_ONLY, dataclass

import numpy as np

from mklopt.base.arrays import Array, is_sparse
from mklopt.solvers.contract import Run, Work
from mklopt.solvers.linear.fit import Fit, row_norms
from mklopt.solvers.linear.method import Improve, LinearMethod
from mklopt.solvers.linear.newton_model import NewtonModel
from mklopt.solvers.methods import DampingRule, ProximalNewton, SlopeSearch
from mklopt.solvers.methods.damping import Damping
from mklopt.solvers.methods.line_search import Line, LineSearch
from mklopt.solvers.methods.proximal_newton import Modelled

MOST_PRODUCTS = 500  # with the Hessian, in one step
MOST_STORED = 3e8  # bytes, for elimination
CHEAP = 10  # products; an elimination that costs no more is always taken
HEADROOM = 4  # once conjugate gradients have fallen short, an elimination may cost this many times as much as then
QP_TOL, LOOSEST_QP_TOL = 1e-3, 1e-4  # of the elimination's QP: as a share of the gap, and its limit


@dataclass(frozen=True)
class LinearNewton(LinearMethod, ProximalNewton):
    """Newton steps on the primal, jointly in W and the scaling factors η (Chapelle, 2008).

    The quadratic model is minimised by conjugate gradients, which need only products with X. If they take longer than it
    would take to factorise the Hessian, as on small or ill-conditioned problems, the later steps do that. The arguments
    not listed here are those of `LinearMethod` and `ProximalNewton`.

    Args:
        damping: The share of the Hessian's diagonal that is added, for directions with no support vectors yet.
        patience: It has no effect above 0, since each working set gets one step, whatever its goal.
        forcing: The factor by which conjugate gradients must reduce the residual.
    """

    _: KW_ONLY
    line_search: LineSearch = SlopeSearch()
    damping: DampingRule = DampingRule(
        first=0.01, long_step=0.5, short_step=0.1, decrease=0.2, restart=1e-4, very_short_step=0.0
    )
    forcing: float = 0.2

    name = "newton"
    title = "Chapelle's primal Newton method"

    def inner_solver(self, run: Run) -> Improve:
        objective, damping = _Primal(self.forcing), Damping(self.damping)

        def improve(fit: Fit, goal: float) -> Work[Fit]:
            better, _ = yield from self.descend(objective, fit, damping, run)
            return better

        return improve


class _Primal(Modelled[Fit]):
    def __init__(self, forcing: float) -> None:
        self.forcing = forcing
        self.affordable: float = CHEAP  # the highest cost at which the model is minimised by elimination

    def minimise_model(self, here: Fit, damping: float) -> Work[Array]:
        model, cost = NewtonModel(here, damping), _cost_of_elimination(here)
        if cost <= self.affordable:
            tol = here.correlations.max() * min(QP_TOL * here.gap, LOOSEST_QP_TOL)
            return (yield from model.by_elimination(tol))
        step, is_accurate = yield from model.by_conjugate_gradients(self.forcing, int(min(cost, MOST_PRODUCTS)))
        if not is_accurate and cost < np.inf:
            self.affordable = HEADROOM * cost
        return step

    def line(self, here: Fit, step: Array) -> Line[Fit]:
        change = here.design.times(step)

        def slope(at: Fit, side: float) -> float:
            """From the right for the side 1, and from the left for -1: a row at 0 is a kink."""
            growth = np.where(at.sizes > 0, np.einsum("jk,jk->j", at.W, step) / at.sizes, side * row_norms(step))
            return at.sizes.sum() * growth.sum() - np.vdot(at.a, change)

        def at(length: float) -> Fit:
            return here.moved(length * step, length * change)

        return Line(here, at, slope(here, 1), slope_at=lambda fit: slope(fit, -1))

    def candidate(self, here: Fit) -> None:
        """The working set offers the fit once it is on all features again."""

    def hands_back(self, here: Fit) -> bool:
        """Pricing costs less than a step, so it follows each."""
        return True


def _cost_of_elimination(fit: Fit) -> float:
    """In products with the Hessian, by rough counts of the time each part takes; infinite if it needs much memory."""
    X, (s, classes) = fit.design.X, fit.W.shape
    if 8 * s * s * (4 * classes + 6) > MOST_STORED:
        return np.inf
    forming = np.count_nonzero(fit.a) * s * (s + 100)
    eliminating = classes * (16 * s**3 + 3e6) if classes > 1 else 0
    solving = 5 * s**3
    product = X.size * (classes + 3) * (40 if is_sparse(X) else 5) + 100 * fit.a.size + 2e6
    return (forming + eliminating + solving) / product
