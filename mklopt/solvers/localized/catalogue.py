"""The methods for localized MKL."""

from mklopt.formulations.problem import Problem
from mklopt.solvers.contract import Method, offers
from mklopt.solvers.localized.descent import GateDescent, GateSpectralGradient
from mklopt.solvers.localized.objective import GatedKernels

METHODS: tuple[Method, ...] = (GateDescent(), GateSpectralGradient())


def auto(problem: Problem) -> Method | None:
    """L-BFGS, which takes the fewest steps."""
    return GateDescent() if offers(problem, GatedKernels) else None
