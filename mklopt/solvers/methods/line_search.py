"""Line searches: how far to go along a step.

References:
    Armijo (1966), Minimization of functions having Lipschitz continuous first partial derivatives.
    Nocedal and Wright (2006), Numerical Optimization, chapter 3.
"""

from collections.abc import Callable
from dataclasses import dataclass
from math import inf
from typing import Generic, Protocol, Self, TypeVar

from mklopt.solvers.contract import Run

LEAST_SHARE, MOST_SHARE = 0.1, 0.5  # of a failed length, between which interpolation puts the next one
BRACKET_MARGIN = 0.2  # a secant step stays this share of its bracket away from both ends


class Local(Protocol):
    """What is known of the objective at one point."""

    @property
    def value(self) -> float: ...


P = TypeVar("P", bound=Local)  # the type of an objective's points


@dataclass
class Line(Generic[P]):
    """The objective along a step.

    Args:
        start: The point at the length 0.
        at: The point at a length, or None outside the objective's domain.
        slope: The change in value that the step promises for each unit of length: for a smooth objective, the derivative.
        allowance: How much the value may rise, beyond what the search asks. A negative one asks for more of a fall.
        resolution: A rise below this may be rounding error. The residual then decides.
        residual: How far a point is from optimal, by a measure that rounding disturbs less than the value.
        slope_at: The derivative at a point of the line, from the left. Only `SlopeSearch` needs it.
    """

    start: P
    at: Callable[[float], P | None]
    slope: float
    allowance: float = 0.0
    resolution: float = -inf
    residual: Callable[[P], float] = lambda _: 0.0
    slope_at: Callable[[P], float] | None = None

    @classmethod
    def nowhere(cls, start: P) -> Self:
        """The line of a step of zero, which a search accepts at once."""
        return cls(start, lambda _: start, slope=0.0)


class LineSearch(Protocol):
    def __call__(self, line: Line[P], run: Run, allowance: float = 0.0) -> tuple[P, float]:
        """The new point and its length. If no length will do, the start and 0.

        A non-monotone method lets the value rise by `allowance`.
        """


@dataclass(frozen=True, kw_only=True)
class Armijo:
    """Try the full step, and shorten it until the value falls by a share of what the slope promises.

    Args:
        share: Of the promised fall, which a step must bring.
        shrink: The factor on a length that fails. With None the next length is the minimum of a fitted parabola.
        most_trials: The lengths that are tried before the search fails.
    """

    share: float = 0.01
    shrink: float | None = None
    most_trials: int = 12

    def __call__(self, line: Line[P], run: Run, allowance: float = 0.0) -> tuple[P, float]:
        length = 1.0
        for _ in range(self.most_trials):
            trial = line.at(length)
            if trial is not None and self._accepts(line, trial, length, allowance):
                return trial, length
            if run.time_left <= 0:
                break
            length *= self._factor(line, trial, length)
        return line.start, 0.0

    def _accepts(self, line: Line[P], trial: P, length: float, allowance: float) -> bool:
        rise = trial.value - line.start.value
        if rise <= self.share * length * line.slope + line.allowance + allowance:
            return True
        return rise < line.resolution and line.residual(trial) < line.residual(line.start)

    def _factor(self, line: Line[P], trial: P | None, length: float) -> float:
        if self.shrink is not None:
            return self.shrink
        if trial is None:
            return MOST_SHARE
        # The parabola has the line's value and slope at 0, and its value at the failed length.
        promised = length * line.slope
        above_tangent = trial.value - line.start.value - promised
        minimum = -promised / (2 * above_tangent) if above_tangent else MOST_SHARE
        return min(MOST_SHARE, max(LEAST_SHARE, minimum))


@dataclass(frozen=True, kw_only=True)
class SlopeSearch:
    """Take the full step if it gains. Otherwise seek the length at which the slope is zero, by the secant method.

    It suits a convex objective whose values are too large to show a small gain, since it goes by slopes. Of the built-in
    solvers only `LinearNewton` has them.

    Args:
        share: Of the first slope. A full step must bring that share of its promise, and a smaller slope counts as zero.
        most_trials: The lengths that are tried before the best so far is taken.
    """

    share: float = 0.1
    most_trials: int = 30

    def __call__(self, line: Line[P], run: Run, allowance: float = 0.0) -> tuple[P, float]:
        if line.slope_at is None:
            raise ValueError("SlopeSearch needs the slope along the line, which this solver doesn't have. Use Armijo.")
        best, length = line.start, 1.0
        low, low_slope = 0.0, line.slope  # the minimum lies between low and high
        high, high_slope = 1.0, inf
        for _ in range(self.most_trials if line.slope < 0 else 0):
            if (trial := line.at(length)) is None:
                high, length = length, (low + length) / 2
                continue
            slope = line.slope_at(trial)
            is_level = abs(slope) <= -self.share * line.slope
            gains = slope <= 0 or trial.value < line.start.value + self.share * line.slope + allowance
            if is_level or (length == 1 and gains):
                return trial, length
            if slope < 0:
                best, low, low_slope = trial, length, slope
            else:
                high, high_slope = length, slope
            root = low_slope / (low_slope - high_slope)
            length = low + (high - low) * min(1 - BRACKET_MARGIN, max(BRACKET_MARGIN, root))
        return best, low
