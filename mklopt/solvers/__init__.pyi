# Editors and type checkers read this file, and so does lazy_loader when the package is imported.
from .contract import Candidate as Candidate
from .contract import Method as Method
from .contract import Run as Run
from .contract import Solver as Solver
from .contract import SolverUnavailable as SolverUnavailable
from .covariance.active_set import CovarianceActiveSet as CovarianceActiveSet
from .covariance.admm import CovarianceADMM as CovarianceADMM
from .covariance.block_coordinate import CovarianceBlockCoordinate as CovarianceBlockCoordinate
from .covariance.first_order import CovarianceProximalGradient as CovarianceProximalGradient
from .covariance.interior_point import CovarianceInteriorPoint as CovarianceInteriorPoint
from .covariance.newton import CovarianceNewton as CovarianceNewton
from .kernel.active_set import KernelActiveSet as KernelActiveSet
from .kernel.first_order import KernelSpectralGradient as KernelSpectralGradient
from .kernel.interior_point import KernelInteriorPoint as KernelInteriorPoint
from .kernel.newton import KernelNewton as KernelNewton
from .kernel.reduced_gradient import ReducedGradient as ReducedGradient
from .kernel.silp import SILP as SILP
from .kernel.smo import InterleavedSMO as InterleavedSMO
from .kernel.wrapper import Wrapper as Wrapper
from .lasso.coordinate_descent import LassoCoordinateDescent as LassoCoordinateDescent
from .lasso.first_order import LassoFISTA as LassoFISTA
from .linear.block_coordinate import LinearBlockCoordinate as LinearBlockCoordinate
from .linear.first_order import LinearProximalGradient as LinearProximalGradient
from .linear.newton import LinearNewton as LinearNewton
from .localized.descent import GateDescent as GateDescent
from .localized.descent import GateSpectralGradient as GateSpectralGradient
from .methods import Armijo as Armijo
from .methods import DampingRule as DampingRule
from .methods import ProximalRule as ProximalRule
from .methods import SlopeSearch as SlopeSearch
from .methods import WorkingSetRule as WorkingSetRule
from .outside import CVXOPT as CVXOPT
from .outside import MOSEK as MOSEK
from .outside import SCS as SCS
from .outside import Clarabel as Clarabel
from .signed.active_set import SignedActiveSet as SignedActiveSet
from .signed.first_order import SignedProjectedGradient as SignedProjectedGradient
from .signed.interior_point import SignedInteriorPoint as SignedInteriorPoint
from .signed.newton import SignedNewton as SignedNewton
from .signed.proximal_newton import SignedProximalNewton as SignedProximalNewton
from .sparse_pca.admm import SparsePCAADMM as SparsePCAADMM
from .sparse_pca.first_order import SparsePCASmoothing as SparsePCASmoothing
from .sparse_pca.interior_point import SparsePCAInteriorPoint as SparsePCAInteriorPoint
from .sparse_pca.working_set import VariableWorkingSet as VariableWorkingSet
from .svm import ValueFunction as ValueFunction
from .svm import solve_svm as solve_svm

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
