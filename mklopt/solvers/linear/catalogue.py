"""The methods for one linear kernel per feature."""

from mklopt.formulations.problem import Problem
from mklopt.solvers.contract import Method, offers
from mklopt.solvers.linear.block_coordinate import LinearBlockCoordinate
from mklopt.solvers.linear.capability import LinearFeatures
from mklopt.solvers.linear.first_order import LinearProximalGradient
from mklopt.solvers.linear.newton import LinearNewton

METHODS: tuple[Method, ...] = (LinearNewton(), LinearBlockCoordinate(), LinearProximalGradient())


def auto(problem: Problem) -> Method | None:
    """Newton, which is the fastest on all the data in benchmarks/linear.py."""
    return LinearNewton() if offers(problem, LinearFeatures) else None
