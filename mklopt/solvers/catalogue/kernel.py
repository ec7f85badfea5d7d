"""Methods for kernel problems with non-negative weights."""

from mklopt.formulations.kernel import KernelProblem
from mklopt.formulations.problem import Problem
from mklopt.solvers.catalogue import kernel_families
from mklopt.solvers.contract import Method
from mklopt.solvers.coordinate.smo import InterleavedSMO
from mklopt.solvers.coordinate.wrapper import Wrapper
from mklopt.solvers.interior_point.kernel import KernelInteriorPoint
from mklopt.solvers.newton.kernel import KernelNewton

METHODS: tuple[Method, ...] = (
    KernelInteriorPoint(),
    KernelNewton(),
    *kernel_families.METHODS,
    InterleavedSMO(),
    Wrapper(),
)


def auto(problem: Problem) -> Method | None:
    if not isinstance(problem, KernelProblem):
        return None
    return next((method for method in (KernelNewton(), *METHODS) if method.lacks(problem) is None), None)
