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
        balances_whole_stage: Whether the penalty goes by the moves of a whole stage, or by those of its last step.
    """

    relaxation: float = 1.6
    steps_per_candidate: int = 1
    _: KW_ONLY
    adaptive: bool = True
    warm_up: int = 0
    shortest_stage: int = 10
    stage_growth: float = 0.05
    most_change: float = 3.0
    balances_whole_stage: bool = False

    def alternate(self, stage: Splitting, Z: Array, U: Array) -> Steps:
        """The steps from Z and its multiplier U, without end."""
        z, u = first = _scaled(stage, Z, U)
        stage_end = self._stage_length(0)
        for step in count(1):
            previous = z, u
            x = stage.prox_f(z - u)
            v = self.relaxation * x + (1 - self.relaxation) * z + u
            z = stage.prox_g(v)
            u = v - z
            yield None if step % self.steps_per_candidate else stage.candidate(x, z, u)
            if step >= stage_end:
                earlier_z, earlier_u = first if self.balances_whole_stage else previous
                Z, U = z * stage.scales, u * stage.penalty / stage.scales
                stage = self._next_stage(stage, x, z - earlier_z, u - earlier_u)
                z, u = first = _scaled(stage, Z, U)
                stage_end = step + self._stage_length(step)

    def _next_stage(self, stage: Splitting, x: Array, z_move: Array, u_move: Array) -> Splitting:
        """The penalty goes halfway, in logarithms, to that under which z and u would have moved equally far."""
        if not self.adaptive:
            return stage.rescaled(stage.scales, stage.penalty)
        scales = stage.next_scales(x)
        to_new = stage.scales / scales
        primal, dual = float(np.linalg.norm(z_move * to_new)), float(np.linalg.norm(u_move / to_new))
        factor = 0.5 if primal > 0 else 2.0  # If one stood still, only the direction is known.
        if primal > 0 and dual > 0:
            factor = (dual / primal) ** 0.5
        factor = min(max(factor, 1 / self.most_change), self.most_change)
        return stage.rescaled(scales, factor * stage.penalty)

    def _stage_length(self, steps: int) -> float:
        return 1 if steps < self.warm_up else max(self.shortest_stage, self.stage_growth * steps)


def _scaled(stage: Splitting, Z: Array, U: Array) -> tuple[Array, Array]:
    return Z / stage.scales, U * stage.scales / stage.penalty
