"""What the methods that search along a step need of an objective."""

from typing import Protocol

from mklopt.base.arrays import Array
from mklopt.solvers.contract import Candidate
from mklopt.solvers.methods.line_search import Line, P


class Objective(Protocol[P]):
    """A function to minimise. Its points, of the type P, hold its value there and whatever else was computed."""

    def line(self, here: P, step: Array) -> Line[P]:
        """The function along a step."""

    def candidate(self, here: P) -> Candidate | None:
        """The point, as the driver certifies it."""

    def adapt(self, here: P, length: float) -> P:
        """After a step of that length: the same point, under the objective as it will be for the next step.

        An objective that is smoothed, or is evaluated inexactly, changes its smoothing and its tolerances here.
        """
        return here

    def is_at_rounding(self, here: P) -> bool:
        """Whether the point is optimal but for rounding error, so that a step counts as a failure."""
        return False
