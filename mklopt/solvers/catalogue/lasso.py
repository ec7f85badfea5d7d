from mklopt.formulations.problem import Problem
from mklopt.solvers.contract import Method

METHODS: tuple[Method, ...] = ()


def auto(problem: Problem) -> Method | None:
    return None
