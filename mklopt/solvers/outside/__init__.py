"""Outside conic solvers, through one CVXPY adapter."""

from mklopt.solvers.outside.adapter import ConicSolver
from mklopt.solvers.outside.clarabel import Clarabel
from mklopt.solvers.outside.cvxopt import CVXOPT
from mklopt.solvers.outside.mosek import MOSEK
from mklopt.solvers.outside.scs import SCS

__all__ = ["CVXOPT", "MOSEK", "SCS", "Clarabel", "ConicSolver"]
