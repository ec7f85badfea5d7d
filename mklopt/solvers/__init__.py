"""Solvers: generators of candidate points. Pass one by name, or as a configured object from here."""

from mklopt.solvers.contract import Candidate, Method, Run, Solver, SolverUnavailable
from mklopt.solvers.covariance.active_set import CovarianceActiveSet
from mklopt.solvers.covariance.admm import CovarianceADMM
from mklopt.solvers.covariance.block_coordinate import CovarianceBlockCoordinate
from mklopt.solvers.covariance.first_order import CovarianceProximalGradient
from mklopt.solvers.covariance.interior_point import CovarianceInteriorPoint
from mklopt.solvers.covariance.newton import CovarianceNewton
from mklopt.solvers.kernel.active_set import KernelActiveSet
from mklopt.solvers.kernel.first_order import KernelSpectralGradient
from mklopt.solvers.kernel.interior_point import KernelInteriorPoint
from mklopt.solvers.kernel.newton import KernelNewton
from mklopt.solvers.kernel.reduced_gradient import ReducedGradient
from mklopt.solvers.kernel.silp import SILP
from mklopt.solvers.kernel.smo import InterleavedSMO
from mklopt.solvers.kernel.wrapper import Wrapper
from mklopt.solvers.lasso.coordinate_descent import LassoCoordinateDescent
from mklopt.solvers.lasso.first_order import LassoFISTA
from mklopt.solvers.linear.block_coordinate import LinearBlockCoordinate
from mklopt.solvers.linear.first_order import LinearProximalGradient
from mklopt.solvers.linear.newton import LinearNewton
from mklopt.solvers.localized.descent import GateDescent, GateSpectralGradient
from mklopt.solvers.methods import Armijo, DampingRule, ProximalRule, SlopeSearch, WorkingSetRule
from mklopt.solvers.outside import CVXOPT, MOSEK, SCS, Clarabel
from mklopt.solvers.signed.active_set import SignedActiveSet
from mklopt.solvers.signed.first_order import SignedProjectedGradient
from mklopt.solvers.signed.interior_point import SignedInteriorPoint
from mklopt.solvers.signed.newton import SignedNewton
from mklopt.solvers.signed.proximal_newton import SignedProximalNewton
from mklopt.solvers.sparse_pca.admm import SparsePCAADMM
from mklopt.solvers.sparse_pca.first_order import SparsePCASmoothing
from mklopt.solvers.sparse_pca.interior_point import SparsePCAInteriorPoint
from mklopt.solvers.sparse_pca.working_set import VariableWorkingSet
from mklopt.solvers.svm import ValueFunction, solve_svm

__all__ = [
    "CVXOPT",
    "MOSEK",
    "SCS",
    "SILP",
    "Armijo",
    "Candidate",
    "Clarabel",
    "CovarianceADMM",
    "CovarianceActiveSet",
    "CovarianceBlockCoordinate",
    "CovarianceInteriorPoint",
    "CovarianceNewton",
    "CovarianceProximalGradient",
    "DampingRule",
    "GateDescent",
    "GateSpectralGradient",
    "InterleavedSMO",
    "KernelActiveSet",
    "KernelInteriorPoint",
    "KernelNewton",
    "KernelSpectralGradient",
    "LassoCoordinateDescent",
    "LassoFISTA",
    "LinearBlockCoordinate",
    "LinearNewton",
    "LinearProximalGradient",
    "Method",
    "ProximalRule",
    "ReducedGradient",
    "Run",
    "SignedActiveSet",
    "SignedInteriorPoint",
    "SignedNewton",
    "SignedProjectedGradient",
    "SignedProximalNewton",
    "SlopeSearch",
    "Solver",
    "SolverUnavailable",
    "SparsePCAADMM",
    "SparsePCAInteriorPoint",
    "SparsePCASmoothing",
    "ValueFunction",
    "VariableWorkingSet",
    "WorkingSetRule",
    "Wrapper",
    "solve_svm",
]
