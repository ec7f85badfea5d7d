"""Solvers: generators of candidate points. Pass one by name, or as a configured object from here."""

from mklopt.solvers.active_set.covariance import CovarianceActiveSet
from mklopt.solvers.active_set.kernel import KernelActiveSet
from mklopt.solvers.active_set.kernel_silp import SILP
from mklopt.solvers.active_set.signed import SignedActiveSet
from mklopt.solvers.active_set.sparse_pca import VariableWorkingSet
from mklopt.solvers.conic import CVXOPT, MOSEK, SCS, Clarabel
from mklopt.solvers.contract import Candidate, Method, Run, Solver, SolverUnavailable
from mklopt.solvers.coordinate.covariance import CovarianceBlockCoordinate
from mklopt.solvers.coordinate.lasso import LassoCoordinateDescent
from mklopt.solvers.coordinate.linear import LinearBlockCoordinate
from mklopt.solvers.coordinate.smo import InterleavedSMO
from mklopt.solvers.coordinate.wrapper import Wrapper
from mklopt.solvers.first_order.covariance import CovarianceProximalGradient
from mklopt.solvers.first_order.covariance_admm import CovarianceADMM
from mklopt.solvers.first_order.kernel import KernelSpectralGradient
from mklopt.solvers.first_order.kernel_reduced_gradient import ReducedGradient
from mklopt.solvers.first_order.lasso import LassoFISTA
from mklopt.solvers.first_order.linear import LinearProximalGradient
from mklopt.solvers.first_order.localized import GateDescent
from mklopt.solvers.first_order.signed import SignedProjectedGradient
from mklopt.solvers.first_order.sparse_pca_admm import SparsePCAADMM
from mklopt.solvers.first_order.sparse_pca_smoothing import SparsePCASmoothing
from mklopt.solvers.interior_point.covariance import CovarianceInteriorPoint
from mklopt.solvers.interior_point.kernel import KernelInteriorPoint
from mklopt.solvers.interior_point.signed import SignedInteriorPoint
from mklopt.solvers.interior_point.sparse_pca import SparsePCAInteriorPoint
from mklopt.solvers.newton.covariance import CovarianceNewton
from mklopt.solvers.newton.kernel import KernelNewton
from mklopt.solvers.newton.linear import LinearNewton
from mklopt.solvers.newton.signed import SignedNewton
from mklopt.solvers.svm import ValueFunction, solve_svm

__all__ = [
    "CVXOPT",
    "MOSEK",
    "SCS",
    "SILP",
    "Candidate",
    "Clarabel",
    "CovarianceADMM",
    "CovarianceActiveSet",
    "CovarianceBlockCoordinate",
    "CovarianceInteriorPoint",
    "CovarianceNewton",
    "CovarianceProximalGradient",
    "GateDescent",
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
    "ReducedGradient",
    "Run",
    "SignedActiveSet",
    "SignedInteriorPoint",
    "SignedNewton",
    "SignedProjectedGradient",
    "Solver",
    "SolverUnavailable",
    "SparsePCAADMM",
    "SparsePCAInteriorPoint",
    "SparsePCASmoothing",
    "ValueFunction",
    "VariableWorkingSet",
    "Wrapper",
    "solve_svm",
]
