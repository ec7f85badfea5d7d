"""The methods for kernel weights of any sign."""

from mklopt.formulations.problem import Problem
from mklopt.solvers.contract import Method, offers
from mklopt.solvers.signed.active_set import SignedActiveSet
from mklopt.solvers.signed.first_order import SignedProjectedGradient
from mklopt.solvers.signed.interior_point import SignedInteriorPoint
from mklopt.solvers.signed.method import SemidefiniteWeights
from mklopt.solvers.signed.newton import SignedNewton
from mklopt.solvers.signed.proximal_newton import SignedProximalNewton

MOST_KERNELS = 20  # for the proximal Newton method, whose cuts multiply with them
FEW_ROWS = 40  # on which the interior point is as fast, and gets closer

_INTERIOR_POINT, _PROXIMAL_NEWTON = SignedInteriorPoint(), SignedProximalNewton()

METHODS: tuple[Method, ...] = (
    *(_INTERIOR_POINT, SignedActiveSet(), SignedProjectedGradient(), SignedNewton()),
    _PROXIMAL_NEWTON,
)


def auto(problem: Problem) -> Method | None:
    """The proximal Newton method for a few kernels on many rows, and else the interior point."""
    if not offers(problem, SemidefiniteWeights):
        return None
    return _PROXIMAL_NEWTON if len(problem.bank) <= MOST_KERNELS and problem.bank.n > FEW_ROWS else _INTERIOR_POINT
