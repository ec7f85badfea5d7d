"""Damping: curvature that is added to a quadratic model when the model has proved poor, which shortens its steps.

References:
    Marquardt (1963), An algorithm for least-squares estimation of nonlinear parameters.
"""

from dataclasses import dataclass
from math import inf


@dataclass(frozen=True, kw_only=True)
class DampingRule:
    """Less damping after a long step, and more after a short one. `DampingRule()` is no damping at all.

    Args:
        first: The damping of the first step.
        long_step: A step of at least this length is long.
        short_step: One below this length is short.
        decrease: The factor on the damping after a long step.
        increase: The factor after a short one.
        restart: The least damping after a very short step, so that it can grow from zero.
        very_short_step: A step of at most this length is very short. With 0, only a failed one is.
        least: The lower limit.
        most: The upper limit.
    """

    first: float = 0.0
    long_step: float = 1.0
    short_step: float = 1.0
    decrease: float = 0.25
    increase: float = 4.0
    restart: float = 0.0
    very_short_step: float = 0.3
    least: float = 0.0
    most: float = inf


class Damping:
    """The damping of one run. `scale` multiplies the first."""

    def __init__(self, rule: DampingRule, scale: float = 1.0) -> None:
        self.rule, self.value = rule, scale * rule.first

    def update(self, length: float) -> None:
        """Adapt to the length that the line search took."""
        rule = self.rule
        if length >= rule.long_step:
            self.value *= rule.decrease
        elif length < rule.short_step:
            self.value *= rule.increase
        if length <= rule.very_short_step:
            self.value = max(self.value, rule.restart)
        self.value = min(max(self.value, rule.least), rule.most)
