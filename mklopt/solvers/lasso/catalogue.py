"""The methods for the Lasso."""

from mklopt.formulations.lasso import Lasso
from mklopt.formulations.problem import Problem
from mklopt.solvers.contract import Method
from mklopt.solvers.lasso.coordinate_descent import LassoCoordinateDescent
from mklopt.solvers.lasso.first_order import LassoFISTA

METHODS: tuple[Method, ...] = (LassoCoordinateDescent(), LassoFISTA())


def auto(problem: Problem) -> Method | None:
    """Coordinate descent: the benchmark has no problem on which FISTA beats it."""
    return LassoCoordinateDescent() if isinstance(problem, Lasso) else None
