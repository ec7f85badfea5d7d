"""The methods for the graphical lasso."""

from mklopt.formulations.covariance import SparseInverseCovariance
from mklopt.formulations.problem import Problem
from mklopt.solvers.contract import Method
from mklopt.solvers.coordinate.covariance import CovarianceBlockCoordinate

METHODS: tuple[Method, ...] = (CovarianceBlockCoordinate(),)


def auto(problem: Problem) -> Method | None:
    return CovarianceBlockCoordinate() if isinstance(problem, SparseInverseCovariance) else None
