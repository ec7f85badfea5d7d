"""The alternating direction method of multipliers, ADMM.

To minimise f(x) + g(z) subject to x = z, with the penalty ρ on x - z, and the scaled multiplier u:

    x ← the proximal map of f / ρ at  z - u
    v ← θ x + (1 - θ) z + u
    z ← the proximal map of g / ρ at  v
    u ← v - z

It converges for any ρ and in any metric, but its speed depends on both. So the steps come in stages, and both are chosen
anew between them. Within a stage the variables are rescaled: z = Z / D and u = D U / ρ, entry by entry, where Z and the
multiplier U are in the problem's units.

References:
    Boyd, Parikh, Chu, Peleato and Eckstein (2011), Distributed optimization and statistical learning via ADMM, section 3.
"""

from dataclasses import KW_ONLY, dataclass
from itertools import count
from typing import Protocol, Self

import numpy as np

from mklopt.base.arrays import Array
from mklopt.solvers.contract import Candidate, Steps


class Splitting(Protocol):
    """The functions f and g, in the variables of one stage."""

    @property
    def scales(self) -> Array:
        """D"""

    @property
    def penalty(self) -> float:
        """ρ"""

    def prox_f(self, target: Array) -> Array: ...

    def prox_g(self, target: Array) -> Array: ...

    def candidate(self, x: Array, z: Array, u: Array) -> Candidate:
        """The iterate, as the driver certifies it."""

    def next_scales(self, x: Array) -> Array:
        """The D that suits an iterate."""

    def rescaled(self, scales: Array, penalty: float) -> Self:
        """The same functions in the variables of another stage."""


@dataclass(frozen=True)
class ADMM:
    """Alternate between the proximal maps of two functions, with a multiplier that makes their answers agree.

    Args:
        relaxation: θ, from 1 to 2. Above 1, z looks past x.
        steps_per_candidate: How many steps count as one iteration.
        adaptive: Whether the penalty and the scales change between stages. Without that, it is the plain method.
        warm_up: For this many steps, each step is a stage.
        shortest_stage: The fewest steps in a later stage.
        stage_growth: A stage lasts for at least this share of the steps so far, since each change can undo some progress.
        most_change: The largest factor by which the penalty changes at once.
    """

    relaxation: float = 1.6
    steps_per_candidate: int = 1
    _: KW_ONLY
    adaptive: bool = True
    warm_up: int = 0
    shortest_stage: int = 10
    stage_growth: float = 0.05
    most_change: float = 3.0

    def alternate(self, stage: Splitting, Z: Array, U: Array) -> Steps:
        """The steps from Z and its multiplier U, without end."""
        z, u = _scaled(stage, Z, U)
        stage_end = self._stage_length(0)
        for step in count(1):
            x = stage.prox_f(z - u)
            v = self.relaxation * x + (1 - self.relaxation) * z + u
            z = stage.prox_g(v)
            u = v - z
            yield None if step % self.steps_per_candidate else stage.candidate(x, z, u)
            if self.adaptive and step >= stage_end:
                first_Z, first_U = Z, U
                Z, U = z * stage.scales, u * stage.penalty / stage.scales
                scales = stage.next_scales(x)
                penalty = self._balanced(stage.penalty, (Z - first_Z) / scales, (U - first_U) * scales)
                stage = stage.rescaled(scales, penalty)
                z, u = _scaled(stage, Z, U)
                stage_end = step + self._stage_length(step)

    def _stage_length(self, steps: int) -> float:
        return 1 if steps < self.warm_up else max(self.shortest_stage, self.stage_growth * steps)

    def _balanced(self, penalty: float, primal_move: Array, dual_move: Array) -> float:
        """Go halfway, in logarithms, to the penalty under which the two moves count the same: the ratio of their norms."""
        primal, dual = float(np.linalg.norm(primal_move)), float(np.linalg.norm(dual_move))
        if not primal > 0:
            return 2 * penalty
        if not dual > 0:
            return penalty / 2
        factor = (dual / primal / penalty) ** 0.5
        return penalty * min(max(factor, 1 / self.most_change), self.most_change)


def _scaled(stage: Splitting, Z: Array, U: Array) -> tuple[Array, Array]:
    return Z / stage.scales, U * stage.scales / stage.penalty
