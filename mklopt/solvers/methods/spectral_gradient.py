"""The spectral projected gradient method.

    step = (the feasible point nearest to x - λ ∇f(x)) - x

The spectral length λ is the inverse of the curvature that the last step met. It makes the value jump about, and yet fall
much faster than under a fixed length. So the line search only asks a step to beat the worst of the last few values.

References:
    Barzilai and Borwein (1988), Two-point step size gradient methods.
    Birgin, Martínez and Raydan (2000), Nonmonotone spectral projected gradient methods on convex sets.
    Frassoldati, Zanni and Zanghirati (2008), New adaptive stepsize selections in gradient methods.
"""

from collections import deque
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from mklopt.base.arrays import Array
from mklopt.solvers.contract import Run, Steps, Work
from mklopt.solvers.methods.line_search import Armijo, LineSearch, P
from mklopt.solvers.methods.objective import Objective

SHORT_LENGTHS = 5  # that the adaptive rule remembers
RETREAT = 0.1  # the factor on the spectral length after a search that failed


class Secant(NamedTuple):
    """What a step shows of the curvature."""

    move: Array  # s, the change in x
    change: Array  # y, that in the gradient
    metric: Array | float  # the diagonal M in which lengths are measured


class Projected(Objective[P], Protocol[P]):
    """An objective with a gradient, on a set that it can project on."""

    def projected_step(self, here: P, spectral: float) -> Work[Array]:
        """The step above for λ = `spectral`, in the objective's own metric."""

    def secant(self, here: P, there: P) -> Secant: ...


@dataclass(frozen=True, kw_only=True)
class SpectralGradient:
    """Projected gradient steps of Barzilai and Borwein's length, with a non-monotone line search.

    Args:
        memory: A step must beat the worst of this many last values. With 1 the search is monotone.
        line_search: How far to go along each step.
        shortest: The lower limit of the spectral length.
        longest: Its upper limit. With both limits equal and a memory of 1, this is the plain projected gradient method.
        short_below: When Barzilai and Borwein's second length is below this share of the first, the least of the last few
            second lengths is used.
        patience: The method ends after this many failed steps in a row.
    """

    memory: int = 10
    line_search: LineSearch = Armijo()
    shortest: float = 1e-10
    longest: float = 1e8
    short_below: float = 0.0
    patience: int = 8

    def descend(self, objective: Projected[P], here: P, run: Run) -> Steps:
        values = deque([here.value], maxlen=self.memory)
        spectral, failures = _SpectralLength(self), 0
        while failures < self.patience:
            step = yield from objective.projected_step(here, spectral.value)
            there, length = self.line_search(objective.line(here, step), run, allowance=max(values) - here.value)
            if there is not here:
                spectral.update(objective.secant(here, there))
            elif length == 0:
                spectral.retreat()
            here = objective.adapt(there, length)
            if here is not there:  # The function has changed, so its old values say nothing.
                values.clear()
            values.append(here.value)
            yield objective.candidate(here)
            has_failed = length == 0 or objective.is_at_rounding(here)
            failures = failures + 1 if has_failed else 0


class _SpectralLength:
    def __init__(self, method: SpectralGradient) -> None:
        self.method = method
        self._short_lengths: deque[float] = deque(maxlen=SHORT_LENGTHS)
        self._set(1.0)

    def update(self, secant: Secant) -> None:
        s, y, M = secant
        if not s.any():
            return self.retreat()
        curvature = float(np.vdot(s, y))
        if not curvature > 0:
            return self._set(self.method.longest)
        long = float(np.vdot(s, M * s)) / curvature
        if not self.method.short_below:
            return self._set(long)
        short = curvature / float(np.vdot(y, y / M))
        self._short_lengths.append(short)
        return self._set(min(self._short_lengths) if short < self.method.short_below * long else long)

    def retreat(self) -> None:
        self._set(min(1.0, RETREAT * self.value))

    def _set(self, length: float) -> None:
        self.value = min(max(length, self.method.shortest), self.method.longest)
