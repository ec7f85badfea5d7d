"""Mehrotra's predictor-corrector, a primal-dual interior-point method.

At an optimum each slack s and its multiplier z have the product s z = 0. The central path asks for s z = μ instead, which
keeps both positive, and the method follows that path to μ = 0. A step solves Newton's equations twice, on one factor:

    predictor:   z ds + s dz = -s z                        aims straight at μ = 0
    corrector:   z ds + s dz = σ μ - s z - ds₀ dz₀         with the predictor's ds₀ and dz₀

The further the predictor gets before it meets the boundary, the smaller the centring σ. The product ds₀ dz₀ is the
second-order term that Newton's equations leave out.

References:
    Mehrotra (1992), On the implementation of a primal-dual interior point method.
    Wright (1997), Primal-Dual Interior-Point Methods, chapter 10.
"""

from contextlib import suppress
from dataclasses import dataclass
from typing import Generic, NamedTuple, Protocol, Self, TypeVar

import numpy as np

from mklopt.solvers.contract import Candidate, Work

D = TypeVar("D")  # a direction: the changes of all variables


class Lengths(NamedTuple):
    slacks: float  # and the variables that they depend on
    multipliers: float


class Correction(NamedTuple, Generic[D]):
    """What the corrector takes from the predictor."""

    predictor: D
    length: float  # how far the predictor could go
    weight: float  # on its products ds₀ dz₀


class CentralPath(Protocol[D]):
    """An interior point of one problem, with that problem's Newton equations."""

    @property
    def mu(self) -> float:
        """The mean of the products s z."""

    def factorise(self) -> Work[None]:
        """Prepare to solve Newton's equations at this point."""

    def direction(self, mu: float, correction: Correction[D] | None) -> Work[D]:
        """Solve them for the point of the central path at `mu`."""

    def largest_steps(self, direction: D) -> Lengths:
        """The lengths at which the direction meets the boundary."""

    def mu_after(self, direction: D, lengths: Lengths) -> float: ...

    def moved(self, direction: D, lengths: Lengths) -> Self: ...

    def candidate(self) -> Candidate:
        """The point, as the driver certifies it."""

    def least_target(self, predictor: D) -> float:
        """A μ not to aim below. Where the objective is far from quadratic, μ could fall faster than its error does."""
        return 0.0

    def should_stop(self) -> bool:
        """Whether further steps are of no use, as when only rounding error is left."""
        return False


Path = TypeVar("Path", bound=CentralPath)


@dataclass(frozen=True, kw_only=True)
class Mehrotra:
    """Follow the central path, with a predictor and a corrector at each step.

    Args:
        second_order: Whether the corrector uses the predictor's products ds₀ dz₀.
        trusted_length: After a predictor no longer than this those products mislead, so they are scaled by its length.
        centring_power: σ is the share of μ that the predictor leaves, to this power.
        least_centring: The lower limit of σ.
        least_fraction: A step goes this share of the way to the boundary.
        most_fraction: If this is larger, the share rises toward it with the predictor's length.
        separate_lengths: Whether the slacks and their multipliers each go as far as they can.
        shortest_step: A shorter step ends the method.
    """

    second_order: bool = True
    trusted_length: float = 0.0
    centring_power: float = 2.0
    least_centring: float = 0.0
    least_fraction: float = 0.99
    most_fraction: float = 0.99
    separate_lengths: bool = False
    shortest_step: float = 1e-9

    def follow(self, here: Path) -> Work[Path]:
        """Yield a candidate for each point, and return the last point."""
        with suppress(np.linalg.LinAlgError):  # Rounding has taken a point out of its cone.
            while True:
                yield here.candidate()
                if here.should_stop():
                    break
                direction, lengths = yield from self.step(here)
                if not lengths.slacks > self.shortest_step:  # The point is stuck, or the step is NaN.
                    break
                here = here.moved(direction, lengths)
        return here

    def step(self, here: CentralPath[D]) -> Work[tuple[D, Lengths]]:
        """Mehrotra's step: its direction, and how far to go."""
        yield from here.factorise()

        # The predictor shows how far μ could fall, and so how much centring is needed.
        predictor = yield from here.direction(mu=0.0, correction=None)
        lengths = self._lengths(here, predictor, fraction=1.0)
        share_left = max(here.mu_after(predictor, lengths) / here.mu, 0.0)
        sigma = max(share_left**self.centring_power, self.least_centring)

        # The corrector aims at the central path at σμ, and stops short of the boundary.
        target = max(sigma * here.mu, here.least_target(predictor))  # The second is 0 but for log det.
        corrector = yield from here.direction(target, self._correction(predictor, min(lengths)))
        room = max(self.most_fraction - self.least_fraction, 0.0)
        fraction = self.least_fraction + room * min(lengths)
        return corrector, self._lengths(here, corrector, fraction)

    def _correction(self, predictor: D, length: float) -> Correction[D] | None:
        if not self.second_order:
            return None
        return Correction(predictor, length, weight=1.0 if length > self.trusted_length else length)

    def _lengths(self, here: CentralPath[D], direction: D, fraction: float) -> Lengths:
        """That fraction of the way to the boundary, but at most the full step."""
        lengths = Lengths(*(min(1.0, fraction * largest) for largest in here.largest_steps(direction)))
        return lengths if self.separate_lengths else Lengths(min(lengths), min(lengths))
