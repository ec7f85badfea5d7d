"""The proximal Newton method.

To minimise f + g, replace the smooth f by its quadratic model at x, and keep g, which is a penalty or a constraint:

    step = argmin over d of   ∇f(x)'d + ½ d'∇²f(x) d + g(x + d)

With no g, that is the classical step -∇²f(x)⁻¹ ∇f(x). Each problem solves for it in its own way, in `minimise_model`: for
kernel weights it is a QP on the simplex, in kernel/newton.py.

Near the optimum the full step is taken, and the error is squared at each one.

References:
    Lee, Sun and Saunders (2014), Proximal Newton-type methods for minimizing composite functions.
"""

from dataclasses import dataclass
from typing import Protocol

from mklopt.base.arrays import Array
from mklopt.solvers.contract import Run, Work
from mklopt.solvers.methods.damping import Damping, DampingRule
from mklopt.solvers.methods.line_search import Armijo, LineSearch, P
from mklopt.solvers.methods.objective import Objective


class Modelled(Objective[P], Protocol[P]):
    """An objective that can minimise its own quadratic model."""

    def minimise_model(self, here: P, damping: float) -> Work[Array]:
        """The step above, with `damping` added to the Hessian in units that suit the problem."""

    def hands_back(self, here: P) -> bool:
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

    def descend(self, objective: Modelled[P], here: P, damping: Damping, run: Run) -> Work[tuple[P, bool]]:
        """Take Newton steps from `here`. Return the last point, and whether the objective handed back to an outer method."""
        failures = 0
        while failures < self.patience:
            # Newton's step. `yield from` passes on the heartbeats that let the driver watch the clock meanwhile.
            step = yield from objective.minimise_model(here, damping.value)
            here, length = self.line_search(objective.line(here, step), run)

            # A short length shows that the model was poor, and the safeguards respond.
            damping.update(length)
            here = objective.adapt(here, length)

            # The driver certifies the point, and stops asking for more once its gap is small enough.
            yield objective.candidate(here)
            if objective.hands_back(here):
                return here, True
            has_failed = length == 0 or objective.is_at_rounding(here)
            failures = failures + 1 if has_failed else 0
        return here, False
