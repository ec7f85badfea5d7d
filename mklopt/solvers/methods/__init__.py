"""Each algorithm, once. None of them knows a problem: each states the oracles that it needs as a protocol."""

from mklopt.solvers.methods.admm import ADMM
from mklopt.solvers.methods.damping import DampingRule
from mklopt.solvers.methods.fista import FISTA
from mklopt.solvers.methods.line_search import Armijo, SlopeSearch
from mklopt.solvers.methods.mehrotra import Mehrotra
from mklopt.solvers.methods.proximal_newton import ProximalNewton
from mklopt.solvers.methods.proximal_point import ProximalRule
from mklopt.solvers.methods.quasi_newton import LBFGS
from mklopt.solvers.methods.spectral_gradient import SpectralGradient
from mklopt.solvers.methods.working_set import WorkingSetRule

__all__ = [
    "ADMM",
    "FISTA",
    "LBFGS",
    "Armijo",
    "DampingRule",
    "Mehrotra",
    "ProximalNewton",
    "ProximalRule",
    "SlopeSearch",
    "SpectralGradient",
    "WorkingSetRule",
]
