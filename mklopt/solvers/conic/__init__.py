"""Outside conic solvers, through one CVXPY adapter."""

from mklopt.solvers.conic.backends import CVXOPT, MOSEK, SCS, Clarabel

__all__ = ["CVXOPT", "MOSEK", "SCS", "Clarabel"]
