"""The methods for the Lasso."""

from mklopt.formulations.problem import Problem
from mklopt.solvers.contract import Method, offers
from mklopt.solvers.lasso.coordinate_descent import LassoCoordinateDescent
from mklopt.solvers.lasso.first_order import LassoFISTA
from mklopt.solvers.lasso.method import PenalisedSquares

METHODS: tuple[Method, ...] = (LassoCoordinateDescent(), LassoFISTA())


def auto(problem: Problem) -> Method | None:
    """Coordinate descent: the benchmark has no problem on which FISTA beats it."""
    return LassoCoordinateDescent() if offers(problem, PenalisedSquares) else None
