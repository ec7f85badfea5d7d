"""Solvers: generators of candidate points. Pass one by name, or as a configured object from here."""

from mklopt.solvers.contract import Candidate, Method, Run, Solver, SolverUnavailable

__all__ = ["Candidate", "Method", "Run", "Solver", "SolverUnavailable"]
