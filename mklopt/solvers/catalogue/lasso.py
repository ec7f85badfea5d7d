"""The methods for the Lasso."""

from mklopt.formulations.lasso import Lasso
from mklopt.formulations.problem import Problem
from mklopt.solvers.contract import Method
from mklopt.solvers.coordinate.lasso import LassoCoordinateDescent
from mklopt.solvers.first_order.lasso import LassoFISTA

METHODS: tuple[Method, ...] = (LassoCoordinateDescent(), LassoFISTA())


def auto(problem: Problem) -> Method | None:
    """Coordinate descent: the benchmark has no problem on which FISTA beats it."""
    return LassoCoordinateDescent() if isinstance(problem, Lasso) else None
