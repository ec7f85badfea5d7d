"""The proximal Newton method.

To minimise f + g, replace the smooth f by its quadratic model at x, and keep g, which is a penalty or a constraint:

    step = argmin over d of   ∇f(x)'d + ½ d'∇²f(x) d + g(x + d)

Near the optimum the full step is taken, and the error is squared at each one.

References:
    Lee, Sun and Saunders (2014), Proximal Newton-type methods for minimizing composite functions.
"""

from dataclasses import dataclass
from typing import Protocol

from mklopt.base.arrays import Array
from mklopt.solvers.contract import Run, Work
from mklopt.solvers.methods.damping import Damping, DampingRule
from mklopt.solvers.methods.line_search import Armijo, L, LineSearch
from mklopt.solvers.methods.objective import Objective


class Modelled(Objective[L], Protocol[L]):
    """An objective that can minimise its own quadratic model."""

    def minimise_model(self, here: L, damping: float) -> Work[Array]:
        """The step above, with `damping` added to the Hessian in units that suit the problem."""

    def is_solved(self, here: L) -> bool:
        """For a subproblem of another method: whether that method should take over again."""
        return False


@dataclass(frozen=True, kw_only=True)
class ProximalNewton:
    """Minimise a quadratic model, and search along the way to its minimum.

    Args:
        line_search: How far to go along each step.
        damping: What is added to the Hessian after short steps. `DampingRule()` adds nothing.
        patience: The method ends after this many failed steps in a row.
    """

    line_search: LineSearch = Armijo()
    damping: DampingRule = DampingRule()
    patience: int = 8

    def descend(self, objective: Modelled[L], here: L, damping: Damping, run: Run) -> Work[tuple[L, bool]]:
        """Take Newton steps from `here`. Return the last point, and whether the objective called it solved."""
        failures = 0
        while failures < self.patience:
            step = yield from objective.minimise_model(here, damping.value)  # Newton's step
            here, length = self.line_search(objective.line(here, step), run)
            damping.update(length)
            here = objective.refine(here, length)
            yield objective.candidate(here)
            if objective.is_solved(here):
                return here, True
            has_failed = length == 0 or objective.is_at_rounding(here)
            failures = failures + 1 if has_failed else 0
        return here, False
