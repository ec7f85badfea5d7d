"""Working sets, or column generation.

Where few variables end up non-zero, solve for a few with the others held at zero. Then price the others: one violates the
KKT conditions if its multiplier has the wrong sign. Bring in the worst violators, drop what has left, and repeat.

References:
    Dantzig and Wolfe (1960), Decomposition principle for linear programs.
"""

from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from mklopt.base.arrays import Array, Indices
from mklopt.solvers.contract import Steps, Work


class Prices(NamedTuple):
    kept: Indices  # the variables that stay in the set
    violators: Indices  # others that may enter
    scores: Array  # for every variable, how badly it is needed


class Restrictable(Protocol):
    """A problem that can be solved for some of its variables. It holds the iterate."""

    def price(self) -> Work[Prices | None]:
        """Test all variables at the iterate. None ends the method."""

    def solve_on(self, members: Indices) -> Work[None]:
        """Improve the iterate, with only these variables free."""


@dataclass(frozen=True, kw_only=True)
class WorkingSetRule:
    """How many variables enter a working set at once.

    Args:
        fewest: So many may enter whatever the size of the set.
        growth: Or this share of those that stay, if that is more.
    """

    fewest: int = 16
    growth: float = 0.5

    def solve(self, problem: Restrictable) -> Steps:
        while (prices := (yield from problem.price())) is not None:
            yield from problem.solve_on(self.members(prices))

    def members(self, prices: Prices) -> Indices:
        """The next set, in ascending order."""
        kept, violators, scores = prices
        return np.sort(np.concatenate([kept, leading(scores, violators, self.room(len(kept)))]))

    def room(self, kept: int) -> int:
        """How many may join that many."""
        return max(self.fewest, int(self.growth * kept))


def leading(scores: Array, among: Indices, count: int) -> Indices:
    """Up to `count` of some variables, with the highest scores, in any order."""
    if count >= len(among):
        return among
    return among[np.argpartition(-scores[among], count)[:count]]
