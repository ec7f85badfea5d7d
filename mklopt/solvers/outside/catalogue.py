"""The outside solvers. They fit every problem that has a conic form, and `auto` prefers any other."""

from mklopt.solvers.contract import Method
from mklopt.solvers.outside import CVXOPT, MOSEK, SCS, Clarabel

METHODS: tuple[Method, ...] = (Clarabel(), SCS(), CVXOPT(), MOSEK())
