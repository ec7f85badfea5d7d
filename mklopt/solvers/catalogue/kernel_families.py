"""The active-set and first-order families for kernel problems, and the classic baselines."""

from mklopt.solvers.active_set.kernel import KernelActiveSet
from mklopt.solvers.active_set.kernel_silp import SILP
from mklopt.solvers.contract import Method
from mklopt.solvers.first_order.kernel import KernelSpectralGradient
from mklopt.solvers.first_order.kernel_reduced_gradient import ReducedGradient

METHODS: tuple[Method, ...] = (KernelActiveSet(), KernelSpectralGradient(), ReducedGradient(), SILP())
