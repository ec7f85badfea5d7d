"""A problem's conic model in one solver's standard form, and how that solver's answer is read back.

CVXPY discards the iterate of a run that fails, and the ray of one that ends as infeasible or unbounded. Both are worth
a certificate, so each answer is marked as solved before CVXPY reads it. The half that a ray lacks is read as zero.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from mklopt.base.arrays import Array
from mklopt.formulations.problem import Parts, Problem


@dataclass(frozen=True)
class Outcome:
    """One run of an outside solver."""

    solution: Any  # as CVXPY's interface to the solver reads it, marked as solved so that it is read whatever it is
    iterations: int
    converged: bool  # by the solver's own test
    objectives: tuple[float, float] | None  # its primal and dual value of the standard form, without the constant


class StandardForm:
    """A problem's conic model, compiled once for one solver."""

    def __init__(self, problem: Problem, form: str, side: str | None, solver: str) -> None:
        import cvxpy as cp

        self.model = problem.conic_model(form, side)
        try:
            self.data, self.chain, self.inverse = self.model.problem.get_problem_data(solver.upper(), solver_opts={})
        except cp.SolverError:
            raise ValueError(
                f"{solver} lacks a cone that the {form} form of {type(problem).__name__} needs. Use clarabel or scs."
            ) from None
        # The objective's constant. CVXPY files it under another key where it hands a solver the dual.
        self._constant = self.inverse[-1][cp.settings.OBJ_OFFSET if "dualized" in self.data else cp.settings.OFFSET]
        self.maximises = isinstance(self.model.problem.objective, cp.Maximize)
        self.is_dual = self.maximises != problem.maximises

    def readings(self, outcome: Outcome) -> list[Parts]:
        self.model.problem.unpack_results(outcome.solution, self.chain, self.inverse)
        return [parts for parts in self.model.read() if all(map(_is_finite, parts.values()))]

    def reported(self, outcome: Outcome) -> tuple[float, float] | None:
        """The solver's claims, as the primal and the dual value of the problem itself."""
        if outcome.objectives is None:
            return None
        sign = -1 if self.maximises else 1
        own, other = (sign * (value + self._constant) for value in outcome.objectives)
        return (other, own) if self.is_dual else (own, other)


def numbers(values: Any) -> Array:
    """A solver's vector as an array, with 0 for what isn't finite."""
    return np.nan_to_num(np.array(values, dtype=float).ravel(), posinf=0.0, neginf=0.0)


def _is_finite(part: Any) -> bool:
    return part is None or bool(np.isfinite(part).all())
