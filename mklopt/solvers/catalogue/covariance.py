"""The methods for the graphical lasso; `CovarianceAuto` states the rule of `auto`."""

from mklopt.formulations.covariance import SparseInverseCovariance
from mklopt.formulations.problem import Problem
from mklopt.solvers.active_set.covariance import CovarianceActiveSet
from mklopt.solvers.contract import Method
from mklopt.solvers.coordinate.covariance import CovarianceBlockCoordinate
from mklopt.solvers.first_order.covariance import CovarianceProximalGradient
from mklopt.solvers.first_order.covariance_admm import CovarianceADMM
from mklopt.solvers.interior_point.covariance import CovarianceInteriorPoint
from mklopt.solvers.log_det.auto import CovarianceAuto
from mklopt.solvers.newton.covariance import CovarianceNewton

METHODS: tuple[Method, ...] = (
    CovarianceBlockCoordinate(),
    CovarianceInteriorPoint(),
    CovarianceActiveSet(),
    CovarianceProximalGradient(),
    CovarianceNewton(),
    CovarianceADMM(),
)


def auto(problem: Problem) -> Method | None:
    return CovarianceAuto() if isinstance(problem, SparseInverseCovariance) else None
