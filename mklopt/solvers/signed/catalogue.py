"""The methods for kernel weights of any sign."""

from mklopt.formulations.problem import Problem
from mklopt.formulations.signed import LanckrietSDP
from mklopt.solvers.contract import Method
from mklopt.solvers.signed.first_order import SignedProjectedGradient
from mklopt.solvers.signed.interior_point import SignedInteriorPoint
from mklopt.solvers.signed.newton import SignedNewton
from mklopt.solvers.signed.proximal_newton import SignedActiveSet

_INTERIOR_POINT, _ACTIVE_SET = SignedInteriorPoint(), SignedActiveSet()

MOST_KERNELS = 20  # for the active set, whose cuts multiply with them
FEW_ROWS = 40  # on which the interior point is as fast, and gets closer

METHODS: tuple[Method, ...] = (_INTERIOR_POINT, _ACTIVE_SET, SignedProjectedGradient(), SignedNewton())


def auto(problem: Problem) -> Method | None:
    """The active set for up to 20 kernels on more than 40 rows, and else the interior point."""
    if not isinstance(problem, LanckrietSDP):
        return None
    return _ACTIVE_SET if len(problem.bank) <= MOST_KERNELS and problem.bank.n > FEW_ROWS else _INTERIOR_POINT
