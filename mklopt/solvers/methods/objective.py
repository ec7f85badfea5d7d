"""What the methods that search along a step need of an objective."""

from typing import Protocol

from mklopt.base.arrays import Array
from mklopt.solvers.contract import Candidate
from mklopt.solvers.methods.line_search import L, Line


class Objective(Protocol[L]):
    """A function to minimise. Its points, of the type L, hold its value there and whatever else was computed."""

    def line(self, here: L, step: Array) -> Line[L]:
        """The function along a step."""

    def candidate(self, here: L) -> Candidate | None:
        """The point, as the driver certifies it."""

    def refine(self, here: L, length: float) -> L:
        """The same point, evaluated again if the step of that length showed the need.

        Only a function that is evaluated inexactly, or is smoothed, has anything to do here.
        """
        return here

    def is_at_rounding(self, here: L) -> bool:
        """Whether the point is optimal but for rounding error, so that a step counts as a failure."""
        return False
