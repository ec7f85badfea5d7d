"""Methods for localized MKL."""

from mklopt.formulations.localized import LocalizedMKL
from mklopt.formulations.problem import Problem
from mklopt.solvers.contract import Method
from mklopt.solvers.localized.descent import GateDescent

METHODS: tuple[Method, ...] = (GateDescent(),)


def auto(problem: Problem) -> Method | None:
    return GateDescent() if isinstance(problem, LocalizedMKL) else None
