"""The methods for the graphical lasso; `CovarianceAuto` states the rule of `auto`."""

from mklopt.formulations.problem import Problem
from mklopt.solvers.contract import Method, offers
from mklopt.solvers.covariance.active_set import CovarianceActiveSet
from mklopt.solvers.covariance.admm import CovarianceADMM
from mklopt.solvers.covariance.auto import CovarianceAuto
from mklopt.solvers.covariance.block_coordinate import CovarianceBlockCoordinate
from mklopt.solvers.covariance.first_order import CovarianceProximalGradient
from mklopt.solvers.covariance.interior_point import CovarianceInteriorPoint
from mklopt.solvers.covariance.method import LogDetInBox
from mklopt.solvers.covariance.newton import CovarianceNewton

METHODS: tuple[Method, ...] = (
    CovarianceBlockCoordinate(),
    CovarianceInteriorPoint(),
    CovarianceActiveSet(),
    CovarianceProximalGradient(),
    CovarianceNewton(),
    CovarianceADMM(),
)


def auto(problem: Problem) -> Method | None:
    return CovarianceAuto() if offers(problem, LogDetInBox) else None
