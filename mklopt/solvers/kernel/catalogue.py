"""The methods for kernel problems with non-negative weights."""

from mklopt.formulations.kernel import NormBall
from mklopt.formulations.problem import Problem
from mklopt.solvers.contract import Method, offers
from mklopt.solvers.kernel.active_set import KernelActiveSet
from mklopt.solvers.kernel.first_order import KernelSpectralGradient
from mklopt.solvers.kernel.interior_point import KernelInteriorPoint
from mklopt.solvers.kernel.newton import KernelNewton
from mklopt.solvers.kernel.reduced_gradient import ReducedGradient
from mklopt.solvers.kernel.silp import SILP
from mklopt.solvers.kernel.smo import InterleavedSMO
from mklopt.solvers.kernel.wrapper import Wrapper
from mklopt.solvers.svm import WeightedKernels
from mklopt.solvers.svm.value import WHOLE

MANY_KERNELS, VERY_MANY_KERNELS = 1000, 20_000  # too many for a Hessian, and for projections
NEAR_SIMPLEX = 1.2  # below this p, the closed-form step is slow
FEW_VARIABLES = 500  # rows times classes, for the interior point

_NEWTON, _GRADIENT, _SMO, _WRAPPER = KernelNewton(), KernelSpectralGradient(), InterleavedSMO(), Wrapper()
_INTERIOR_POINT = KernelInteriorPoint()

METHODS: tuple[Method, ...] = (
    *(_INTERIOR_POINT, KernelActiveSet(), _GRADIENT, _NEWTON),
    *(_SMO, _WRAPPER, ReducedGradient(), SILP()),
)


def auto(problem: Problem) -> Method | None:
    """Newton on and near the simplex. For larger p, where the closed-form step converges fast, only on small problems.

    The thresholds were set with benchmarks/auto.py.
    """
    if not offers(problem, WeightedKernels):
        return None
    ball, m = problem.weight_set, len(problem.kernels)
    if not isinstance(ball, NormBall):
        return next((method for method in (_NEWTON, _GRADIENT, _WRAPPER) if method.lacks(problem) is None), None)
    if problem.has_fixed_weights or ball.p == 1:
        return _NEWTON
    if _suits_smo(problem, ball.p) and _SMO.refusal(problem) is None:
        return _SMO
    if m <= MANY_KERNELS:
        return _NEWTON
    if m > VERY_MANY_KERNELS:
        return _WRAPPER
    return _INTERIOR_POINT if ball.p < NEAR_SIMPLEX and problem.loss.b.size <= FEW_VARIABLES else _GRADIENT


def _suits_smo(problem: WeightedKernels, p: float) -> bool:
    """SMO works with products, and the others form K_η again and again."""
    m, n = len(problem.kernels), problem.kernels.n
    products_are_cheap = n > max(350, 1.5 * m) and p >= 1.1 and problem.kernels.mostly_low_rank
    is_large = n > WHOLE and (p >= NEAR_SIMPLEX or m > MANY_KERNELS)
    weights_settle_at_once = n > 1000 and p >= 3
    return products_are_cheap or is_large or weights_settle_at_once
