"""The limited-memory BFGS method: Newton's step, with the inverse Hessian estimated from the last few steps.

References:
    Nocedal and Wright (2006), Numerical Optimization, algorithms 7.4 and 7.5.
"""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass
from math import inf
from typing import Protocol

import numpy as np

from mklopt.base.arrays import Array
from mklopt.solvers.contract import Run, Steps
from mklopt.solvers.methods.line_search import Armijo, LineSearch, P
from mklopt.solvers.methods.objective import Objective
from mklopt.solvers.methods.spectral_gradient import Secant


class Differentiable(Objective[P], Protocol[P]):
    """An objective with a gradient, and no constraint."""

    def gradient(self, here: P) -> Array: ...

    def secant(self, here: P, there: P) -> Secant: ...


@dataclass(frozen=True, kw_only=True)
class LBFGS:
    """Quasi-Newton steps from the changes that the last steps made to the gradient.

    Args:
        memory: How many past steps shape the direction. With 0 the method is steepest descent.
        line_search: How far to go along each step.
        longest_step: A step is cut to this norm before the search.
        patience: The method ends after this many failed steps in a row.
    """

    memory: int = 20
    line_search: LineSearch = Armijo()
    longest_step: float = inf
    patience: int = 4

    def descend(self, objective: Differentiable[P], here: P, run: Run) -> Steps:
        secants: deque[Secant] = deque(maxlen=self.memory)
        failures = 0
        while failures < self.patience:
            step = -_inverse_hessian_times(objective.gradient(here), secants)
            step /= max(1.0, float(np.linalg.norm(step)) / self.longest_step)
            there, length = self.line_search(objective.line(here, step), run)
            secant = objective.secant(here, there)
            if np.vdot(secant.move, secant.change) > 0:
                secants.append(secant)
            elif there is not here or length == 0:  # The function is concave here, or the estimate has misled.
                secants.clear()
            here = objective.adapt(there, length)
            yield objective.candidate(here)
            failures = failures + 1 if length == 0 else 0


def _inverse_hessian_times(gradient: Array, secants: Sequence[Secant]) -> Array:
    """By the two-loop recursion. With no secant to give a scale, the answer has the norm 1."""
    if not secants:
        return gradient / (np.linalg.norm(gradient) or 1.0)
    product, coefficients = gradient, []
    for s, y, _ in reversed(secants):
        coefficients.append(np.vdot(s, product) / np.vdot(s, y))
        product = product - coefficients[-1] * y
    s, y, _ = secants[-1]
    product = product * (np.vdot(s, y) / np.vdot(y, y))
    for (s, y, _), coefficient in zip(secants, reversed(coefficients), strict=True):
        product += (coefficient - np.vdot(y, product) / np.vdot(s, y)) * s
    return product
