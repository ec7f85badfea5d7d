"""The methods for kernel problems with non-negative weights."""

import numpy as np

from mklopt.formulations.kernel import KernelProblem, NormBall
from mklopt.formulations.problem import Problem
from mklopt.solvers.contract import Method
from mklopt.solvers.kernel.active_set import KernelActiveSet
from mklopt.solvers.kernel.first_order import KernelSpectralGradient
from mklopt.solvers.kernel.interior_point import KernelInteriorPoint
from mklopt.solvers.kernel.newton import KernelNewton
from mklopt.solvers.kernel.reduced_gradient import ReducedGradient
from mklopt.solvers.kernel.silp import SILP
from mklopt.solvers.kernel.smo import InterleavedSMO
from mklopt.solvers.kernel.wrapper import Wrapper

_NEWTON, _GRADIENT, _SMO, _WRAPPER = KernelNewton(), KernelSpectralGradient(), InterleavedSMO(), Wrapper()
_INTERIOR_POINT = KernelInteriorPoint()

METHODS: tuple[Method, ...] = (
    *(_INTERIOR_POINT, KernelActiveSet(), _GRADIENT, _NEWTON),
    *(_SMO, _WRAPPER, ReducedGradient(), SILP()),
)


def auto(problem: Problem) -> Method | None:
    """Newton on and near the simplex. For larger p, where the closed-form step converges fast, only on small problems."""
    if not isinstance(problem, KernelProblem):
        return None
    ball, (m, _, n) = problem.weight_set, problem.kernels.shape
    if not isinstance(ball, NormBall):
        return next((method for method in (_GRADIENT, _WRAPPER) if method.lacks(problem) is None), None)
    if m == 1 or ball.p == 1 or np.isinf(ball.p):
        return _NEWTON
    # SMO works with products, and the others form K_η again and again.
    smo_is_cheap = n > max(350, 1.5 * m) and ball.p >= 1.1 and problem.kernels.mostly_low_rank
    smo_is_quick = (n > 1600 and (ball.p >= 1.2 or m > 1000)) or (n > 1000 and ball.p >= 3)
    if (smo_is_cheap or smo_is_quick) and _SMO.refusal(problem) is None:
        return _SMO
    if m <= 1000:
        return _NEWTON
    if m > 20_000:
        return _WRAPPER
    return _INTERIOR_POINT if ball.p < 1.2 and problem.loss.b.size <= 500 else _GRADIENT
