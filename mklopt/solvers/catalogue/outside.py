"""The outside solvers. They fit every problem that has a conic form, and `auto` prefers any other."""

from mklopt.solvers.conic import CVXOPT, MOSEK, SCS, Clarabel
from mklopt.solvers.contract import Method

METHODS: tuple[Method, ...] = (Clarabel(), SCS(), CVXOPT(), MOSEK())
